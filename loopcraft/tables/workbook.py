"""Read XLSX. Each cell becomes the text that the sheet displays, but without rounding."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from html import unescape as unescape_xml
from io import BytesIO
from itertools import islice
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_STYLE, ARC_WORKBOOK
from openpyxl.xml.functions import fromstring

from loopcraft.base.textfile import unix_newlines
from loopcraft.errors import UsageError
from loopcraft.tables.archive import Archive, SizeLimit
from loopcraft.tables.cells import TypedCell, tidied
from loopcraft.tables.table import (
    HEADER_SEARCH_ROWS,
    MAX_COLUMNS,
    MAX_SHEET_ROWS,
    Row,
    Table,
    count_wanted_headers,
    from_grid,
    normalise_header,
    skip_blank_rows,
)

# What a row that the file omits counts against the size limit.
_EMPTY_ROW_BYTES = 10
# Excel's item limit is 255.
_MAX_FORMAT_LENGTH = 500
# Other spreadsheets that are ZIP archives, by a part that only they have.
_OTHER_SPREADSHEETS = {
    "content.xml": "an OpenDocument file",
    "xl/workbook.bin": "a binary Excel workbook",
    "Index/Document.iwa": "an Apple Numbers file",
}
_STRICT_NAMESPACE = b'"http://purl.oclc.org/ooxml/spreadsheetml/main"'
# A formula with no result stored, as a program writes one. An empty text is marked as a string.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>([^<]*)(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+\d+):([A-Z]+\d+)"')
# Padding, currency signs and other words around a number.
_DECORATION = re.compile(r'"[^"]*"|\[[^]]*]|[_*\\].|[$€£¥ ]')
_NUMBER_FORMAT = re.compile(r"([#,]*0*)(?:\.(0+)#*)?(%?)")


def read_workbook(content: bytes, name: str, wanted: set[str]) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"), Archive(content) as archive:
            SizeLimit(name).take(sum(part.file_size for part in archive.infolist()))
            _refuse_other_spreadsheets(archive, name)
            _check_formats(archive)
            reader = ExcelReader(BytesIO(content), read_only=True, data_only=True, keep_links=False)
            reader.archive = archive
            reader.read()
            return _read(reader.wb, archive, name, wanted)
    except UsageError:
        raise
    # A damaged workbook fails in any of a dozen ways.
    except Exception:
        raise UsageError(
            f"{name} is damaged, or is not a workbook. Save it as XLSX or CSV."
        ) from None


def _refuse_other_spreadsheets(archive: Archive, name: str) -> None:
    """Name the formats that would otherwise be reported as damaged."""
    parts = archive.namelist()
    kind = next((kind for part, kind in _OTHER_SPREADSHEETS.items() if part in parts), None)
    if ARC_WORKBOOK in parts and _STRICT_NAMESPACE in archive.read(ARC_WORKBOOK):
        kind = "a Strict Open XML workbook"
    if kind:
        raise UsageError(f"{name} is {kind}. Save it as plain XLSX or CSV.")


def _check_formats(archive: Archive) -> None:
    """Refuse a very long number format: it takes quadratic time to parse, and pads every cell."""
    styles = fromstring(archive.read(ARC_STYLE)).iter() if ARC_STYLE in archive.namelist() else ()
    if any(len(style.get("formatCode", "")) > _MAX_FORMAT_LENGTH for style in styles):
        raise ValueError("a number format is too long")


def _read(book: Any, archive: Archive, name: str, wanted: set[str]) -> Table:
    limit = SizeLimit(name)

    def fit(sheet: Any) -> int:
        first = islice(skip_blank_rows(row for _, row in _rows(sheet, limit)), HEADER_SEARCH_ROWS)
        return max((count_wanted_headers(row, wanted) for row in first), default=-1)

    fits = {sheet: fit(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    sheet = max(fits, key=fits.__getitem__)
    best_sheets = [other.title for other in fits if fits[other] == fits[sheet] > 0]
    if len(best_sheets) > 1:
        raise UsageError(
            f"{name} has two sheets that fit, “{best_sheets[0]}” and “{best_sheets[1]}”. Keep one."
        )
    xml = archive.read(sheet._worksheet_path)
    table = from_grid(_fill_merged_cells(_rows(sheet, limit), xml, limit), name, wanted)
    needed = {n for n, header in enumerate(table.headers) if normalise_header(header) in wanted}
    formulas: dict[int, dict[int, str]] = {}
    for found in _UNCALCULATED.finditer(xml):
        number, column = coordinate_to_tuple(cell := found[1].decode())
        formulas.setdefault(number, {})[column - 1] = unescape_xml(found[2].decode())
        if column - 1 in needed or not fits[sheet]:
            raise UsageError(
                f"{name}, cell {cell}: its formula has no result stored. Open the file in a "
                "spreadsheet, and save it again."
            )
    table = replace(table, rows=[_with_formulas(r, formulas.get(r.number)) for r in table.rows])
    return table.with_note(f"The sheet “{sheet.title}” was read." if len(fits) > 1 else "")


def _with_formulas(row: Row, formulas: dict[int, str] | None) -> Row:
    """Keep formulas that have no result. Each reads as empty, and is written back as text."""
    if not formulas:
        return row
    cells = [
        tidied("", f"={formulas[n]}") if formulas.get(n) else cell
        for n, cell in enumerate(row.cells)
    ]
    return replace(row, cells=cells)


def _fill_merged_cells(
    rows: Iterator[tuple[int, Row]], xml: bytes, limit: SizeLimit
) -> Iterator[Row]:
    """Copy the value of a vertically merged cell into each non-blank row that it spans."""
    ends = {}
    for first, last in _MERGED.findall(xml):
        ends[coordinate_to_tuple(first.decode())] = coordinate_to_tuple(last.decode())[0]
    merged: dict[int, tuple[int, str]] = {}
    for number, row in rows:
        merged = {column: item for column, item in merged.items() if item[0] >= number}
        if merged and row.filled:
            limit.take(sum(len(text) for _, text in merged.values()))
            columns = range(max(len(row.cells), max(merged) + 1))
            row = replace(
                row, cells=[merged[n][1] if n in merged else row.cell(n) for n in columns]
            )
        merged |= {
            n: (ends[number, n + 1], cell)
            for n, cell in enumerate(row.cells)
            if (number, n + 1) in ends
        }
        yield row


def _rows(sheet: Any, limit: SizeLimit) -> Iterator[tuple[int, Row]]:
    """Yield the numbered rows. A shared string counts against the limit each time it is used."""

    def counted(cell: Any) -> str:
        limit.take(1 + len(text := _display_text(cell)))
        if "\0" in text:
            place = f"{limit.name}, cell {cell.coordinate}"
            raise UsageError(f"{place}: an escape there is a NUL. Remove it.")
        return text

    # Some programs state a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    for number, cells in enumerate(islice(sheet.iter_rows(), MAX_SHEET_ROWS), start=1):
        if cells:
            yield number, Row(f"row {number}", list(map(counted, cells[: MAX_COLUMNS + 1])), number)
        else:
            limit.take(_EMPTY_ROW_BYTES)


def _display_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            text = unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return tidied(unix_newlines(text), text)
        case bool():
            return TypedCell(str(value).upper(), str(value).lower())
        case int() | float():
            number = Decimal(f"{value:.15g}" if isinstance(value, float) else value)
            text = _format_number(number, cell.number_format)
            return TypedCell(text, repr(value), cell.number_format or "General")
        case date() | time() | timedelta():
            day = value.date() if isinstance(value, datetime) and value.time() == time() else None
            form = cell.number_format if is_date_format(cell.number_format) else "yyyy-mm-dd h:mm"
            serial = to_excel(value)  # type: ignore[no-untyped-call]
            return TypedCell(str(day or value), repr(serial), form)
    return str(value)


def _format_number(number: Decimal, form: str) -> str:
    """Apply a number format's zeros, because a sheet stores 007 and 1.10 as 7 and 1.1."""
    shape = _NUMBER_FORMAT.fullmatch(_DECORATION.sub("", form or "").partition(";")[0])
    digits, decimals, percent = shape.groups("") if shape else ("", "", "")
    whole, _, fraction = f"{number * 100 if percent else number:f}".lstrip("-").partition(".")
    fraction = fraction.rstrip("0").ljust(len(decimals), "0")
    whole = f"{int(whole):,}" if "," in digits else whole.zfill(digits.count("0"))
    sign = "-" if number < 0 else ""
    return f"{sign}{whole}.{fraction}{percent}" if fraction else f"{sign}{whole}{percent}"
