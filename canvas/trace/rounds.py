"""Groups a run's events by round, for the trace page."""

from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Literal

from canvas.trace.citations import CitedText
from canvas.trace.highlights import Piece, highlight
from canvas.trace.timeline import CallView, CommandView, ScoringView, ToolView, Work, call_stage
from judges.llm.routing import Choice
from judges.rubric.criteria import Criterion, ModelJudged, Question
from judges.rubric.references import Edition
from judges.rubric.sources import Passage
from judges.verdicts import Verdict
from loopcraft.base.formatting import counted
from loopcraft.engine import events
from loopcraft.engine.descriptions import format_decision
from loopcraft.engine.nodes.agent import OVER_CEILING, SOURCES_CUT
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions, with_inputs
from loopcraft.engine.nodes.judge_material import OTHER_SOURCES
from loopcraft.engine.nodes.judging import NO_LOGPROBS
from loopcraft.engine.nodes.retriever import describe_search, describe_skipped
from loopcraft.engine.result import retrieved_passages
from loopcraft.engine.retries import CALL_SKIPPED
from loopcraft.engine.state import JudgedRound, Spend, State, apply, initial_state
from loopcraft.runs.models import Event, Run
from loopcraft.runs.queries.history import events_after
from loopcraft.spec.graph import GraphEdge
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Evaluator, Router

NoteKind = Literal["route", "search", "plan", "text", "approved", "rejected"]

_SHOWN_WARNINGS = (
    "FLAWED_DRAFT",
    NO_LOGPROBS,
    CALL_SKIPPED,
    OTHER_SOURCES,
    OVER_CEILING,
    SOURCES_CUT,
)


@dataclass(frozen=True)
class Item:
    """A verdict with its criterion and wording. A holistic verdict has no criterion."""

    verdict: Verdict
    wording: str
    criterion: Criterion | None
    # A reason that a person asked for after the round.
    explanation: str = ""

    @property
    def cutoff(self) -> Decimal | None:
        return self.criterion.cutoff if isinstance(self.criterion, ModelJudged) else None

    @property
    def level(self) -> str | None:
        scale = self.criterion.scale if isinstance(self.criterion, Question) else None
        return scale[self.verdict.level] if scale and self.verdict.level is not None else None

    @property
    def is_clean_pass(self) -> bool:
        doubtful = self.verdict.evidence_found is False or self.verdict.is_split
        return self.verdict.verdict == "pass" and not doubtful


@dataclass(frozen=True)
class Note:
    """Something that a node produced besides the round's draft, such as a route or a plan."""

    node: str
    kind: NoteKind
    title: str
    text: str
    passages: tuple[Passage, ...] = ()


@dataclass
class RoundView:
    number: int
    # Whether this is work after the last round, such as an approval, with no evaluator ahead.
    is_epilogue: bool
    calls: dict[int, CallView] = field(default_factory=dict)
    # The model calls, tool calls, commands and scoring, in the order that they happened.
    work: list[Work] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    draft: events.Draft | None = None
    # The notes that came after the draft.
    later_notes: list[Note] = field(default_factory=list)
    author: str = ""
    # The passages that the draft may cite, or None if the loop has no retriever.
    passages: list[Passage] | None = None
    # In a round with several drafts, the judgement of each draft that was judged.
    draft_judgements: list[events.Judgement] = field(default_factory=list)
    draft_count: int = 1
    judged: JudgedRound | None = None
    items: list[Item] = field(default_factory=list)
    # None for a holistic evaluator, whose route decides.
    threshold: float | None = None
    # The `seq` of the event after which the round never changes.
    closed_at: int | None = None
    # The round's path through the graph.
    nodes: list[str] = field(default_factory=list)
    edges: list[GraphEdge] = field(default_factory=list)

    def add_note(self, note: Note) -> None:
        (self.later_notes if self.draft else self.notes).append(note)

    @property
    def title(self) -> str:
        return f"After round {self.number - 1}" if self.is_epilogue else f"Round {self.number}"

    @property
    def evaluator(self) -> str | None:
        return self.judged.node if self.judged else None

    @property
    def spend(self) -> Spend:
        attempts = (call.attempt for call in self.calls.values())
        return sum((Spend.of(attempt.charge) for attempt in attempts if attempt), Spend())

    @property
    def has_work(self) -> bool:
        return not all(isinstance(work, ScoringView) for work in self.work)

    @property
    def draft_problem(self) -> str | None:
        return self.draft.flaw_description if self.draft else None

    @property
    def notable(self) -> list[Item]:
        """Return the items that did not pass, passed doubtfully, or are holistic."""
        return [item for item in self.items if not (item.is_clean_pass and item.criterion)]

    @property
    def clean_passes(self) -> list[Item]:
        return [item for item in self.items if item.is_clean_pass and item.criterion]

    @property
    def pieces(self) -> list[Piece]:
        text = self.draft.output if self.draft else ""
        return highlight(text, self.judged.judgement if self.judged else None, self.cited.links)

    @property
    def cited(self) -> CitedText:
        text = self.draft.output if self.draft else ""
        return CitedText(text, self.passages, f"round-{self.number}")


