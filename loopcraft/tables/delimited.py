"""Read CSV and TSV with the `csv` module, after finding the separator."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice

from loopcraft.errors import UsageError
from loopcraft.tables.table import (
    HEADER_SEARCH_ROWS,
    MAX_BYTES,
    MAX_SHEET_ROWS,
    Row,
    Table,
    count_wanted_headers,
    find_header,
    from_grid,
    skip_blank_rows,
    too_many_columns,
    too_many_rows,
)

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
# A table's text holds none of these characters, because `read_table` refuses them.
_NO_SEPARATOR = "\udfff"
_QUOTED_MARKER = "\0"
_BLANK_ROWS_MARKER = "\udffe"
# A spreadsheet may write all of its empty columns.
_MAX_CELLS_PER_ROW = 16_384
_SAMPLE_CHARACTERS = 1_000_000
_MARKDOWN_RULE = re.compile(r":?-{3,}:?|:-+:?|-+:")


class _Quoted(str):
    """A cell that was in quotes, so any spaces at its ends belong to the value."""

    __slots__ = ()


def read(text: str, name: str, wanted: set[str]) -> Table:
    if not text.strip(" \n" + "".join(_SEPARATORS)):
        raise UsageError(f"{name} is empty.")
    sample = text.lstrip(" \n")[:_SAMPLE_CHARACTERS]
    candidates = (_score_separator(sample, separator, wanted) for separator in _SEPARATORS)
    _, separator, width = max(candidates, key=lambda candidate: candidate[0])
    if width == 1:
        separator = _NO_SEPARATOR
    rows = _read_rows(text, name, separator)
    if separator == "|":
        rows = (row for row in rows if not _is_markdown_rule(row))
    table = _strip_padding(from_grid(rows, name, wanted))
    _check_row_widths(table, separator, width)
    return table if width == 1 else replace(table, separator=separator)


def _score_separator(
    sample: str, separator: str, wanted: set[str]
) -> tuple[tuple[int, ...], str, int]:
    """Return how well a separator splits the first rows, the separator, and the header's width."""
    first: list[Row] = []
    with suppress(UsageError):
        first.extend(islice(skip_blank_rows(_read_rows(sample, "", separator)), HEADER_SEARCH_ROWS))
    if not first:
        return (0,), separator, 1
    header, *rows = first[find_header(first, wanted) :]
    width, known_headers = len(header.cells), count_wanted_headers(header, wanted)
    is_prose = all(cell.startswith(" ") for row in first for cell in row.cells[1:])
    if len(first[0].cells) == 1 and is_prose and not known_headers:
        width = 1
    full_rows = sum(len(row.cells) == width for row in rows)
    return (known_headers, width > 1, full_rows, width), separator, width


def _read_rows(text: str, name: str, separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    lines = io.StringIO(_prepare_for_csv(text, separator))
    reader = csv.reader(lines, delimiter=separator, strict=True)
    collapsed = 0
    for records_read in count(1):
        number, line = records_read + collapsed, reader.line_num + 1 + collapsed
        try:
            cells = next(reader, None)
        except csv.Error:
            raise UsageError(
                f"{name}, {_place(number, line)}: the quotes of a cell do not pair up. "
                "Close the cell's quotes, and double each quote inside it."
            ) from None
        if cells is None:
            return
        if records_read > MAX_SHEET_ROWS:
            raise too_many_rows(name)
        if len(cells) > _MAX_CELLS_PER_ROW:
            raise too_many_columns(name)
        if cells and cells[0].startswith(_BLANK_ROWS_MARKER):
            collapsed += int(cells[0][1:]) - 1
        elif any(cells):
            values = [_Quoted(c[1:]) if c.startswith(_QUOTED_MARKER) else c for c in cells]
            yield Row(_place(number, line), values, number)


def _prepare_for_csv(text: str, separator: str) -> str:
    """Rewrite the two hand-typed forms that `csv` misreads, and mark the quoted cells.

    The forms are spaces around a quoted cell, and an unquoted cell that starts with a
    quotation, as in: "Soon" is vague.

    A run of blank rows collapses into one row that holds their number, so that millions of
    them cost one match and later rows keep their numbers.
    """
    end = re.escape(separator) + "\n"
    spaces = "[ \xa0]*+" if separator == "\t" else "[ \t\xa0]*+"
    quoted = rf'"(?P<quoted>[^"]*+(?:""[^"]*+)*+)"{spaces}(?![^{end}])'
    blank_rows = rf"(?<![^\n])(?P<blank>[\s{end}]*\n)"

    def rewrite(match: re.Match[str]) -> str:
        if match["blank"]:
            return _BLANK_ROWS_MARKER + str(match["blank"].count("\n")) + "\n"
        if match["quoted"] is not None:
            return f'"{_QUOTED_MARKER}{match["quoted"]}"'
        cell = match[0].strip()
        if cell.count('"') % 2 or cell.endswith('"'):
            # The quotes do not pair up, which the reader reports with the row.
            return cell
        return '"' + match[0].replace('"', '""') + '"'

    return re.sub(rf'{blank_rows}|(?<![^{end}]){spaces}(?:{quoted}|"[^{end}]*+)', rewrite, text)


def _is_markdown_rule(row: Row) -> bool:
    """Return whether a row is the line of dashes under a Markdown table's header."""
    return all(_MARKDOWN_RULE.fullmatch(cell) for cell in map(str.strip, row.cells) if cell)


def _place(row: int, line: int) -> str:
    return f"row {row}" if row == line else f"row {row} (line {line})"


def _strip_padding(table: Table) -> Table:
    """Strip the unquoted cells if most separators have a space beside them, as in `a, b, c`."""
    after_separator = [cell for row in table.rows for cell in row.cells[1:] if cell.strip()]
    before_separator = [cell for row in table.rows for cell in row.cells[:-1] if cell.strip()]
    is_padded = any(
        2 * sum(cell[side] in " \t" for cell in unquoted) > len(unquoted)
        for cells, side in ((after_separator, 0), (before_separator, -1))
        if (unquoted := [cell for cell in cells if not isinstance(cell, _Quoted)])
    )

    def value(cell: str) -> str:
        return cell.strip(" \t") if is_padded and not isinstance(cell, _Quoted) else str(cell)

    rows = [Row(row.place, list(map(value, row.cells)), row.number) for row in table.rows]
    headers = list(map(str, table.headers)) if is_padded else table.headers
    return replace(table, headers=headers, rows=rows)


def _check_row_widths(table: Table, separator: str, width: int) -> None:
    """Refuse a row in which an unquoted separator or line break has split a cell."""
    named = [n for n, header in enumerate(table.headers) if header]
    for row in table.rows:
        # After the last header, a cell that starts with a space is the rest of a sentence.
        extra = row.cell(named[-1] + 1)
        if (extra.startswith(" ") and extra.strip()) or any(map(str.strip, row.cells[width:])):
            raise UsageError(
                f"{table.name}, {row.place}: it has {len(row.cells)} cells, and the header has "
                f"{named[-1] + 1}. Put quotes around a cell that holds a {_SEPARATORS[separator]}."
            )
        if len(row.cells) == 1 < len(named):
            raise UsageError(
                f"{table.name}, {row.place}: it has one cell, and the header has {len(named)}. "
                "Put quotes around a cell that holds a line break."
            )
