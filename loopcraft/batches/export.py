"""Give a batch's table back: every original column, and then the results."""

from collections.abc import Iterator, Sequence

from judges.checks.formats import strip_code_fence
from loopcraft.base.money import from_nanos
from loopcraft.batches.models import INVALID, Row, TableBatch
from loopcraft.batches.results import ERRORS, read_output, read_sources
from loopcraft.database.pages import in_pages
from loopcraft.engine.visibility import Audience
from loopcraft.runs.models import LoopVersion
from loopcraft.spec.graph import FINISH
from loopcraft.spec.loop import Loop
from loopcraft.tables.cells import EMPTY, number_cell
from loopcraft.tables.export import FORMATS, write_csv
from loopcraft.tables.records import read_members
from loopcraft.tables.table import normalise_header

RESULT_COLUMNS = ("output", "status", "score", "failed", "cost_usd", "run")
SOURCES_COLUMN = "sources"
REVIEW_COLUMNS = ("edited_by", "accepted_by")
PREFIX = "loopcraft_"
_CHUNK_ROWS = 200


def export_batch(batch: TableBatch, file_format: str, audience: Audience) -> Iterator[bytes]:
    """Return the file's content, with only the outputs that the audience may see.

    Raises UsageError if the format cannot hold a cell.
    """
    versions = LoopVersion.objects.filter(pk__in=batch.setups.values("version")).order_by("pk")
    loops = [version.spec for version in versions]
    fields = _output_fields(loops)
    is_reviewed = batch.rows.exclude(edited_by="", accepted_by="").exists()
    reviews = REVIEW_COLUMNS if is_reviewed else ()
    has_sources = any(loop.retrievers for loop in loops)
    sources = (SOURCES_COLUMN,) if has_sources else ()
    own = _padded(batch.headers, batch.width)
    headers = [*own, *_unused_names([*RESULT_COLUMNS, *fields, *sources, *reviews], own)]
    lines = _lines(batch, fields, reviews, audience, has_sources=has_sources)
    if file_format == "csv":
        return write_csv(headers, lines, _csv_separator(batch))
    return FORMATS[file_format].write(headers, lines)


def _csv_separator(batch: TableBatch) -> str:
    """Return the table's own separator, unless it was another format, such as TSV or Markdown."""
    was_csv = batch.separator == ";" or batch.name.lower().endswith(".csv")
    return batch.separator if was_csv else ","


def _lines(
    batch: TableBatch,
    fields: Sequence[str],
    reviews: Sequence[str],
    audience: Audience,
    *,
    has_sources: bool,
) -> Iterator[list[str]]:
    previous = batch.header_row
    for row in in_pages(batch.rows.defer("words"), "number", _CHUNK_ROWS):
        if previous is not None:
            yield from ([] for _ in range(row.number - previous - 1))
            previous = row.number
        output = read_output(row, audience) or ""
        members = dict(read_members(strip_code_fence(output)) or ()) if fields else {}
        sources = ["\n".join(read_sources(row, output, audience))] if has_sources else []
        yield [
            *_padded(row.cells, batch.width),
            *_result_cells(row, output),
            *(members.get(field, EMPTY) for field in fields),
            *sources,
            *(getattr(row, column) for column in reviews),
        ]


def _result_cells(row: Row, output: str) -> list[str]:
    has_no_verdict = row.status in (INVALID, *ERRORS)
    return [
        output,
        row.status,
        number_cell(None if row.score is None else round(row.score, 4)),
        row.reason if has_no_verdict else ", ".join(row.failed),
        number_cell(from_nanos(row.cost_nanos)),
        row.run_id or "",
    ]


def _padded(cells: Sequence[str], width: int) -> list[str]:
    return [*cells[:width], *[""] * (width - len(cells))]


def _unused_names(names: Sequence[str], headers: Sequence[str]) -> list[str]:
    """Prefix each name until no other column has it, ignoring case as spreadsheets do."""
    taken, unused = set(map(normalise_header, headers)), []
    for name in names:
        while normalise_header(name) in taken:
            name = PREFIX + name
        taken.add(normalise_header(name))
        unused.append(name)
    return unused


def _output_fields(loops: Sequence[Loop]) -> list[str]:
    """Return the fields in the output schemas of the generators that can write the final text."""
    fields: list[str] = []
    for loop in loops:
        generators, graph = loop.generators, loop.graph
        for name, node in generators.items():
            if node.output_schema and FINISH in graph.after([name], stop_at=generators):
                fields += node.output_schema.get("properties", {})
    return list(dict.fromkeys(fields))
