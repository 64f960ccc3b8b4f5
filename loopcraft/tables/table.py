"""The table that every file format is read into, and the search for its header row."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from statistics import median_high
from typing import Self

from judges.text.delimiters import fold_for_model
from loopcraft.errors import UsageError
from loopcraft.tables.cells import tidied

MAX_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 100_000_000
MAX_ROWS = 50_000
MAX_COLUMNS = 200
# The number of rows in a spreadsheet, all of which it may write even if they are blank.
MAX_SHEET_ROWS = 1_048_576
# The header must be among this many first rows, not counting blank ones.
HEADER_SEARCH_ROWS = 30
INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")
_MAX_HEADER_LENGTH = 500


@dataclass(frozen=True, slots=True)
class Row:
    # Where the row is, for error messages: “row 4”.
    place: str
    cells: Sequence[str]
    # Its position in the file from 1, counting blank rows and the header.
    number: int

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Table:
    name: str
    headers: Sequence[str]
    rows: Sequence[Row]
    # Sentences that tell the user what had to be guessed, such as the encoding.
    note: str = ""
    # The keys that lead to each flattened column. These columns follow the file's own.
    nested_paths: Sequence[tuple[str, ...]] = ()
    # The number of the header's row, or 0 if the headers are the keys of objects.
    header_row: int = 0
    # What separates a CSV file's cells. It is a comma for any other format.
    separator: str = ","

    def with_note(self, note: str) -> Self:
        """Return the table with one more sentence in its note."""
        return replace(self, note=f"{self.note} {note}".strip())

    def columns(self, header: str) -> list[int]:
        return [
            n
            for n, item in enumerate(self.headers)
            if normalise_header(item) == normalise_header(header)
        ]


def normalise_header(header: str) -> str:
    """Normalise a header for comparison, so that “ Order_ID” equals “order id”."""
    if len(header) > _MAX_HEADER_LENGTH:
        # Normalizing a run of accents takes quadratic time.
        return header
    folded = unicodedata.normalize("NFKC", fold_for_model(header)).casefold()
    return re.sub(" ?: ?", ":", " ".join(re.sub(r"[_-]", " ", folded).split()))


def caseless(header: str) -> str:
    return header.strip().casefold()


def skip_blank_rows(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if row.filled)


def count_wanted_headers(row: Row, wanted: set[str]) -> int:
    return len(wanted.intersection(map(normalise_header, row.cells)))


def find_header(first: Sequence[Row], wanted: set[str]) -> int:
    """Return the index of the row with the most wanted headers, or else of the first full row."""
    best = max(range(len(first)), key=lambda n: count_wanted_headers(first[n], wanted))
    found, filled = count_wanted_headers(first[best], wanted), first[best].filled
    # A single match could be a value under a header with other names, so it needs more support.
    if found > 1 or found == filled or (found and all(row.filled < filled for row in first[:best])):
        return best
    usual = median_high(row.filled for row in first)
    return next(n for n, row in enumerate(first) if 3 * row.filled > 2 * usual)


def from_grid(grid: Iterable[Row], name: str, wanted: set[str]) -> Table:
    """Build a table from raw rows, dropping blank rows and any title above the header."""
    rows = skip_blank_rows(grid)
    first = list(islice(rows, HEADER_SEARCH_ROWS))
    if not first:
        raise UsageError(f"{name} is empty.")
    at = find_header(first, wanted)
    headers = [tidied(cell.strip(), cell) for cell in first[at].cells]
    table = build_table(name, headers, chain(first[at + 1 :], rows))
    return replace(table, header_row=first[at].number)


def build_table(name: str, headers: Sequence[str], rows: Iterable[Row]) -> Table:
    kept = list(islice(rows, MAX_ROWS + 1))
    if len(kept) > MAX_ROWS:
        raise too_many_rows(name)
    if not kept:
        raise UsageError(f"{name} has a header, but no rows under it.")
    if any(headers[MAX_COLUMNS:]):
        raise too_many_columns(name)
    return Table(name, headers[:MAX_COLUMNS], kept)


def too_many_rows(name: str) -> UsageError:
    return UsageError(f"{name} has more than {MAX_ROWS:,} rows. Split it.")


def too_many_columns(name: str) -> UsageError:
    return UsageError(f"{name} has more than {MAX_COLUMNS} columns. Remove those not needed.")


def find_invalid_character(text: str) -> tuple[int, str] | None:
    """Return the index and a description of the first character that cannot be stored."""
    if found := INVALID_CHARACTER.search(text):
        return found.start(), "a NUL" if found[0] == "\0" else "half of a character"
    return None
