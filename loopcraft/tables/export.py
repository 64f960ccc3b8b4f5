"""Write a table as CSV, XLSX or JSON Lines, so that a spreadsheet runs no cell as a formula."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

from loopcraft.tables.cells import TypedCell, written_text
from loopcraft.tables.table import caseless

_PADDING, _SIGNS = r'[ "\xa0\ufeff]*', r"+\-@＋－＠"
# Also after a semicolon, a tab or a line break: where one of those is taken for a separator, a
# spreadsheet starts a cell there.
_FORMULA = re.compile(rf"(?:^|(?<=[;\t\r\n]))(?={_PADDING}[=＝{_SIGNS}])|^(?=[\t\r\n])")
# In a file with another separator, the same holds for a comma.
_FORMULA_OR_AFTER_COMMA = re.compile(rf"{_FORMULA.pattern}|(?<=,)(?={_PADDING}[=＝{_SIGNS}])")
# Of those, a plain number and a sign within a text, such as a bullet. They can do no harm in a cell
# that calls no function and refers to no other file.
_HARMLESS = re.compile(r"\A[+-]\d[\d,. ]*(?:[eE][+-]?\d+)?%?\Z|(?<!\A)[ \t]*[+@-]")
_CALL_OR_REFERENCE = re.compile(r"\w\(|\||![\w$]")
_DECIMAL = re.compile(r"-?\d+\.\d+")


def csv_line(cells: Iterable[object]) -> str:
    return _join(_FORMULA.sub("'", c.replace("\0", "")) if isinstance(c, str) else c for c in cells)


def _join(cells: Iterable[object], separator: str = ",") -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue()


def _csv_value(cell: str, separator: str) -> str:
    """Escape a cell of a person's own table, in which “-5” and a bulleted list must survive."""
    text = written_text(cell).replace("\0", "")
    if separator == ";" and isinstance(cell, TypedCell) and _DECIMAL.fullmatch(cell.literal):
        # A spreadsheet that saves semicolons uses a decimal comma, and reads 0.125 as 125.
        return text.replace(".", ",")
    formula = _FORMULA if separator == "," else _FORMULA_OR_AFTER_COMMA
    if _CALL_OR_REFERENCE.search(text):
        return formula.sub("'", text)
    return formula.sub(lambda at: "" if _HARMLESS.match(text, at.start()) else "'", text)


def write_csv(
    headers: Sequence[str], rows: Iterable[Sequence[str]], separator: str = ","
) -> Iterator[bytes]:
    # Without a byte-order mark, Excel guesses the encoding.
    yield "\ufeff".encode()
    for row in chain([headers], rows):
        # A blank row is an empty line, which a spreadsheet shows and a program skips.
        line = _join((_csv_value(cell, separator) for cell in row), separator)
        yield line.encode(errors="replace")


def _write_json_lines(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[bytes]:
    keys = list(map(_json_string, _unique_keys(headers)))
    for row in filter(None, rows):
        values = zip(keys, map(_json_value, row), strict=True)
        members = ", ".join(f"{key}: {value}" for key, value in values if value)
        # Some readers take these three for line breaks.
        line = re.sub("[\x85\u2028\u2029]", lambda found: json.dumps(found[0])[1:-1], members)
        yield f"{{{line}}}\n".encode(errors="replace")


def _unique_keys(headers: Sequence[str]) -> Iterator[str]:
    """Name the blank headers and number the repeated ones, which an object cannot hold."""
    all_names, used = set(map(caseless, headers)), set()
    for number, header in enumerate(headers, start=1):
        key = written_text(header)
        if not header or caseless(header) in used:
            base = header or f"Column {number}"
            candidates = chain([base], (f"{base} ({n})" for n in count(2)))
            key = next(name for name in candidates if caseless(name) not in all_names)
        all_names.add(caseless(key))
        used.add(caseless(key))
        yield key


def _json_value(cell: str) -> str:
    if not isinstance(cell, TypedCell):
        return _json_string(cell)
    # A sheet's date or 007 is a number that means something only in its format.
    is_text = cell.number_format and not re.fullmatch(r"-?(?!0\d)[\d,.]+%?", cell)
    return _json_string(cell) if is_text else cell.literal


def _json_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _write_xlsx(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[bytes]:
    # Import lazily, because openpyxl is slow to load.
    from loopcraft.tables.workbook_export import write_workbook

    return write_workbook(headers, rows)


class Format(NamedTuple):
    media_type: str
    # Takes the headers and the rows. A row with no cells is a blank one.
    write: Callable[[Sequence[str], Iterable[Sequence[str]]], Iterator[bytes]]


FORMATS = {
    "xlsx": Format(
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _write_xlsx
    ),
    "csv": Format("text/csv", write_csv),
    "jsonl": Format("application/jsonl", _write_json_lines),
}
