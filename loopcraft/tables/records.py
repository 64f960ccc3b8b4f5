"""Read JSON and JSON Lines. Numbers keep the digits that they were written with."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from loopcraft.base.textfile import unix_newlines
from loopcraft.errors import UsageError
from loopcraft.tables.cells import ABSENT, EMPTY, TypedCell, tidied
from loopcraft.tables.table import (
    MAX_COLUMNS,
    MAX_ROWS,
    Row,
    Table,
    build_table,
    caseless,
    find_invalid_character,
    from_grid,
    normalise_header,
    skip_blank_rows,
    too_many_columns,
)

# What may stand between two values: white space, commas and comment lines.
_GAP = re.compile(r"(?:[\s,\ufeff]|(?:#|//).*)*+")


@dataclass(frozen=True, slots=True)
class _Number:
    written: str


@dataclass(frozen=True, slots=True)
class _Object:
    """A JSON object as a list of pairs, because a dict would hide a repeated key."""

    pairs: list[tuple[str, Any]]


_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object,
    parse_float=_Number,
    parse_int=_Number,
    # pandas writes an empty cell as NaN.
    parse_constant=lambda name: None if name == "NaN" else _Number(name),
    strict=False,
)


def is_json(text: str, name: str) -> bool:
    """Tell JSON from CSV, which may also start with a bracket, as in the title “[Draft]”."""
    is_named_so = name.rstrip("”").lower().endswith((".json", ".jsonl", ".ndjson"))
    start = r"[\[{]" if is_named_so else r'\[\s*[\[{\]]|\{\s*["}]'
    return bool(re.match(rf"(?:\s|(?:#|//).*)*+(?:{start})", text))


def read(text: str, name: str, wanted: set[str]) -> Table:
    try:
        items = list(islice(_values(text, name), MAX_ROWS + 2))
        if len(items) == 1 and (listed := _find_rows(items[0][1], wanted)) is not None:
            items = [(f"row {n}", item) for n, item in enumerate(listed[: MAX_ROWS + 2], start=1)]
        if all(isinstance(item, list) for _, item in items):
            grid = (
                Row(at, [_cell_text(value, name, at) for value in row], number)
                for number, (at, row) in enumerate(items, start=1)
            )
            return from_grid(grid, name, wanted)
        return _from_objects(items, name)
    except RecursionError:
        raise UsageError(f"{name} is nested too deeply to be a table.") from None


def _values(text: str, name: str) -> Iterator[tuple[str, Any]]:
    counted, line, end = 0, 1, 0
    while (start := _GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        counted, line = start, line + text.count("\n", counted, start)
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A line of JSON Lines that is cut short is noticed only on the next.
            at = line if text[start] == "{" and end else error.lineno
            raise UsageError(
                f"{name}, line {at}: this is not JSON ({error.msg}). Look for a comma, a quote or "
                "a bracket that is missing or extra."
            ) from None
        yield f"line {line}", value


def _find_rows(value: Any, wanted: set[str]) -> list[Any] | None:
    """Return the list of rows, which may be wrapped in an object, as in {"examples": [...]}."""
    if isinstance(value, _Object) and (columns := _find_columns(value)):
        return [[key for key, _ in value.pairs], *map(list, zip(*columns, strict=True))]
    if not isinstance(value, _Object):
        return value if isinstance(value, list) else None
    if not wanted.isdisjoint(normalise_header(key) for key, _ in value.pairs):
        return None
    match dict(value.pairs).get("results"):
        # promptfoo's output has its rows one level down.
        case _Object(pairs) if isinstance(results := dict(pairs).get("results"), list):
            return results
    lists = [(key, item) for key, item in value.pairs if isinstance(item, list)]
    if len(lists) > 1:
        # promptfoo keeps its rows beside its prompts and providers.
        lists = [(key, item) for key, item in lists if key == "tests"]
    if len(lists) != 1:
        return None
    [(key, rows)] = lists
    # One nested row of promptfoo's has a list too.
    return None if key == "assert" and "vars" in dict(value.pairs) else rows


def _find_columns(value: _Object) -> list[list[Any]] | None:
    """Return the columns of a pandas-style export: lists, or objects keyed by row number."""
    parts = [item for _, item in value.pairs]
    if len(parts) < 2 or not all(isinstance(item, list | _Object) for item in parts):
        return None
    columns = [item.pairs if isinstance(item, _Object) else list(enumerate(item)) for item in parts]
    keys = {tuple(str(key) for key, _ in column) for column in columns}
    is_a_frame = len(keys) == 1 and all(map(str.isdecimal, keys.pop()))
    return [[cell for _, cell in column] for column in columns] if is_a_frame else None


def _from_objects(items: list[tuple[str, Any]], name: str) -> Table:
    headers: list[str] = []
    columns: dict[str, int] = {}
    objects, lookalikes = [], _find_lookalikes(items)
    for number, (place, item) in enumerate(items, start=1):
        if not isinstance(item, _Object):
            raise UsageError(f'{name}, {place}: a row must be an object, as in {{"output": "…"}}.')
        cells: dict[int, str] = {}
        for key, value in item.pairs:
            header = normalise_header(key)
            identity = caseless(key) if header in lookalikes else header
            column = columns.setdefault(identity, len(columns))
            if column == len(headers):
                headers.append(tidied(_cell_text(key, name, place).strip(), key))
            if column >= MAX_COLUMNS:
                raise too_many_columns(name)
            if column in cells:
                raise UsageError(f"{name}, {place}: “{headers[column][:60]}” is given twice.")
            cells[column] = _cell_text(value, name, place)
        objects.append((place, cells, number))
    rows = (
        Row(place, [cells.get(n, ABSENT) for n in range(len(headers))], number)
        for place, cells, number in objects
    )
    return build_table(name, headers, skip_blank_rows(rows))


def _find_lookalikes(items: list[tuple[str, Any]]) -> set[str]:
    """Return the headers that stand for two keys of one object, such as `id` and `_id`."""
    shapes = {tuple(key for key, _ in o.pairs) for _, o in items if isinstance(o, _Object)}
    counts = (Counter(map(normalise_header, set(map(caseless, keys)))) for keys in shapes)
    return {header for count in counts for header in count if count[header] > 1}


def read_members(cell: str) -> list[tuple[str, str]] | None:
    """Return the keys and values, as text, of the JSON object in a cell, or None if it has none."""
    if not cell.lstrip().startswith("{"):
        return None
    try:
        pairs = _DECODER.decode(cell).pairs
        return [(key, _as_text(value)) for key, value in pairs]
    except (ValueError, RecursionError):
        return None


def _cell_text(value: Any, name: str, place: str) -> str:
    text = _as_text(value)
    if invalid := find_invalid_character(text):
        raise UsageError(f"{name}, {place}: an escape there is {invalid[1]}. Remove it.")
    return text


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return tidied(unix_newlines(value), value)
    return EMPTY if value is None else TypedCell(literal := _as_json(value), literal)


def _as_json(value: Any) -> str:
    match value:
        case _Number():
            return value.written
        case _Object():
            return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v)}" for k, v in value.pairs) + "}"
        case list():
            return f"[{', '.join(map(_as_json, value))}]"
    return json.dumps(value, ensure_ascii=False)
