"""The state of a run, computed by folding its events."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import reduce
from typing import Any, Literal, TypeVar, cast

from judges.diagnoses import Diagnosis
from judges.guardrails.guardrails import Catch
from judges.llm.routing import Choice
from judges.rubric.sources import Passage, Sources
from judges.verdicts import Verdict
from loopcraft.base.frozen import replace
from loopcraft.engine import events
from loopcraft.engine.events import Charge, Draft, Event, Judgement, Status
from loopcraft.engine.token_limits import ObservedLimits
from loopcraft.sandbox.program import ProgramResult
from loopcraft.spec.conditions import Outcome

T = TypeVar("T")
Attempt = events.CallCompleted | events.CallFailed
# What became of a text that a person was shown. An "overruled" one was rejected or edited away, and
# an "unapproved" one was shown beside a draft that was rejected.
Answer = Literal["approved", "overruled", "unapproved"]


@dataclass(frozen=True)
class Spend:
    """The total usage of some calls. The cost is None if any price is unknown."""

    calls: int = 0
    tokens: int = 0
    cost_usd: Decimal | None = Decimal(0)

    @classmethod
    def of(cls, charge: Charge) -> "Spend":
        return cls(1, charge.usage.tokens, charge.cost_usd)

    def __add__(self, other: "Spend") -> "Spend":
        cost_a, cost_b = self.cost_usd, other.cost_usd
        cost = None if cost_a is None or cost_b is None else cost_a + cost_b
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
    # The artifacts as they were when the round was judged.
    artifacts: Mapping[str, Draft]
    # The judgements of the round's other drafts.
    other_judgements: tuple[Judgement, ...]
    # Each node's passages as they were when the round was judged.
    passages: Sources = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.judgement.outcome == Outcome.PASSED

    @property
    def rank_key(self) -> tuple[int, float]:
        return self.judgement.rank_key


@dataclass(frozen=True)
class Rejection:
    """The latest rejection at an approval node. It is kept until the next decision on a text."""

    draft: Draft | None
    author: str
    comment: str
    # The number of rounds at the time, and whether a generator has written a draft since.
    rounds: int
    answered: bool = False


@dataclass(frozen=True)
class State:
    setup: events.RunQueued
    status: Status = Status.QUEUED
    reason: str = ""
    error_summary: str = ""
    diagnoses: tuple[Diagnosis, ...] = ()
    fix: events.Fix | None = None
    # The node that started last, its progress so far, and its outcome once it has completed.
    node: str | None = None
    references: events.ReferencesRead | None = None
    retrieved: events.Retrieved | None = None
    checked: tuple[Verdict, ...] | None = None
    attempts: Mapping[str, tuple[Attempt, ...]] = field(default_factory=dict)
    in_flight: Mapping[int, events.CallStarted] = field(default_factory=dict)
    plan: str | None = None
    tool_results: tuple[events.ToolCompleted, ...] = ()
    commands: Mapping[str, ProgramResult] = field(default_factory=dict)
    # The judgements so far, in a round that has several drafts.
    judged_drafts: tuple[Judgement, ...] = ()
    outcome: Outcome | None = None
    draft: Draft | None = None
    other_drafts: tuple[Draft, ...] = ()
    artifacts: Mapping[str, Draft] = field(default_factory=dict)
    # The latest router's choice.
    route: str | None = None
    visits: Mapping[str, int] = field(default_factory=dict)
    tool_calls: int = 0
    # The open approval request, and the decision until the next node or model call starts.
    request: events.ApprovalRequested | None = None
    decision: events.Decided | None = None
    rejection: Rejection | None = None
    # Whether a fork has a person's note, and no generator has written a draft since.
    has_open_note: bool = False
    # The drafts that a person has rejected, and whether anyone ever rejected or edited anything.
    refused: tuple[Draft, ...] = ()
    was_overruled: bool = False
    # Every draft with its author, including discarded ones, and the latest answer on each text.
    written: frozenset[tuple[str, str]] = frozenset()
    answers: Mapping[str, Answer] = field(default_factory=dict)
    # Approved calls that have not ended, and the call in progress if it may write.
    approved_calls: tuple[events.Deed, ...] = ()
    writing: events.ToolStarted | None = None
    approver: str | None = None
    # The tool and outcome of each call that may have written.
    writes: tuple[tuple[str, str], ...] = ()
    catches: tuple[Catch, ...] = ()
    # The path and text of every version of a reference that a judge has read.
    references_read: frozenset[tuple[str, str]] = frozenset()
    author: str = ""
    authors_this_round: tuple[str, ...] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)
    # Each node's latest passages: a retriever's, a generator's tool results, or an agent's sources.
    passages: Sources = field(default_factory=dict)
    rounds: tuple[JudgedRound, ...] = ()
    spend: Spend = Spend()
    spend_this_round: Spend = Spend()
    # What the run has learned about each model.
    learned: Mapping[str, ObservedLimits] = field(default_factory=dict)
    reference_bytes: Mapping[str, int] = field(default_factory=dict)
    # The code and the node of each warning so far.
    warnings: frozenset[tuple[str, str | None]] = frozenset()
    # Shared by all the states of one run. See `cached`.
    _cache: dict[str, tuple[object, Any]] = field(default_factory=dict, compare=False, repr=False)

    def cached(self, name: str, depends_on: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, reusing this run's last result if `depends_on` is still equal."""
        if name not in self._cache or self._cache[name][0] != depends_on:
            self._cache[name] = depends_on, compute()
        return cast(T, self._cache[name][1])

    @property
    def round(self) -> int:
        """Return the number of the round in progress."""
        return len(self.rounds) + 1

    @property
    def own_rounds(self) -> tuple[JudgedRound, ...]:
        """Return the rounds, without the one that a fork reused from an earlier run."""
        return self.rounds[1:] if self.setup.reused_round else self.rounds

    @property
    def competing_rounds(self) -> tuple[JudgedRound, ...]:
        """Return the rounds that can be the best: after a note, its revisions if any is usable."""
        carried, later = self.setup.carried, self.rounds[1:]
        if carried is None or all(judged.judgement.draft.flaw for judged in later):
            return self.rounds
        is_replaced = self.rounds[0].judgement.draft.output == carried.text_to_revise
        return later if is_replaced else self.rounds

    @property
    def ended(self) -> bool:
        return self.status not in events.UNFINISHED

    def is_overruled(self, draft: Draft) -> bool:
        """Return whether a person rejected this draft or replaced it with an edit."""
        return self.answers.get(draft.output) == "overruled"

    def find_approved_call(self, tool: str) -> events.Deed | None:
        """Return the current node's first approved call of that tool."""
        return next((d for d in self.approved_calls if (d.node, d.tool) == (self.node, tool)), None)


