"""A run's events, gathered round by round for the page."""

from dataclasses import dataclass, field
from datetime import datetime

from canvas.trace.highlights import Piece, highlighted
from judges.criteria import Criterion, Question
from judges.verdicts import Verdict
from loopcraft.engine import events
from loopcraft.engine.ballots import demands, filled
from loopcraft.engine.evaluator import FLAWS
from loopcraft.engine.state import Attempt, JudgedRound, Spend, State, apply, begin
from loopcraft.runs.history import events_after
from loopcraft.runs.models import Event, Run
from loopcraft.spec.graph import Arrow
from loopcraft.spec.loop import Evaluator, Loop


@dataclass(frozen=True)
class Item:
    """A verdict with what it is about. A holistic one has no criterion."""

    verdict: Verdict
    wording: str
    criterion: Criterion | None

    @property
    def level(self) -> str | None:
        scale = self.criterion.scale if isinstance(self.criterion, Question) else None
        return scale[self.verdict.level] if scale and self.verdict.level is not None else None

    @property
    def is_clean_pass(self) -> bool:
        doubtful = self.verdict.evidence_found is False or self.verdict.is_split
        return self.verdict.verdict == "pass" and not doubtful


@dataclass
class CallView:
    started: events.CallStarted
    at: datetime
    attempt: Attempt | None = None
    seconds: float = 0


@dataclass
class RoundView:
    number: int
    calls: dict[int, CallView] = field(default_factory=dict)
    draft: events.Draft | None = None
    judged: JudgedRound | None = None
    items: list[Item] = field(default_factory=list)
    # None for a holistic evaluator, whose route decides.
    threshold: float | None = None
    # The event after which the round never changes.
    closed_at: int | None = None
    # The way that it took through the graph.
    nodes: list[str] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)

    @property
    def spend(self) -> Spend:
        attempts = (call.attempt for call in self.calls.values())
        return sum((Spend.of(attempt.charge) for attempt in attempts if attempt), Spend())

    @property
    def flaw(self) -> str | None:
        return FLAWS[self.draft.flaw] if self.draft and self.draft.flaw else None

    @property
    def notable(self) -> list[Item]:
        """What did not pass, and passes that there is reason to doubt."""
        return [item for item in self.items if not (item.is_clean_pass and item.criterion)]

    @property
    def met(self) -> list[Item]:
        return [item for item in self.items if item.is_clean_pass and item.criterion]

    @property
    def pieces(self) -> list[Piece]:
        text = self.draft.output if self.draft else ""
        return highlighted(text, self.judged.judgement if self.judged else None)


class Trace:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.loop: Loop
        self.rounds: dict[int, RoundView] = {}
        self.state: State
        self.seq = 0
        self.catch_up()

    def catch_up(self) -> None:
        for row in events_after(self.run.id, self.seq):
            event, self.seq = row.event, row.seq
            if isinstance(event, events.RunQueued):
                self.state, self.loop = begin(event), event.limited(self.run.version.spec)
            else:
                self.state = apply(self.state, event)
            if event.round is not None:
                self._add(self.rounds.setdefault(event.round, RoundView(event.round)), row)

    @property
    def judged(self) -> list[RoundView]:
        return [view for view in self.rounds.values() if view.judged]

    def _add(self, view: RoundView, row: Event) -> None:
        match row.event:
            case events.NodeStarted(node=str(node)):
                view.nodes.append(node)
            case events.EdgeTaken(node=str(node)) as taken:
                view.arrows.append(Arrow(node, taken.to, taken.when))
            case events.CallStarted() as started:
                view.calls[started.call] = CallView(started, row.ts)
            case events.CallCompleted() | events.CallFailed() as attempt:
                call = view.calls[attempt.call]
                call.attempt, call.seconds = attempt, (row.ts - call.at).total_seconds()
            case events.NodeCompleted(result=events.Draft() as draft):
                view.draft = draft
            case events.NodeCompleted(result=events.Judgement()):
                self._close(view, self.state.rounds[-1])
                view.closed_at = row.seq

    def _close(self, view: RoundView, judged: JudgedRound) -> None:
        node = self.loop.nodes[judged.node]
        assert isinstance(node, Evaluator)
        wording = demands(filled(node, self.state.setup.inputs))
        criteria = {c.id: c for c in node.rubric.criteria} if node.rubric else {}
        view.items = [Item(v, wording[v.id], criteria.get(v.id)) for v in judged.judgement.verdicts]
        view.draft, view.judged = judged.judgement.draft, judged
        view.threshold = float(node.rubric.threshold) if node.rubric else None
