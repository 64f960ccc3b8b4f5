"""Cells that remember their type, so that a table can be written back as it came."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Self

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,14})?")


class TypedCell(str):
    """The text of a cell that held something other than exactly that text."""

    __slots__ = ("literal", "number_format")
    # The value in JSON, or empty for a key that its object did not have.
    literal: str
    # Set for a number or a date in a sheet. A date's value is its serial number.
    number_format: str

    def __new__(cls, text: str, literal: str = "", number_format: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.literal, cell.number_format = literal, number_format
        return cell


EMPTY, ABSENT = TypedCell("", "null"), TypedCell("")


def tidied(text: str, original: str) -> str:
    """Return a cell that reads as `text`, and is written back as `original`."""
    return original if text == original else TypedCell(text, json.dumps(original))


def written_text(cell: str) -> str:
    """Return a cell's text as its file had it, before it was `tidied`."""
    if isinstance(cell, TypedCell) and cell.literal.startswith('"'):
        return str(json.loads(cell.literal))
    return cell


def number_cell(number: Decimal | float | None) -> TypedCell:
    if number is None:
        return EMPTY
    text = f"{Decimal(str(number)).normalize():f}"
    return TypedCell(text, text)


def cell_for_column(text: str, column: Iterable[str]) -> str:
    """Return the text as a number if it is one and the column holds numbers, or else as text."""
    if _NUMBER.fullmatch(text):
        for cell in column:
            # A date's value is a number too, but its text is not.
            if isinstance(cell, TypedCell) and all(map(_NUMBER.fullmatch, (cell, cell.literal))):
                return TypedCell(text, text, cell.number_format)
    return text


def dump_cells(cells: Iterable[str]) -> str:
    return json.dumps(
        [[c, c.literal, c.number_format] if isinstance(c, TypedCell) else c for c in cells],
        ensure_ascii=False,
    )


def load_cells(stored: str) -> list[str]:
    return [cell if isinstance(cell, str) else TypedCell(*cell) for cell in json.loads(stored)]