def initial_state(setup: events.RunQueued) -> State:
    """Return the state of a run before any event but its first."""
    state = State(setup, reference_bytes=setup.reference_bytes)
    if trial := setup.trial:
        draft = Draft(trial.output, None if trial.output.strip() else "empty")
        return replace(state, draft=draft, passages=trial.passages)
    if carried := setup.carried:
        state = replace(
            state,
            draft=carried.judgement.draft,
            author=carried.author,
            outputs=carried.outputs,
            passages=carried.passages,
            artifacts=carried.artifacts,
            route=carried.route,
            references_read=frozenset(carried.references_read),
            refused=carried.refused,
            was_overruled=bool(carried.refused),
            written=frozenset({(carried.author, carried.judgement.draft.output)}),
            answers={draft.output: "overruled" for draft in carried.refused},
            has_open_note=carried.text_to_revise is not None,
        )
        if edit := carried.edit:
            state = with_edited_draft(state, edit.output, edit.edited_by)
            written = state.written | {(carried.author, edit.output)}
            return replace(state, written=written, authors_this_round=(carried.author,))
    return state


def fold(history: Iterable[Event]) -> State:
    setup, *rest = history
    assert isinstance(setup, events.RunQueued)
    return reduce(apply, rest, initial_state(setup))


def apply(state: State, event: Event) -> State:
    """Return the state after one more event."""
    match event:
        case events.RunStarted() | events.RunResumed():
            return replace(state, status=Status.RUNNING)
        case events.RunPaused():
            return replace(state, status=Status.QUEUED)
        case events.RunEnded():
            return replace(
                state,
                status=event.status,
                reason=event.reason,
                error_summary=event.summary,
                diagnoses=event.diagnoses,
                fix=event.fix,
            )
        case events.EdgeTaken(when=events.RESTART_EDGE) if state.setup.restarts_each_round:
            return replace(state, draft=None, outputs={}, passages={}, artifacts={}, route=None)
        case events.NodeStarted(node=str(node)):
            return _apply_node_start(state, node)
        case events.ReferencesRead():
            sizes = {path: len(text.encode()) for path, text in event.texts.items()}
            return replace(
                state,
                references=event,
                reference_bytes={**state.reference_bytes, **sizes},
                references_read=state.references_read | set(event.texts.items()),
            )
        case events.Retrieved(node=str(node)):
            passages = {**state.passages, node: event.passages}
            return replace(state, retrieved=event, passages=passages)
        case events.ChecksCompleted():
            return replace(state, checked=event.verdicts)
        case events.CallStarted():
            return replace(state, in_flight={**state.in_flight, event.call: event}, decision=None)
        case events.CallCompleted() | events.CallFailed():
            return _apply_call_end(state, event)
        case events.NodeCompleted(node=str(node), result=Draft() as draft):
            texts = [d.output for d in (draft, *event.other_drafts)] + _discarded_replies(state)
            state = replace(state, written=state.written.union((node, text) for text in texts))
            return _apply_draft(state, node, draft, event.other_drafts)
        case events.NodeCompleted(node=str(node), result=Judgement() as judgement):
            return _apply_judgement(state, node, judgement)
        case events.NodeCompleted(node=str(node), result=Choice(route=route)):
            outputs = {**state.outputs, node: route or ""}
            return replace(state, outcome=Outcome.DONE, route=route or state.route, outputs=outputs)
        case events.Warned():
            return replace(state, warnings=state.warnings | {(event.code, event.node)})
        case events.Planned():
            return replace(state, plan=event.plan)
        case events.ToolStarted():
            writing = event if event.key else None
            return replace(state, tool_calls=state.tool_calls + 1, writing=writing)
        case events.ToolCompleted():
            return _apply_tool_result(state, event)
        case events.NodeCompleted(node=str(node), result=events.Done(outcome, text)):
            return replace(state, outcome=outcome, outputs={**state.outputs, node: text})
        case events.Caught():
            return replace(state, catches=tuple(dict.fromkeys(state.catches + event.catches)))
        case events.ApprovalRequested():
            return replace(state, status=Status.WAITING, request=event)
        case events.Decided():
            return _apply_decision(state, event)
        case events.CommandCompleted():
            return replace(state, commands={**state.commands, event.criterion: event.ran})
        case events.DraftJudged():
            judged_drafts = (*state.judged_drafts, event.judgement)
            return replace(state, judged_drafts=judged_drafts, checked=None, commands={})
    return state


