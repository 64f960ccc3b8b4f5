"""Decide what a person may do with one row of a batch, and say why not."""

from dataclasses import dataclass
from functools import cached_property

from loopcraft.batches.models import INVALID, Row, Setup
from loopcraft.batches.queries import SUCCEEDED
from loopcraft.batches.results import read_output
from loopcraft.engine.events import Status
from loopcraft.engine.state import JudgedRound, State
from loopcraft.engine.visibility import Audience, may_withhold
from loopcraft.runs.launch.fork import why_not_continuable
from loopcraft.runs.models import Run
from loopcraft.runs.queries.history import read_result, state_of
from loopcraft.runs.queries.output_round import output_round
from loopcraft.spec.inputs import evaluator_named
from loopcraft.spec.loop import Loop


@dataclass
class ReviewRules:
    """One row as a person saw it. Each `why_no_` property is None if that action is possible."""

    row: Row

    @cached_property
    def state(self) -> State | None:
        return state_of(self.row.run_id) if self.row.run_id else None

    @property
    def loop(self) -> Loop:
        """Return the loop of the row's run, which a queued rerun has not replaced yet."""
        return (self.row.run or self.row.setup).version.spec

    @cached_property
    def next_setup(self) -> Setup:
        """Return what a new run would be made from: the version that rows were last given."""
        return self.row.batch.latest_setup()

    @cached_property
    def judged(self) -> JudgedRound | None:
        return output_round(self.loop, self.state) if self.state else None

    @cached_property
    def output(self) -> str | None:
        return read_output(self.row, Audience.INSPECTOR)

    @property
    def why_no_rerun(self) -> str | None:
        if self.row.status == INVALID:
            return f"The row cannot be run. {self.row.reason}"
        if self.row.stage == Row.WAITING:
            return "The row waits for a decision in the Inbox."
        if self.row.is_busy:
            return "The row's run has not ended. Wait for it, or resume the batch."
        return None

    @property
    def why_no_correction(self) -> str | None:
        row, text_column = self.row, self.row.batch.text_column
        if text_column is not None and not row.cell(text_column).strip():
            return f"Row {row.number} has no text to judge."
        return None if row.status == INVALID else self.why_no_rerun

    @property
    def why_no_revert(self) -> str | None:
        if reason := self.why_no_rerun:
            return reason
        if not (self.state and self.state.setup.carried):
            return f"Row {self.row.number} has no note or edit to undo."
        if self.write_tools_called:
            return "A tool has acted on this text, so the row keeps it."
        if Run.objects.filter(id=self.state.setup.carried.run, is_forgotten=True).exists():
            return "The earlier text has been removed, as the loop's retention setting requires."
        return None

    @property
    def write_tools_called(self) -> list[str]:
        return list(dict.fromkeys(tool for tool, _ in self.state.writes)) if self.state else []

    @property
    def why_no_acceptance(self) -> str | None:
        if reason := self.why_no_rerun:
            return reason
        if self.output is None:
            return "The row has no output to accept."
        if self.lacks_approval:
            return (
                "This text has not reached the loop's approval, so it cannot be accepted. "
                "Edit or rerun it: a text that passes goes to the Inbox."
            )
        return None

    @property
    def lacks_approval(self) -> bool:
        """Return whether the text would have had to meet an approval if it had passed."""
        state = self.state
        if state is None or state.setup.trial or self.row.status in SUCCEEDED:
            return False
        draft = self.judged.judgement.draft if self.judged else state.draft
        if draft is None or state.answers.get(draft.output) == "approved":
            return False
        graph = self.loop.graph.given(state.setup.inputs)
        author = self.judged.author if self.judged else state.author
        return not graph.approvals.isdisjoint(graph.after(filter(None, [author])))

    @property
    def example_round(self) -> int | None:
        """Return the round that judged the row's text, if that text can become an example."""
        run, judged = self.row.run, self.judged
        # An edit that no evaluator judges has no score, and its run is about the earlier text.
        if run is None or judged is None or self.row.score is None or run.is_forgotten:
            return None
        shown = read_result(run.id, Audience.INSPECTOR).rounds[judged.number - 1]
        return None if shown.output is None else judged.number

    @property
    def why_no_note(self) -> str | None:
        if self.row.batch.only_judges:
            return "This batch only judges, so no writer would read a note."
        return self.why_no_rerun or self._why_not_continuable

    @property
    def why_no_edit(self) -> str | None:
        """Where gates guard the output, an edit must be able to pass through them."""
        if reason := self.why_no_rerun:
            return reason
        if self.state is None:
            return "The row has not run yet."
        has_gates = may_withhold(self.loop, self.state.setup) and not self.state.setup.trial
        return self._why_not_continuable if has_gates else None

    @property
    def edit_is_judged(self) -> bool:
        return self._continues_its_run or self._judge is not None

    @property
    def _why_not_continuable(self) -> str | None:
        if self.row.run is None or self.state is None:
            return "The row has not run yet."
        if self.state.status == Status.FINISHED and self._has_later_author:
            return "No evaluator judges this text, so its run cannot go on from it."
        return why_not_continuable(self.row.run, self.state)

    @property
    def _has_later_author(self) -> bool:
        """Return whether a generator after the last evaluator wrote the output."""
        state = self.state
        return bool(state and state.rounds and state.author != state.rounds[-1].author)

    @property
    def _continues_its_run(self) -> bool:
        return self._why_not_continuable is None

    @property
    def _judge(self) -> str | None:
        """Return the evaluator for an edit that cannot continue the run, if one should see it."""
        if self.state and self.state.setup.trial:
            return self.state.setup.trial.node
        is_judged = self.state and self.state.status != Status.FINISHED and self.loop.evaluators
        return evaluator_named(self.loop, None) if is_judged else None
