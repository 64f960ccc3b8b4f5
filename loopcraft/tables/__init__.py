"""Read a table as people really save one: CSV, TSV, JSON, JSON Lines or XLSX."""

import re
from collections.abc import Collection
from pathlib import Path

from loopcraft.base.textfile import (
    OLD_OFFICE,
    ZIP,
    binary_format,
    decode,
    read_bytes,
    unix_newlines,
)
from loopcraft.errors import UsageError
from loopcraft.tables.table import (
    MAX_BYTES,
    Row,
    Table,
    find_invalid_character,
    normalise_header,
)

__all__ = ["MAX_BYTES", "Row", "Table", "read_table", "read_table_file"]

# Many web apps export one of these, in a file whose name ends in .xls.
_MARKUP_TABLE = re.compile(r"\s*<(?:\?xml |!doctype html|html[ >]|table[ >])", re.IGNORECASE)
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)


def read_table_file(path: Path, wanted: Collection[str], encoding: str = "") -> Table:
    return read_table(read_bytes(path, MAX_BYTES), str(path), wanted, encoding)


def read_table(
    content: bytes,
    name: str,
    wanted: Collection[str],
    encoding: str = "",
    *,
    flattens_all: bool = False,
) -> Table:
    """Read a table, using the `wanted` headers to tell the header row from a title above it.

    The format is detected from the content, because file extensions are often wrong.
    With `flattens_all`, nested values get columns even if none is wanted. Raises UsageError.
    """
    from loopcraft.tables.nested import flatten

    headers = set(map(normalise_header, wanted))
    table = _note_a_total(_read_own_columns(content, name, headers, encoding))
    return flatten(table, headers, always=flattens_all)


def _read_own_columns(content: bytes, name: str, headers: set[str], encoding: str) -> Table:
    from loopcraft.tables import delimited, records

    if len(content) > MAX_BYTES:
        raise UsageError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB. Split it.")
    kind = binary_format(content)
    if kind == ZIP:
        from loopcraft.tables.workbook import read_workbook

        return read_workbook(content, name, headers)
    if kind:
        description = "an old Excel file, or has a password" if kind == OLD_OFFICE else kind
        raise UsageError(f"{name} is {description}. Save it as plain XLSX or CSV.")
    decoded = decode(content, name, encoding)
    text = _clean_up(decoded.text, name)
    if _MARKUP_TABLE.match(text):
        raise UsageError(
            f"{name} is HTML or XML. Open it in a spreadsheet, and save it as XLSX or CSV."
        )
    read = records.read if records.is_json(text, name) else delimited.read
    return read(text, name, headers).with_note(decoded.note)


def _note_a_total(table: Table) -> Table:
    """Warn of a spreadsheet's last row of totals, which would be used like any other."""
    last = table.rows[-1]
    if len(table.rows) > 1 and _TOTAL.fullmatch(last.cell(0).strip()):
        return table.with_note(f"Its last row, {last.place}, looks like a total. If so, remove it.")
    return table


def _clean_up(text: str, name: str) -> str:
    """Normalise line ends, and remove a byte-order mark, a DOS end mark and a code fence."""
    if invalid := find_invalid_character(text):
        index, description = invalid
        line = text.count("\n", 0, index) + 1
        raise UsageError(
            f"{name}, line {line}: there is {description}, which a table cannot hold. "
            "Remove it, or save the table again as CSV or XLSX."
        )
    text = unix_newlines(text.lstrip("\ufeff").removesuffix("\x1a"))
    first_line, _, rest = text.partition("\n")
    if first_line.startswith("```") and rest.rstrip().endswith("\n```"):
        # A table copied from a chat. A blank line replaces the fence, so rows keep their numbers.
        return "\n" + rest.rstrip().removesuffix("```")
    return text