def _apply_node_start(state: State, node: str) -> State:
    return replace(
        state,
        node=node,
        visits={**state.visits, node: state.visits.get(node, 0) + 1},
        references=None,
        retrieved=None,
        checked=None,
        attempts={},
        decision=None,
        plan=None,
        tool_results=(),
        commands={},
        judged_drafts=(),
        outcome=None,
    )


def _apply_tool_result(state: State, result: events.ToolCompleted) -> State:
    """Record a tool's result. A call that ran uses up its approval."""
    used = state.find_approved_call(result.tool) if result.outcome != "refused" else None
    results = (*state.tool_results, result)
    # A revision that calls no tool still rests on the results of the visit before.
    found = tuple(Passage(r.tool, r.text) for r in results if r.outcome == "done")
    return replace(
        state,
        tool_results=results,
        passages={**state.passages, str(state.node): found} if found else state.passages,
        writing=None,
        writes=(*state.writes, (result.tool, result.outcome)) if state.writing else state.writes,
        approved_calls=tuple(call for call in state.approved_calls if call is not used),
    )


def _apply_decision(state: State, decision: events.Decided) -> State:
    assert state.request is not None
    if state.request.about == "text":
        rejection = Rejection(state.draft, state.author, decision.comment, len(state.rounds))
        others = tuple(draft for draft in state.refused if draft != state.draft)
        refused = (*others, state.draft) if state.draft and not decision.approved else others
        state = replace(state, rejection=None if decision.approved else rejection, refused=refused)
        state = replace(state, answers=_answers_after(state, decision))
    if decision.edited is not None or not decision.approved:
        state = replace(state, was_overruled=True)
    if decision.edited is not None:
        state = with_edited_draft(state, decision.edited, decision.person or "")
    return replace(
        state,
        status=Status.QUEUED,
        request=None,
        decision=decision,
        approved_calls=decision.deeds,
        approver=decision.person,
    )


