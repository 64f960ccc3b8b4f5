"""What a person can do with one row of a batch: accept, edit, rerun, correct or label it.

After an edit, a rerun or a correction, call `execute_batch` or `enqueue_batch`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from django.utils import timezone

from loopcraft.batches.control import in_batch, store_setup
from loopcraft.batches.corrections import corrected_cells
from loopcraft.batches.models import ACCEPTED, EDITED, INVALID, PENDING, Row, Setup, TableBatch
from loopcraft.batches.planning import with_texts
from loopcraft.batches.queries import SUCCEEDED
from loopcraft.batches.reruns import activate_unless_stopping, prepare_rerun, require_prices
from loopcraft.batches.results import (
    clear_result,
    open_row,
    read_output,
    set_output,
    status_of,
)
from loopcraft.calibration.saved_rounds import save_round
from loopcraft.engine.events import RunQueued, Status, Trial
from loopcraft.engine.state import JudgedRound, State
from loopcraft.engine.visibility import Audience, may_withhold
from loopcraft.errors import UsageError
from loopcraft.runs.batches.leases import locked_batch
from loopcraft.runs.governance.edited_texts import check_contract, is_same_text
from loopcraft.runs.launch.create import create_run, run_setup, with_calibration
from loopcraft.runs.launch.fork import Continuation, continuation_setup, why_not_continuable
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.models import Batch
from loopcraft.runs.queries.history import read_result, state_of
from loopcraft.runs.queries.output_round import output_round
from loopcraft.spec.inputs import evaluator_named, text_of
from loopcraft.spec.loop import Loop
from loopcraft.spec.source import Source
from loopcraft.tables.cells import dump_cells


class RowChanged(UsageError):
    """The row is running, or has changed since the person saw it."""

    code = "ROW_CHANGED"


def find_row(batch: TableBatch, number: int) -> Row:
    rows = batch.rows.select_related("run", "setup__version")
    if number >= 2**31 or (row := rows.filter(number=number).first()) is None:
        raise UsageError(f"Batch {batch.pk} has no row {number}.")
    return row


@dataclass
class Review:
    """One row as a person saw it. Each action raises UsageError if it is not possible."""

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
        return self.row.batch.setups.latest("pk")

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

    def require_revision(self, revision: int | None) -> None:
        if revision not in (None, self.row.revision):
            raise RowChanged(f"Row {self.row.number} has changed since you saw it. Look again.")

    def accept(self, person: str) -> None:
        _refuse(self.why_no_acceptance)
        with self._locked():
            self.row.stage, self.row.is_held, self.row.status = Row.DONE, False, ACCEPTED
            self.row.accepted_by, self.row.accepted_at = person, timezone.now()
            self.row.store()

    def withdraw_acceptance(self) -> None:
        if self.row.status != ACCEPTED or self.row.run is None:
            raise UsageError(f"Row {self.row.number} has not been accepted.")
        status = status_of(self.row.run.status, self.row.edited_by)
        if self.row.edited_by and not self.edit_is_judged:
            status = EDITED
        with self._locked():
            self.row.status = status
            self.row.accepted_by, self.row.accepted_at = "", None
            self.row.store()

    def save_as_example(self, label: str, current: Loop | None) -> str:
        """Label the row's text for calibration, and return the evaluator that got the example."""
        number, run = self.example_round, self.row.run
        if not (run and number and (node := save_round(run, number, label, current))):
            raise UsageError(f"Row {self.row.number} has no judged text to save as an example.")
        return node

    def edit(self, text: str, person: str) -> None:
        """Replace the row's text, and have it judged once. If it fails, no model rewrites it."""
        _refuse(self.why_no_edit)
        assert self.state
        if not (text := text_of("edit", text)).strip():
            raise UsageError("The edited text is empty.")
        if self.output is not None and is_same_text(text, self.output):
            raise UsageError("The text is unchanged. Change it, or accept it as it is.")
        if self._continues_its_run:
            return self._continue(person, {"max_rounds": 1}, edited=text)
        check_contract(self.loop, self.state.author, text)
        if self._judge is None:
            return self._store_unjudged(text, person)
        folder = self.state.setup.folder
        loop = check_runnable(Source(self.loop.document()), folder, judging=True)
        event = run_setup(loop, {}, folder, Trial(self._judge, ""))
        return self._start(with_texts(event, self.state.setup.inputs, text), person)

    def rerun(self, note: str, person: str) -> None:
        """Have the row's text revised as the note says, or without one run the row afresh."""
        if note.strip():
            _refuse(self.why_no_note)
            return self._continue(person, {"max_rounds": self.loop.settings.max_rounds}, note=note)
        _refuse(self.why_no_rerun)
        return self._queue(person)

    def correct(self, inputs: Mapping[str, object], person: str) -> None:
        """Put values in the cells that the row's inputs are read from, and run the row afresh."""
        _refuse(self.why_no_correction)
        cells = corrected_cells(self.row, self.next_setup, inputs)
        # The earlier result is about other inputs, so it goes even if no new run starts.
        self.row.cells, self.row.cells_json = cells, dump_cells(cells)
        self.row.status, self.row.run = PENDING, None
        clear_result(self.row)
        self._queue(person)

    def _queue(self, person: str) -> None:
        """Store the row as due for a new run."""
        row, setup = self.row, self.next_setup
        reader, event = prepare_rerun(row.batch, setup, setup.version, setup.event.folder)
        with self._locked() as locked:
            activate_unless_stopping(locked)
            row.setup = store_setup(row.batch, setup.version, reader, event, person)
            row.stage, row.is_held = Row.DUE, False
            row.store()

    def _continue(
        self, person: str, limits: Mapping[str, object], edited: str | None = None, note: str = ""
    ) -> None:
        assert self.row.run and self.state
        number = (self.judged or self.state.rounds[-1]).number
        how = Continuation(number, edited, note, person, limits)
        self._start(continuation_setup(self.row.run, how, folder=self.state.setup.folder), person)

    def _start(self, event: RunQueued, person: str) -> None:
        assert self.row.run
        batch, version = self.row.batch, self.row.run.version
        event = in_batch(batch, version, with_calibration(version, event))
        require_prices(batch, event)
        with self._locked() as locked:
            activate_unless_stopping(locked)
            open_row(self.row, create_run(version, event, person).id)

    def _store_unjudged(self, text: str, person: str) -> None:
        with self._locked():
            clear_result(self.row)
            set_output(self.row, text)
            self.row.stage, self.row.is_held = Row.DONE, False
            self.row.status, self.row.edited_by = EDITED, person
            self.row.reason = "A person edited the text, and no evaluator judges it."
            self.row.store()

    @contextmanager
    def _locked(self) -> Iterator[Batch]:
        """Hold the batch's row, if this row is still as it was read."""
        row = self.row
        with locked_batch(row.batch.batch_id) as locked:
            if not Row.objects.filter(pk=row.pk, revision=row.revision, stage=row.stage).exists():
                raise RowChanged(f"Row {row.number} has changed since you saw it. Look again.")
            yield locked


def _refuse(reason: str | None) -> None:
    if reason:
        raise UsageError(reason)
