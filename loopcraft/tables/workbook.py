"""XLSX. A cell is the text that the sheet shows, with no digit rounded away."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from io import BytesIO
from itertools import islice
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_STYLE
from openpyxl.xml.functions import fromstring

from loopcraft.errors import UsageError
from loopcraft.tables.archive import Archive, Room
from loopcraft.tables.table import (
    FIRST_ROWS,
    MOST_COLUMNS,
    Row,
    Table,
    from_grid,
    matches,
    not_blank,
    plain,
    unix_newlines,
)

_LAST_ROW = 1_048_576
# What a row counts for that the file leaves out.
_BYTES_OF_A_ROW = 10
# Excel's own limit is 255.
_LONGEST_FORMAT = 500
# A formula with no result stored, as a program writes one. An empty text is marked as a string.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^<>]*t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+\d+):([A-Z]+\d+)"')
# Padding, currency signs and other words around a number.
_DECORATION = re.compile(r'"[^"]*"|\[[^]]*]|[_*\\].|[$€£¥ ]')
_NUMBER_FORMAT = re.compile(r"([#,]*0*)(?:\.(0+)#*)?(%?)")


def read_workbook(content: bytes, name: str, wanted: set[str]) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"), Archive(content) as archive:
            Room(name).take(sum(part.file_size for part in archive.infolist()))
            _check_formats(archive)
            reader = ExcelReader(BytesIO(content), read_only=True, data_only=True, keep_links=False)
            reader.archive = archive
            reader.read()
            return _read(reader.wb, archive, name, wanted)
    except UsageError:
        raise
    # A damaged workbook fails in any of a dozen ways.
    except Exception:
        raise UsageError(f"{name} is damaged, or no workbook. Save it as XLSX or CSV.") from None


def _check_formats(archive: Archive) -> None:
    """A long one takes quadratic time to read, and can pad each of its cells."""
    styles = fromstring(archive.read(ARC_STYLE)).iter() if ARC_STYLE in archive.namelist() else ()
    if any(len(style.get("formatCode", "")) > _LONGEST_FORMAT for style in styles):
        raise ValueError("a number format is too long")


def _read(book: Any, archive: Archive, name: str, wanted: set[str]) -> Table:
    room = Room(name)

    def fit(sheet: Any) -> int:
        first = islice(not_blank(row for _, row in _rows(sheet, room)), FIRST_ROWS)
        return max((matches(row, wanted) for row in first), default=-1)

    fits = {sheet: fit(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    sheet = max(fits, key=fits.__getitem__)
    rivals = [other.title for other in fits if fits[other] == fits[sheet] > 0]
    if len(rivals) > 1:
        raise UsageError(
            f"{name} has two sheets that fit, “{rivals[0]}” and “{rivals[1]}”. Keep one."
        )
    xml = archive.read(sheet._worksheet_path)
    table = from_grid(_unmerged(_rows(sheet, room), xml, room), name, wanted)
    unwanted = {n for n, header in enumerate(table.headers) if plain(header) not in wanted}
    for cell in map(bytes.decode, _UNCALCULATED.findall(xml)):
        if coordinate_to_tuple(cell)[1] - 1 not in unwanted or not fits[sheet]:
            raise UsageError(
                f"{name}, cell {cell}: its formula has no result stored. Open the file in a "
                "spreadsheet, and save it again."
            )
    return table.with_note(f"The sheet “{sheet.title}” was read." * (len(fits) > 1))


def _unmerged(rows: Iterator[tuple[int, Row]], xml: bytes, room: Room) -> Iterator[Row]:
    """A cell that is merged downwards stands in each of its rows that holds anything else."""
    ends = {}
    for first, last in _MERGED.findall(xml):
        ends[coordinate_to_tuple(first.decode())] = coordinate_to_tuple(last.decode())[0]
    held: dict[int, tuple[int, str]] = {}
    for number, row in rows:
        held = {column: own for column, own in held.items() if own[0] >= number}
        if held and row.filled:
            room.take(sum(len(text) for _, text in held.values()))
            columns = range(max(len(row.cells), max(held) + 1))
            row = Row(row.place, [held[n][1] if n in held else row.cell(n) for n in columns])
        held |= {
            n: (ends[number, n + 1], cell)
            for n, cell in enumerate(row.cells)
            if (number, n + 1) in ends
        }
        yield row


def _rows(sheet: Any, room: Room) -> Iterator[tuple[int, Row]]:
    """Each with its number. A text is stored once, and counts for every cell that shows it."""

    def counted(cell: Any) -> str:
        room.take(1 + len(text := _shown(cell)))
        if "\0" in text:
            raise UsageError(f"{room.name}, cell {cell.coordinate}: an escape there is a NUL.")
        return text

    # Some programs state a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    for number, cells in enumerate(islice(sheet.iter_rows(), _LAST_ROW), start=1):
        if cells:
            yield number, Row(f"row {number}", list(map(counted, cells[: MOST_COLUMNS + 1])))
        else:
            room.take(_BYTES_OF_A_ROW)


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return (
                unix_newlines(unescape(value))
                .encode("utf-16", "surrogatepass")
                .decode("utf-16", "replace")
            )
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(
                Decimal(f"{value:.15g}" if isinstance(value, float) else value), cell.number_format
            )
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


def _number(number: Decimal, form: str) -> str:
    """A sheet keeps 007 and 1.10 as 7 and 1.1, with a format that gives the zeros back."""
    shape = _NUMBER_FORMAT.fullmatch(_DECORATION.sub("", form or "").partition(";")[0])
    digits, decimals, percent = shape.groups("") if shape else ("", "", "")
    whole, _, fraction = f"{number * 100 if percent else number:f}".lstrip("-").partition(".")
    fraction = fraction.rstrip("0").ljust(len(decimals), "0")
    whole = f"{int(whole):,}" if "," in digits else whole.zfill(digits.count("0"))
    return f"{'-' * (number < 0)}{whole}{'.' * bool(fraction)}{fraction}{percent}"
