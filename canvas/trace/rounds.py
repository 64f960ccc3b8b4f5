"""A run's events, gathered round by round for the page."""

from dataclasses import dataclass, field
from datetime import datetime

from judges.criteria import Criterion, Question
from judges.verdicts import Verdict
from loopcraft.engine import events
from loopcraft.engine.evaluator import FLAWS
from loopcraft.engine.requests import filled_rubric
from loopcraft.engine.state import Attempt, JudgedRound, State, apply
from loopcraft.runs.history import events_after
from loopcraft.runs.models import Event, Run
from loopcraft.spec.loop import Evaluator


@dataclass(frozen=True)
class Item:
    """A criterion with its verdict."""

    criterion: Criterion
    verdict: Verdict

    @property
    def level(self) -> str | None:
        scale = self.criterion.scale if isinstance(self.criterion, Question) else None
        return scale[self.verdict.level] if scale and self.verdict.level is not None else None


@dataclass
class CallView:
    started: events.CallStarted
    at: datetime
    attempt: Attempt | None = None
    seconds: float = 0


@dataclass
class RoundView:
    number: int
    calls: list[CallView] = field(default_factory=list)
    draft: events.Draft | None = None
    judged: JudgedRound | None = None
    items: list[Item] = field(default_factory=list)
    threshold: float = 1
    # The event after which the round never changes.
    closed_at: int | None = None

    @property
    def flaw(self) -> str | None:
        return FLAWS[self.draft.flaw] if self.draft and self.draft.flaw else None

    @property
    def missed(self) -> list[Item]:
        return [item for item in self.items if item.verdict.verdict != "pass"]

    @property
    def met(self) -> list[Item]:
        return [item for item in self.items if item.verdict.verdict == "pass"]


class Trace:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.loop = run.version.spec
        self.rounds: dict[int, RoundView] = {}
        self.state: State
        self.seq = 0
        self.catch_up()

    def catch_up(self) -> None:
        for row in events_after(self.run.id, self.seq):
            event, self.seq = row.event, row.seq
            self.state = (
                State(event) if isinstance(event, events.RunQueued) else apply(self.state, event)
            )
            if event.round is not None:
                self._add(self.rounds.setdefault(event.round, RoundView(event.round)), row)

    @property
    def judged(self) -> list[RoundView]:
        return [view for view in self.rounds.values() if view.judged]

    def _add(self, view: RoundView, row: Event) -> None:
        match row.event:
            case events.CallStarted() as started:
                view.calls.append(CallView(started, row.ts))
            case events.CallCompleted() | events.CallFailed() as attempt:
                call = view.calls[-1]
                call.attempt, call.seconds = attempt, (row.ts - call.at).total_seconds()
            case events.NodeCompleted(result=events.Draft() as draft):
                view.draft = draft
            case events.NodeCompleted(node=str(name), result=events.Judgement() as judgement):
                node = self.loop.nodes[name]
                assert isinstance(node, Evaluator)
                criteria = filled_rubric(node, self.state.setup.inputs).criteria
                view.items = list(map(Item, criteria, judgement.verdicts))
                view.draft, view.judged = judgement.draft, self.state.rounds[-1]
                view.threshold, view.closed_at = float(node.rubric.threshold), row.seq
