"""Fill the review grid with a batch's rows."""

from collections.abc import Iterator, Mapping

from django.db.models import QuerySet
from django.urls import reverse

from canvas.components.grid import (
    IDLE_POLL_SECONDS,
    RUNNING_POLL_SECONDS,
    TRACE_KEY,
    Grid,
    GridQuery,
    GridRow,
    Option,
    Shortcut,
    paginate,
    wording_of,
)
from loopcraft.batches.models import INVALID, PENDING, Row, Setup, TableBatch
from loopcraft.batches.queries import GROUPS, Counts, count_failed_criteria, matching_rows
from loopcraft.batches.results import ERRORS, read_output
from loopcraft.engine.events import Status
from loopcraft.engine.visibility import Audience

_TRIED = tuple({s for _, statuses in GROUPS.values() for s in statuses} - {PENDING, INVALID})
_FILTERS = {"tried": ("tried", _TRIED), **GROUPS}
_SHORTCUTS = (
    Shortcut("A", "accept", needs_edit=True),
    Shortcut("U", "undo", needs_edit=True),
    Shortcut("E", "edit", needs_edit=True),
    Shortcut("R", "rerun", needs_edit=True),
    Shortcut("I", "correct the inputs", needs_edit=True),
    Shortcut("GMB", "save as an example", needs_edit=True),
    TRACE_KEY,
)


def filtered_rows(batch: TableBatch, query: GridQuery) -> QuerySet[Row]:
    statuses = _FILTERS[query.only][1] if query.only in _FILTERS else ()
    return matching_rows(batch, statuses, query.criterion, query.search)


def build_grid(batch: TableBatch, counts: Counts, query: GridQuery, audience: Audience) -> Grid:
    setups = {setup.pk: setup for setup in batch.setups.order_by("pk")}
    one_of_each = {setup.version_id: setup for setup in setups.values()}
    wording = wording_of(setup.version.spec for setup in one_of_each.values())

    def load(numbers: list[int]) -> Iterator[GridRow]:
        for row in batch.rows.filter(number__in=numbers).defer("words").order_by("number"):
            # A row can have been given a newer setup since those were read.
            yield grid_row(row, setups.get(row.setup_id) or row.setup, wording, audience)

    page, rows = paginate(query, filtered_rows(batch, query).values_list("number", flat=True), load)
    filters = [
        Option(key, words, counts.of(*statuses))
        for key, (words, statuses) in _FILTERS.items()
        if key == query.only or (counts.of(*statuses) and (key != "tried" or counts.held))
    ]
    criteria = [
        Option(name, wording.get(name, name), count)
        for name, count in count_failed_criteria(batch).most_common()
    ]
    everything = Option("", "all", batch.size)
    poll_seconds = RUNNING_POLL_SECONDS if batch.batch.is_running else IDLE_POLL_SECONDS
    return Grid(
        query, page, rows, [everything, *filters], criteria, poll_seconds, shortcuts=_SHORTCUTS
    )


def grid_row(row: Row, setup: Setup, wording: Mapping[str, str], audience: Audience) -> GridRow:
    output, text_column = read_output(row, audience), row.batch.text_column
    if output is None and text_column is not None and not row.run_id:
        output = row.cell(text_column).strip() or None
    status, title = _shown_status(row)
    people = {"Edited": row.edited_by, "Accepted": row.accepted_by}
    return GridRow(
        number=row.number,
        label=str(row.number),
        url=reverse("batch-row", args=[row.batch_id, row.number]),
        inputs=[row.cell(column) for column in setup.columns.values()],
        output=output,
        placeholder=_placeholder(row),
        status=status,
        status_title=title,
        score=row.score,
        byline=", ".join(f"{verb} by {name}" for verb, name in people.items() if name),
        failed=[wording.get(name, name) for name in row.failed],
        revision=f"{row.revision} {row.stage} {row.is_held}",
    )


def _shown_status(row: Row) -> tuple[str, str]:
    if row.stage in (Row.DUE, Row.RETRY) and not row.is_held:
        return PENDING, "Queued"
    if row.status == PENDING:
        return PENDING, "Paused" if row.run_id else "Not run"
    return row.status, ""


def _placeholder(row: Row) -> str:
    if row.status in (PENDING, Status.RUNNING):
        return ""
    if row.status in (INVALID, Status.WAITING, Status.BLOCKED, *ERRORS) or not row.is_guarded:
        return row.reason
    if row.run and row.run.is_forgotten:
        return "The text has been removed, as the loop's retention setting requires."
    return "The output is withheld."