def _answers_after(state: State, decision: events.Decided) -> dict[str, Answer]:
    """Return the answers once a person has decided on the draft and the artifacts beside it."""
    answers = dict(state.answers)
    for artifact in state.artifacts.values():
        if not decision.approved:
            answers.setdefault(artifact.output, "unapproved")
        elif not state.is_overruled(artifact):
            answers[artifact.output] = "approved"
    if state.draft:
        is_accepted = decision.approved and decision.edited is None
        answers[state.draft.output] = "approved" if is_accepted else "overruled"
    if decision.edited is not None:
        answers[decision.edited] = "approved"
    return answers


def _discarded_replies(state: State) -> list[str]:
    """Return the current node's replies that were followed by a retry."""
    return [
        attempt.text
        for attempts in state.attempts.values()
        for attempt in attempts[:-1]
        if isinstance(attempt, events.CallCompleted) and attempt.text and not attempt.tool_calls
    ]


def with_edited_draft(state: State, text: str, person: str) -> State:
    """Return the state with the person's text in place of the draft, wherever that appears."""
    assert state.draft is not None
    old = state.draft
    new = Draft(text, artifact=old.artifact, edited=True, edited_by=person)
    outputs = {
        node: text if output == old.output else output for node, output in state.outputs.items()
    }
    artifacts = {**state.artifacts, new.artifact: new} if new.artifact else state.artifacts
    return replace(state, draft=new, outputs=outputs, artifacts=artifacts)


def _apply_call_end(state: State, attempt: Attempt) -> State:
    in_flight = dict(state.in_flight)
    started = in_flight.pop(attempt.call)
    known = state.learned.get(started.model, ObservedLimits())
    learned = known.after(started, attempt)
    attempts = {**state.attempts, started.part: (*state.attempts.get(started.part, ()), attempt)}
    if isinstance(attempt, events.CallCompleted) and attempt.sources is not None:
        # The judge sees all the drafts of a visit, so it gets the sources of each.
        latest = (tries[-1] for tries in attempts.values())
        replies = (reply for reply in latest if isinstance(reply, events.CallCompleted))
        found = (passage for reply in replies for passage in reply.sources or ())
        passages = {**state.passages, str(state.node): tuple(dict.fromkeys(found))}
        state = replace(state, passages=passages)
    return replace(
        state,
        in_flight=in_flight,
        attempts=attempts,
        spend=state.spend + Spend.of(attempt.charge),
        spend_this_round=state.spend_this_round + Spend.of(attempt.charge),
        learned=state.learned if learned == known else {**state.learned, started.model: learned},
    )


def _apply_draft(state: State, node: str, draft: Draft, others: tuple[Draft, ...]) -> State:
    return replace(
        state,
        outcome=Outcome.DONE,
        draft=draft,
        other_drafts=others,
        approved_calls=(),
        has_open_note=False,
        rejection=state.rejection and replace(state.rejection, answered=True),
        artifacts={**state.artifacts, draft.artifact: draft} if draft.artifact else state.artifacts,
        author=node,
        authors_this_round=(*state.authors_this_round, node),
        outputs={**state.outputs, node: draft.output},
    )


def _apply_judgement(state: State, node: str, judgement: Judgement) -> State:
    if state.other_drafts:
        state = _apply_draft(state, state.author, judgement.draft, ())
    others = tuple(other for other in state.judged_drafts if other.draft != judgement.draft)
    judged = JudgedRound(
        state.round,
        node,
        state.author,
        judgement,
        state.spend_this_round,
        state.artifacts,
        others,
        state.passages,
    )
    return replace(
        state,
        outcome=judgement.outcome,
        rounds=(*state.rounds, judged),
        outputs={**state.outputs, node: judgement.draft.output},
        authors_this_round=(),
        spend_this_round=Spend(),
    )