class Trace:
    """A run's state and rounds, built from its events. `catch_up` reads any newer events."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.loop: Loop
        self.rounds: dict[int, RoundView] = {}
        self.state: State
        self.warnings: list[str] = []
        # Each reference's text as a judge read it.
        self.editions: dict[Edition, str] = {}
        self.seq = 0
        self.catch_up()

    def catch_up(self) -> None:
        for row in events_after(self.run.id, self.seq):
            event, self.seq = row.event, row.seq
            if isinstance(event, events.RunQueued):
                self.state = initial_state(event)
                self.loop = event.limited_loop(self.run.version.spec)
                if event.carried and (edit := event.carried.edit):
                    self._get_round(1).draft = edit
                self._note_given_passages()
            else:
                self.state = apply(self.state, event)
            if isinstance(event, events.Warned) and event.code in _SHOWN_WARNINGS:
                self.warnings.append(event.message)
            if isinstance(event, events.Retrieved):
                self.warnings += [s for s in describe_skipped(event) if s not in self.warnings]
            if isinstance(event, events.ReferencesRead):
                self.editions |= {
                    edition: event.texts.get(edition.path, "") for edition in event.editions
                }
            if event.round is not None:
                self._add_event(self._get_round(event.round), row)

    def _note_given_passages(self) -> None:
        """Show the passages that a run starts with, which an earlier run found."""
        for node in self.loop.retrievers:
            if passages := self.state.passages.get(node):
                title = f"found {counted(len(passages), 'passage')} in an earlier run"
                self._get_round(1).notes.append(Note(node, "search", title, "", passages))

    def _get_round(self, number: int) -> RoundView:
        if number not in self.rounds:
            is_epilogue = number > 1 and not self._leads_to_a_judge(self.state.node or "")
            self.rounds[number] = RoundView(number, is_epilogue)
        return self.rounds[number]

    def _leads_to_a_judge(self, node: str) -> bool:
        """Return whether an evaluator can follow the node before a person has decided."""
        graph = self.loop.graph
        return not graph.evaluators.isdisjoint(graph.reached_from(node, stop_at=graph.approvals))

    @property
    def judged(self) -> list[RoundView]:
        return [view for view in self.rounds.values() if view.judged]

    def _add_event(self, view: RoundView, row: Event) -> None:
        if self.loop.retrievers and not view.judged:
            view.passages = retrieved_passages(self.state.passages)
        match row.event:
            case events.NodeStarted(node=str(node)):
                view.nodes.append(node)
                view.is_epilogue = view.is_epilogue and not self._leads_to_a_judge(node)
                if view.draft and node in self.loop.generators:
                    author = view.draft.editor or view.author
                    view.notes.append(
                        Note(author, "text", view.draft.artifact or "", view.draft.output)
                    )
                    view.notes = view.notes + view.later_notes
                    view.draft, view.later_notes = None, []
            case events.EdgeTaken(node=str(node)) as taken:
                view.edges.append(GraphEdge(node, taken.to, taken.when))
                if isinstance(router := self.loop.nodes[node], Router) and not router.ask:
                    basis = "inputs and fields" if self.loop.graph.compared_fields else "inputs"
                    view.add_note(Note(node, "route", taken.to, f"By the {basis}."))
            case events.Retrieved(node=str(node)) as search:
                title = describe_search(search)
                view.add_note(Note(node, "search", title, search.query, search.passages))
            case events.Planned(node=str(node), plan=plan):
                view.notes.append(Note(node, "plan", "", plan))
            case events.Decided(node=str(node)) as decided:
                kind: NoteKind = "approved" if decided.approved else "rejected"
                view.add_note(Note(node, kind, format_decision(decided), decided.comment))
                if decided.edited is not None:
                    view.add_note(Note(str(decided.person), "text", "", decided.edited))
            case events.DraftJudged(judgement=judgement):
                view.draft_judgements.append(judgement)
            case events.NodeCompleted(node=str(node), result=Choice(str(route), reason)):
                view.add_note(Note(node, "route", route, reason))
            case events.NodeCompleted(node=str(node), result=events.Draft() as draft) as written:
                view.draft, view.author = draft, node
                view.draft_count = 1 + len(written.other_drafts)
            case events.NodeCompleted(node=str(node), result=events.Judgement() as judgement):
                self._close_round(view, self.state.rounds[-1])
                view.work.append(ScoringView(node, row.ts, judgement))
                view.closed_at = row.seq
            case _:
                self._add_work(view, row)

    def _add_work(self, view: RoundView, row: Event) -> None:
        event, latest = row.event, view.work[-1] if view.work else None
        node = event.node or ""
        match event:
            case events.CallStarted():
                stage = call_stage(self.loop.nodes[node].kind, event.part)
                view.calls[event.call] = CallView(node, row.ts, event, stage)
                view.work.append(view.calls[event.call])
            case events.CallCompleted() | events.CallFailed():
                view.calls[event.call].attempt = event
                view.calls[event.call].end(row.ts)
                if isinstance(event, events.CallCompleted) and event.sources:
                    title = f"returned {counted(len(event.sources), 'source')}"
                    view.add_note(Note(node, "search", title, "", event.sources))
            case events.ToolStarted():
                view.work.append(ToolView(node, row.ts, event.tool, event.arguments))
            case events.ToolCompleted(outcome="refused"):
                view.work.append(ToolView(node, row.ts, event.tool, None, event))
            case events.ToolCompleted() if isinstance(latest, ToolView):
                latest.result = event
                latest.end(row.ts)
            case events.CommandStarted():
                view.work.append(CommandView(node, row.ts, event.command))
            case events.CommandCompleted() if isinstance(latest, CommandView):
                latest.ran = event.ran
                latest.end(row.ts)

    def _close_round(self, view: RoundView, judged: JudgedRound) -> None:
        node = self.loop.nodes[judged.node]
        assert isinstance(node, Evaluator)
        wording = criterion_descriptions(with_inputs(node, self.state.setup.inputs))
        criteria = {c.id: c for c in node.rubric.criteria} if node.rubric else {}
        view.items = [
            Item(v, wording[v.id], criteria.get(v.id), self._explanation(judged.number, v))
            for v in judged.judgement.verdicts
        ]
        view.draft, view.judged = judged.judgement.draft, judged
        view.threshold = float(node.rubric.threshold) if node.rubric else None

    def _explanation(self, number: int, verdict: Verdict) -> str:
        if not verdict.lacks_a_written_reason:
            return ""
        return self._explanations.get((number, verdict.id), "")

    @cached_property
    def _explanations(self) -> dict[tuple[int, str], str]:
        return {(row.round, row.criterion): row.text for row in self.run.explanations.all()}
