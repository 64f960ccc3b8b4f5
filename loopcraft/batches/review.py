"""What a person can do with one row of a batch: accept, edit, rerun, revert, correct or label it.

After an edit, a rerun or a correction, call `execute_batch` or `enqueue_batch`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.utils import timezone

from loopcraft.batches.control import in_batch, store_setup
from loopcraft.batches.corrections import corrected_cells
from loopcraft.batches.models import ACCEPTED, EDITED, PENDING, Row, TableBatch
from loopcraft.batches.planning import with_texts
from loopcraft.batches.reruns import activate_unless_stopping, prepare_rerun, require_prices
from loopcraft.batches.results import (
    clear_result,
    copy_result,
    open_row,
    set_output,
    status_of,
)
from loopcraft.batches.review_rules import ReviewRules
from loopcraft.calibration.saved_rounds import save_round
from loopcraft.engine.events import RunQueued, Trial
from loopcraft.errors import UsageError
from loopcraft.runs.batches.leases import locked_batch
from loopcraft.runs.governance.edited_texts import check_contract, is_same_text
from loopcraft.runs.launch.create import create_run, run_setup, with_calibration
from loopcraft.runs.launch.fork import Continuation, continuation_setup
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.models import Batch, Run
from loopcraft.runs.queries.history import state_of
from loopcraft.spec.inputs import text_of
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


class Review(ReviewRules):
    """The actions on one row. Each raises UsageError if it is not possible."""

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

    def revert(self) -> None:
        """Give the row the result that it had before its latest note or edit."""
        _refuse(self.why_no_revert)
        assert self.state and self.state.setup.carried
        run = Run.objects.get(id=self.state.setup.carried.run)
        earlier = state_of(run.id)
        with self._locked():
            clear_result(self.row)
            self.row.run = run
            copy_result(self.row, earlier.setup.limited_loop(run.version.spec), earlier)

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
