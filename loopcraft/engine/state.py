"""Where a run stands: its events, folded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import reduce

from judges.diagnoses import Diagnosis
from judges.verdicts import Verdict
from loopcraft.engine import events
from loopcraft.engine.events import Charge, Draft, Event, Judgement, Status
from loopcraft.spec.conditions import Outcome

Attempt = events.CallCompleted | events.CallFailed


@dataclass(frozen=True)
class Spend:
    """A sum of calls. The cost is None once any price is unknown."""

    calls: int = 0
    tokens: int = 0
    cost_usd: Decimal | None = Decimal(0)

    @classmethod
    def of(cls, charge: Charge) -> "Spend":
        return cls(1, charge.usage.tokens, charge.cost_usd)

    def __add__(self, other: "Spend") -> "Spend":
        ours, theirs = self.cost_usd, other.cost_usd
        cost = None if ours is None or theirs is None else ours + theirs
        return Spend(self.calls + other.calls, self.tokens + other.tokens, cost)

    def __mul__(self, times: int) -> "Spend":
        return Spend(
            self.calls * times, self.tokens * times, self.cost_usd and self.cost_usd * times
        )


@dataclass(frozen=True)
class JudgedRound:
    number: int
    node: str
    author: str
    judgement: Judgement
    spend: Spend

    @property
    def passed(self) -> bool:
        return self.judgement.outcome == Outcome.PASSED

    @property
    def merit(self) -> tuple[int, float]:
        return -self.judgement.required_missed, self.judgement.score


@dataclass(frozen=True)
class State:
    setup: events.RunQueued
    status: Status = Status.QUEUED
    reason: str = ""
    diagnoses: tuple[Diagnosis, ...] = ()
    # The latest node to start, what it has done so far, and how it ended, once it has.
    node: str | None = None
    references: events.ReferencesRead | None = None
    checked: tuple[Verdict, ...] | None = None
    attempts: Mapping[str, tuple[Attempt, ...]] = field(default_factory=dict)
    in_flight: Mapping[int, events.CallStarted] = field(default_factory=dict)
    outcome: Outcome | None = None
    draft: Draft | None = None
    author: str = ""
    authors_this_round: tuple[str, ...] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)
    rounds: tuple[JudgedRound, ...] = ()
    spend: Spend = Spend()
    spend_this_round: Spend = Spend()
    refused_parameters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    reference_bytes: Mapping[str, int] = field(default_factory=dict)

    @property
    def round(self) -> int:
        """The number of the round under way."""
        return len(self.rounds) + 1

    @property
    def own_rounds(self) -> tuple[JudgedRound, ...]:
        """Without one that was carried over from another run."""
        return self.rounds[1:] if self.setup.carried else self.rounds

    @property
    def ended(self) -> bool:
        return self.status not in events.UNENDED


def begin(setup: events.RunQueued) -> State:
    state = State(setup, reference_bytes=setup.reference_bytes)
    if trial := setup.trial:
        return replace(state, draft=Draft(trial.output, None if trial.output.strip() else "empty"))
    if carried := setup.carried:
        draft = carried.judgement.draft
        return replace(state, draft=draft, author=carried.author, outputs=carried.outputs)
    return state


def fold(history: Iterable[Event]) -> State:
    setup, *rest = history
    assert isinstance(setup, events.RunQueued)
    return reduce(apply, rest, begin(setup))


def apply(state: State, event: Event) -> State:
    match event:
        case events.RunStarted() | events.RunResumed():
            return replace(state, status=Status.RUNNING)
        case events.RunPaused():
            return replace(state, status=Status.QUEUED)
        case events.RunEnded():
            return replace(
                state, status=event.status, reason=event.reason, diagnoses=event.diagnoses
            )
        case events.NodeStarted():
            return replace(
                state, node=event.node, references=None, checked=None, attempts={}, outcome=None
            )
        case events.ReferencesRead():
            sizes = {path: len(text.encode()) for path, text in event.texts.items()}
            return replace(
                state, references=event, reference_bytes={**state.reference_bytes, **sizes}
            )
        case events.ChecksCompleted():
            return replace(state, checked=event.verdicts)
        case events.CallStarted():
            return replace(state, in_flight={**state.in_flight, event.call: event})
        case events.CallCompleted() | events.CallFailed():
            return _after_call(state, event)
        case events.NodeCompleted(node=str(node), result=Draft() as draft):
            return _after_draft(state, node, draft)
        case events.NodeCompleted(node=str(node), result=Judgement() as judgement):
            return _after_round(state, node, judgement)
    return state


def _after_call(state: State, attempt: Attempt) -> State:
    in_flight, refused = dict(state.in_flight), state.refused_parameters
    started = in_flight.pop(attempt.call)
    if isinstance(attempt, events.CallFailed) and attempt.failure.parameter:
        model = started.model
        refused = {**refused, model: (*refused.get(model, ()), attempt.failure.parameter)}
    return replace(
        state,
        in_flight=in_flight,
        attempts={**state.attempts, started.part: (*state.attempts.get(started.part, ()), attempt)},
        spend=state.spend + Spend.of(attempt.charge),
        spend_this_round=state.spend_this_round + Spend.of(attempt.charge),
        refused_parameters=refused,
    )


def _after_draft(state: State, node: str, draft: Draft) -> State:
    return replace(
        state,
        outcome=Outcome.DONE,
        draft=draft,
        author=node,
        authors_this_round=(*state.authors_this_round, node),
        outputs={**state.outputs, node: draft.output},
    )


def _after_round(state: State, node: str, judgement: Judgement) -> State:
    judged = JudgedRound(state.round, node, state.author, judgement, state.spend_this_round)
    return replace(
        state,
        outcome=judgement.outcome,
        rounds=(*state.rounds, judged),
        outputs={**state.outputs, node: judgement.draft.output},
        authors_this_round=(),
        spend_this_round=Spend(),
    )
