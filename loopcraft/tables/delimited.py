"""CSV and TSV. Python's own reader keeps the spaces around quotes, and takes an unclosed one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from loopcraft.errors import UsageError
from loopcraft.tables.table import (
    FIRST_ROWS,
    Row,
    Table,
    from_grid,
    header_among,
    matches,
    not_blank,
    too_wide,
)

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
# A text holds no NUL, so nothing is split at it.
_ONE_COLUMN = "\0"
# A spreadsheet may write all its empty cells.
_MOST_CELLS = 16_384


def read(text: str, name: str, wanted: set[str]) -> Table:
    if not text.strip(" \n" + "".join(_SEPARATORS)):
        raise UsageError(f"{name} is empty.")
    separator, width = max(
        (_fit(text, name, separator, wanted) for separator in _SEPARATORS), key=lambda fit: fit[0]
    )[1:]
    if width == 1:
        separator = _ONE_COLUMN
    table = from_grid(_rows(text, name, separator), name, wanted)
    tidy = _unpadded(table)
    named = [n for n, header in enumerate(table.headers) if header]
    for row in tidy.rows:
        # After the last header, a cell that starts with a space is the rest of a sentence.
        overflows = row.cell(named[-1] + 1).startswith(" ") and row.cell(named[-1] + 1).strip()
        if overflows or any(map(str.strip, row.cells[width:])):
            raise UsageError(
                f"{name}, {row.place}: it has {len(row.cells)} cells, and the header has "
                f"{named[-1] + 1}. Put quotes around a cell that holds a {_SEPARATORS[separator]}."
            )
        if len(row.cells) == 1 < len(named):
            raise UsageError(
                f"{name}, {row.place}: it has one cell, and the header has {len(named)}. Put "
                "quotes around a cell that holds a line break."
            )
    return tidy


def _fit(
    text: str, name: str, separator: str, wanted: set[str]
) -> tuple[tuple[int, ...], str, int]:
    """How well the separator splits the first rows; itself; and the header's width with it."""
    first: list[Row] = []
    with suppress(UsageError):
        first.extend(islice(not_blank(_rows(text, name, separator)), FIRST_ROWS))
    if not first:
        return (0,), separator, 1
    header, *rest = first[header_among(first, wanted) :]
    width = len(header.cells)
    is_prose = all(cell.startswith(" ") for row in first for cell in row.cells[1:])
    if len(first[0].cells) == 1 and is_prose and not matches(header, wanted):
        width = 1
    even = sum(len(row.cells) == width for row in rest)
    return (matches(header, wanted), width > 1, even, width), separator, width


def _rows(text: str, name: str, separator: str) -> Iterator[Row]:
    end, space = re.escape(separator), "[ \xa0]*+" if separator == "\t" else "[ \t\xa0]*+"
    # A spreadsheet may write a million blank rows, so one match passes over them all.
    blanks = rf"(?<![^\n])[\s{end}]*\n"
    in_quotes = rf'{space}"([^"]*+(?:""[^"]*+)*+)"{space}(?=[{end}\n]|\Z)'
    cell = re.compile(rf"({blanks}|)(?:{in_quotes}|([^{end}\n]*+))([{end}\n]?)")
    cells: list[str] = []
    row = line = 1
    for match in cell.finditer(text):
        passed, quoted, bare, after = match.groups()
        if passed:
            row, line = row + passed.count("\n"), line + passed.count("\n")
        cells.append(_Quoted(quoted.replace('""', '"')) if bare is None else bare)
        if bare and _is_misquoted(bare.strip()):
            raise UsageError(
                f"{name}, {_place(row, line)}: the quotes of the cell that starts "
                f"“{bare.strip()[:30]}” do not pair up. Close it, and double each quote inside it."
            )
        if len(cells) > _MOST_CELLS:
            raise too_wide(name)
        if after != separator:
            yield Row(_place(row, line), cells)
            row, line = row + 1, line + 1 + sum(own.count("\n") for own in cells)
            cells = []


class _Quoted(str):
    """Its spaces are its own."""

    __slots__ = ()


def _is_misquoted(bare: str) -> bool:
    """A cell may begin with a quotation, as in: "Soon" is vague."""
    return bare.startswith('"') and (bare.count('"') % 2 == 1 or bare.endswith('"'))


def _place(row: int, line: int) -> str:
    return f"row {row}" if row == line else f"row {row} (line {line})"


def _unpadded(table: Table) -> Table:
    """Spaces are the file's own, and no value's, where most separators have one beside them."""
    later = [cell for row in table.rows for cell in row.cells[1:] if cell.strip()]
    earlier = [cell for row in table.rows for cell in row.cells[:-1] if cell.strip()]
    is_padded = any(
        2 * sum(cell[side] in " \t" for cell in bare) > len(bare)
        for cells, side in ((later, 0), (earlier, -1))
        if (bare := [cell for cell in cells if not isinstance(cell, _Quoted)])
    )

    def value(cell: str) -> str:
        return cell.strip(" \t") if is_padded and not isinstance(cell, _Quoted) else str(cell)

    rows = [Row(row.place, list(map(value, row.cells))) for row in table.rows]
    return Table(table.name, table.headers, rows)
