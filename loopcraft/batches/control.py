"""Store, start, find and delete batches."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice, pairwise

from django.db.models import QuerySet
from django.utils import timezone

from loopcraft.batches.columns import RowReader
from loopcraft.batches.models import INVALID, KIND, PENDING, Row, Setup, TableBatch
from loopcraft.batches.planning import Plan
from loopcraft.batches.results import search_words
from loopcraft.batches.work import restart_clock
from loopcraft.database.fields import storable_name
from loopcraft.database.transactions import writing
from loopcraft.engine.events import UNFINISHED, InBatch, RunQueued
from loopcraft.errors import UsageError
from loopcraft.runs.batches.control import activate_batch, create_batch
from loopcraft.runs.batches.leases import locked_batch
from loopcraft.runs.execution.control import cancel
from loopcraft.runs.launch.create import with_calibration
from loopcraft.runs.models import LoopVersion
from loopcraft.tables import Table
from loopcraft.tables.cells import dump_cells
from loopcraft.tables.table import MAX_ROWS

TRIAL_ROWS = 5
_CHUNK_ROWS = 500
# An import that has not finished after this long was killed.
_IMPORT_DEADLINE = timedelta(days=1)


def batches() -> QuerySet[TableBatch]:
    """Return all batches, newest first."""
    listed = TableBatch.objects.filter(is_listed=True)
    return listed.select_related("version__loop", "batch").order_by("-pk")


def find_batch(number: int) -> TableBatch:
    if number >= 2**31 or (batch := batches().filter(pk=number).first()) is None:
        raise UsageError(f"There is no batch {number}. `loopcraft batches` lists them.")
    return batch


def store_batch(
    version: LoopVersion, plan: Plan, name: str, person: str, try_rows: int | None = None
) -> TableBatch:
    """Store a batch that is hidden until `start_batch`. Raises UsageError.

    With `try_rows`, only that many rows will run. The rows are stored in many short transactions,
    so that a large table delays no run.
    """
    table, event = plan.table, with_calibration(version, plan.event)
    for abandoned in TableBatch.objects.filter(
        is_listed=False, created__lt=timezone.now() - _IMPORT_DEADLINE
    ):
        _delete_unlisted(abandoned)
    with writing():
        batch = TableBatch.objects.create(
            batch=create_batch(KIND, plan.concurrency, plan.limits, is_running=False),
            version=version,
            name=storable_name(name),
            headers_json=dump_cells(table.headers),
            width=_count_own_columns(table),
            header_row=table.header_row if _keeps_blank_rows(table) else None,
            separator=table.separator,
            text_column=plan.reader.text_column,
            size=len(table.rows),
            started_by=person,
        )
        setup = store_setup(batch, version, plan.reader, event, person)
    rows = _build_rows(plan, setup, try_rows)
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        with writing():
            Row.objects.bulk_create(chunk)
    return batch


def start_batch(batch: TableBatch) -> TableBatch:
    """Start a stored batch. Then call `execute_batch` or `enqueue_batch`."""
    with locked_batch(batch.batch_id) as locked:
        TableBatch.objects.filter(pk=batch.pk).update(is_listed=True)
        restart_clock(batch.pk)
        activate_batch(locked)
    return find_batch(batch.pk)


def in_batch(batch: TableBatch, version: LoopVersion, event: RunQueued) -> RunQueued:
    """Make a run share the batch's budget, and leave the webhook to the batch."""
    settings = event.carried.settings if event.carried else version.spec.settings
    shared = InBatch(batch.batch_id, settings)
    return event.model_copy(update={"batch": shared, "sends_webhooks": False})


def store_setup(
    batch: TableBatch, version: LoopVersion, reader: RowReader, event: RunQueued, person: str
) -> Setup:
    event_json = in_batch(batch, version, event).model_dump_json()
    return batch.setups.create(
        version=version, event_json=event_json, columns=dict(reader.columns), person=person
    )


def _build_rows(plan: Plan, setup: Setup, try_rows: int | None) -> Iterator[Row]:
    valid = [row.number for row in plan.table.rows if row.number not in plan.invalid]
    chosen = set(valid if try_rows is None else _spread(valid, try_rows))
    for row in plan.table.rows:
        reason = plan.invalid.get(row.number, "")
        yield Row(
            batch_id=setup.batch_id,
            number=row.number,
            stage=Row.DONE if reason else Row.DUE,
            is_held=not reason and row.number not in chosen,
            status=INVALID if reason else PENDING,
            reason=reason,
            setup=setup,
            cells_json=dump_cells(row.cells),
            words=search_words(row.cells),
        )


def _spread(numbers: Sequence[int], count: int) -> list[int]:
    """Pick rows at even steps, because the first rows of a sorted table are not typical."""
    count = min(count, len(numbers))
    return [numbers[step * len(numbers) // count] for step in range(count)]


def _count_own_columns(table: Table) -> int:
    """Count the file's columns, up to the last that has a header or a value."""
    if table.nested_paths:
        return len(table.headers) - len(table.nested_paths)
    width = 0
    for cells in (table.headers, *(row.cells for row in table.rows)):
        width = next((n + 1 for n in reversed(range(width, len(cells))) if cells[n]), width)
    return width


def _keeps_blank_rows(table: Table) -> bool:
    """Return False if the blank rows are only double spacing, or are too many to be meant."""
    numbers = [table.header_row, *(row.number for row in table.rows)]
    is_double_spaced = all(later - earlier == 2 for earlier, later in pairwise(numbers))
    return not is_double_spaced and numbers[-1] - numbers[0] - len(table.rows) <= MAX_ROWS


def delete_batch(batch: TableBatch) -> None:
    """Delete a batch's table and reviews. Its runs stay, and all end. Raises UsageError."""
    with locked_batch(batch.batch_id) as locked:
        if locked.is_running:
            raise UsageError(f"Batch {batch.pk} is running. Cancel it first.")
        if batch.rows.filter(stage=Row.WAITING).exists():
            raise UsageError(
                f"Rows of batch {batch.pk} wait in the Inbox. Decide on them or cancel their runs."
            )
        TableBatch.objects.filter(pk=batch.pk).update(is_listed=False)
    _delete_unlisted(batch)


def _delete_unlisted(batch: TableBatch) -> None:
    # Nothing would resume its paused runs, and retention applies only to a run that has ended.
    for run in list(batch.batch.runs.filter(status__in=UNFINISHED).only("id")):
        cancel(run.id)
    while chunk := list(batch.rows.values_list("pk", flat=True)[:_CHUNK_ROWS]):
        with writing():
            Row.objects.filter(pk__in=chunk).delete()
    with writing():
        TableBatch.objects.filter(pk=batch.pk).delete()
