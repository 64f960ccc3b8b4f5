"""A table as the scheduler's work: one run for each row."""

from collections.abc import Mapping

from django.conf import settings
from django.db.models import F, QuerySet
from django.utils import timezone

from loopcraft.batches.columns import RowReader
from loopcraft.batches.models import INVALID, PAUSED, PENDING, WAITING, Row, Setup, TableBatch
from loopcraft.batches.planning import with_texts
from loopcraft.batches.queries import count_rows, prices_of, summarise
from loopcraft.batches.results import ERRORS, clear_result, open_row, record_result
from loopcraft.engine.events import ACTIVE, Decided, RunQueued, Status
from loopcraft.engine.state import State
from loopcraft.errors import UsageError
from loopcraft.gateway.prices import Price
from loopcraft.runs.batches.leases import locked_batch
from loopcraft.runs.batches.work import DONE, Ending, StartedRun, Work
from loopcraft.runs.launch.create import create_run
from loopcraft.runs.notify.webhooks import queue_message
from loopcraft.runs.queries.history import setup_of, state_of

_ENDED_MESSAGE = "batch.ended"


def restart_clock(number: int) -> None:
    """Note that rows were queued together: time left is measured anew, and a webhook is owed."""
    TableBatch.objects.filter(pk=number).update(
        resumed=timezone.now(), left_then=_rows_to_run(number).count(), announced=""
    )


def _rows_to_run(number: int, stages: tuple[str, ...] = Row.TO_RUN) -> QuerySet[Row]:
    # `is_held=False` would become NOT is_held, for which SQLite uses no index.
    return Row.objects.filter(batch=number, stage__in=stages, is_held__in=[False])


def reader_of(batch: TableBatch, setup: Setup) -> RowReader:
    node = setup.event.trial.node if setup.event.trial else None
    return RowReader(setup.version.spec, setup.columns, node, batch.text_column)


class TableWork(Work):
    def __init__(self, batch_id: int) -> None:
        super().__init__(batch_id)
        self._table = TableBatch.objects.get(batch=batch_id)
        self._rows = self._table.rows
        self._setups: dict[int, Setup] = {}

    def unfinished_runs(self) -> list[str]:
        """Leave it to `load`, because a paused run stays paused while its row is held."""
        return []

    def load(self) -> list[str]:
        decided = self._rows.filter(stage=Row.WAITING).exclude(run__status=Status.WAITING)
        with locked_batch(self.batch_id):
            decided.update(stage=Row.OPEN, status=Status.RUNNING, revision=F("revision") + 1)
        open_rows = _rows_to_run(self._table.pk, (Row.OPEN,))
        return list(map(str, open_rows.values_list("run", flat=True)))

    def start(self, count: int) -> list[StartedRun]:
        """Start the next rows. Retries come last, so that lasting errors cannot block the rest."""
        started: list[StartedRun] = []
        for stage in (Row.DUE, Row.RETRY):
            due = _rows_to_run(self._table.pk, (stage,)).order_by("number")
            for row in due[: count - len(started)]:
                if run := self._start_run(row):
                    started.append(run)
        return started

    def _start_run(self, row: Row) -> StartedRun | None:
        setup = self._setup_of(row)
        event = _event_to_repeat(row)
        try:
            event = event or with_texts(setup.event, *reader_of(self._table, setup).read(row.cell))
            run = create_run(setup.version, event, event.started_by or setup.person)
        except UsageError as error:
            # The row was valid when it was checked, which may have been for another version.
            clear_result(row)
            row.stage, row.status, row.reason, row.run = Row.DONE, INVALID, str(error), None
            row.store()
            return None
        open_row(row, run.id)
        return StartedRun(run.id)

    def _setup_of(self, row: Row) -> Setup:
        if row.setup_id not in self._setups:
            self._setups[row.setup_id] = row.setup
        return self._setups[row.setup_id]

    def record(self, run_id: str, state: State) -> None:
        row = Row.objects.filter(run=run_id).first()
        if row and row.stage in (Row.OPEN, Row.WAITING) and state.status not in ACTIVE:
            row.batch = self._table
            record_result(row, state.setup.limited_loop(self._setup_of(row).version.spec), state)

    def conclude(self, halt: Ending | None) -> Ending | None:
        if _rows_to_run(self._table.pk).exists():
            return halt
        counts = count_rows(self._table)
        if counts.held:
            self._table.refresh_from_db(fields=["ending", "reason"])
            return halt or Ending(self._table.ending, self._table.reason)
        if counts.of(Status.WAITING):
            return Ending(WAITING)
        if halt and halt.status == Status.ERROR:
            return halt
        if counts.of(Status.ERROR) + counts.of(INVALID) == self._table.size:
            first = self._rows.filter(status=Status.ERROR).order_by("number").first()
            cause = f" Row {first.number}: {first.reason}" if first else ""
            return Ending(Status.ERROR.value, f"Every row ended in an error.{cause}")
        return Ending(DONE)

    def finish(self, ending: Ending) -> None:
        paused = _rows_to_run(self._table.pk, (Row.OPEN,))
        paused.update(status=PENDING, revision=F("revision") + 1)
        _rows_to_run(self._table.pk).update(is_held=True)
        table = TableBatch.objects.select_related("batch", "version").get(pk=self._table.pk)
        table.ending, table.reason = ending.status, ending.reason.replace("\0", " ")
        kind = "batch.waiting" if ending.status == WAITING else _ENDED_MESSAGE
        if ending.status != PAUSED and table.announced not in (kind, _ENDED_MESSAGE):
            table.announced = kind
            _announce(table, kind)
        table.save(update_fields=["ending", "reason", "announced"])

    def prices(self) -> Mapping[str, Price | None]:
        return prices_of(self._table)

    def reopen(self) -> None:
        paused = self._rows.filter(stage=Row.OPEN, is_held=True)
        paused.update(status=Status.RUNNING, revision=F("revision") + 1)
        self._rows.filter(stage__in=Row.TO_RUN, is_held=True).update(is_held=False)
        errors = self._rows.filter(stage=Row.DONE, status__in=ERRORS)
        errors.exclude(run__in=_runs_that_wrote(errors)).update(stage=Row.RETRY)
        restart_clock(self._table.pk)


def _runs_that_wrote(rows: QuerySet[Row]) -> list[str]:
    """Return the rows' runs that called a tool that writes. A retry would ask to call it again."""
    # Such a call needs a decision, so few runs have to be read.
    decided = rows.filter(run__events__name=Decided.name).values_list("run", flat=True)
    return [run_id for run_id in map(str, decided.distinct()) if state_of(run_id).writes]


def _event_to_repeat(row: Row) -> RunQueued | None:
    """Return the first event of the row's failed run, which may hold a person's edit or note."""
    if row.stage == Row.RETRY and row.run and not row.run.is_forgotten:
        return setup_of(row.run.id)
    return None


def _announce(table: TableBatch, kind: str) -> None:
    summary = summarise(table)
    data = {
        key: summary[key] for key in ("loop", "version", "rows", "counts", "cost_usd", "tokens")
    }
    url = f"{settings.LOOPCRAFT_URL}/batches/{table.pk}/"
    data = {"batch": table.pk, "status": table.ending, **data, "url": url}
    queue_message(kind, f"batch-{table.pk}-{table.batch.resume_count}", data)
