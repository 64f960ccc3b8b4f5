"""Run a batch's failed rows again, on the same version of its loop or on another."""

from django.db.models import F, QuerySet

from judges.checks.base import quoted
from loopcraft.batches.columns import RowReader
from loopcraft.batches.control import store_setup
from loopcraft.batches.models import Row, Setup, TableBatch
from loopcraft.batches.planning import first_event
from loopcraft.batches.queries import FAILED
from loopcraft.batches.work import reader_of, restart_clock
from loopcraft.engine.events import RunQueued
from loopcraft.errors import UsageError
from loopcraft.runs.batches.control import activate_batch
from loopcraft.runs.batches.leases import locked_batch
from loopcraft.runs.batches.limits import parse_limits
from loopcraft.runs.launch.create import with_calibration
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.models import Batch, LoopVersion
from loopcraft.spec.inputs import evaluator_named, inputs_of
from loopcraft.spec.source import Source
from loopcraft.tables.table import normalise_header


def failed_rows(rows: QuerySet[Row]) -> QuerySet[Row]:
    """Return those rows that a rerun of failed rows takes. It would discard a person's edit."""
    return rows.filter(status__in=FAILED, edited_by="").exclude(stage=Row.DUE, is_held=False)


def rerun_failed(
    batch: TableBatch,
    rows: QuerySet[Row],
    person: str,
    version: LoopVersion | None = None,
    folder: str | None = None,
) -> int:
    """Run the failed ones among `rows` afresh, and return their number. Raises UsageError.

    `version` defaults to the one that rows were last given. `folder` holds another's references.
    """
    latest = batch.latest_setup()
    if version is None or (version.pk == latest.version_id and folder is None):
        version, folder = latest.version, latest.event.folder
    if version.loop_id != batch.version.loop_id:
        raise UsageError(f"That is not a version of the loop that batch {batch.pk} ran.")
    reader, event = prepare_rerun(batch, latest, version, folder)
    with locked_batch(batch.batch_id) as locked:
        activate_unless_stopping(locked)
        count = failed_rows(rows).update(
            stage=Row.DUE,
            is_held=False,
            setup=store_setup(batch, version, reader, event, person),
            revision=F("revision") + 1,
        )
        if not count:
            raise UsageError("There is no failed row to run again.")
        restart_clock(batch.pk)
    return count


def prepare_rerun(
    batch: TableBatch, earlier: Setup, version: LoopVersion, folder: str | None
) -> tuple[RowReader, RunQueued]:
    old = reader_of(batch, earlier)
    loop = check_runnable(Source(version.spec.document()), folder, judging=batch.only_judges)
    node = old.node and evaluator_named(loop, old.node if old.node in loop.evaluators else None)
    by_header = {normalise_header(header): n for n, header in enumerate(batch.headers)}
    columns = {
        name: column
        for name in loop.inputs
        if (column := old.columns.get(name, by_header.get(normalise_header(name)))) is not None
    }
    reader = RowReader(loop, columns, node, batch.text_column)
    # A new input with a default may be an old one under a new name.
    has_lost_a_column = not set(old.columns.values()) <= set(columns.values())
    if unmatched := [
        name
        for name in reader.unmatched
        if inputs_of(loop, node)[name].default is None
        or (has_lost_a_column and name not in old.loop.inputs)
    ]:
        raise UsageError(
            f"The table has no column for {quoted(unmatched)}, which version {version.number} "
            "takes as input. Download the batch, and start a new one in which you match it."
        )
    event = with_calibration(version, first_event(reader, folder))
    require_prices(batch, event)
    return reader, event


def require_prices(batch: TableBatch, event: RunQueued) -> None:
    """Raise UsageError if the batch has a dollar budget that could not count these calls."""
    parse_limits(batch.batch.budgets, event.prices)


def activate_unless_stopping(locked: Batch) -> None:
    if locked.is_running and locked.halt:
        raise UsageError("The batch is stopping. Try again in a moment.")
    activate_batch(locked)
