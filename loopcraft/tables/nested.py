"""Flatten the objects in other tools' exports into columns, such as `inputs.question`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from loopcraft.tables.records import read_members
from loopcraft.tables.table import INVALID_CHARACTER, MAX_COLUMNS, Row, Table, normalise_header

_MAX_DEPTH = 3
# The keys under which Langfuse, LangSmith, OpenAI and promptfoo keep a row's inputs.
_INPUT_KEYS = {"input", "inputs", "item", "vars"}
# Their names for our columns, best first.
_SYNONYMS = {
    "expected": (
        *("expectedoutput", "expected output", "reference outputs", "outputs"),
        *("ideal", "ground truth", "assert"),
    ),
    "output": ("output text", "outputs"),
}


def flatten(table: Table, wanted: set[str], *, always: bool = False) -> Table:
    """Add a column for each value in the table's objects, after its own columns.

    Unless `always` is set, a table that has a wanted column and would gain no other is left alone.
    """
    missing = wanted.difference(map(normalise_header, table.headers))
    width = len(table.headers)
    nested = [
        column
        for column, header in enumerate(table.headers)
        if normalise_header(header) not in wanted and _starts_with_an_object(table, column)
    ]
    if not (missing and nested):
        return table
    paths: dict[tuple[str, ...], int] = {}
    rows, first_damaged = [], ""
    for row in table.rows:
        cells = {}
        for column in nested:
            for path, text in _leaves((table.headers[column],), row.cell(column), wanted):
                if path in paths or width + len(paths) < MAX_COLUMNS:
                    value, replaced = INVALID_CHARACTER.subn("\ufffd", text)
                    cells[paths.setdefault(path, len(paths))] = value
                    first_damaged = first_damaged or (row.place if replaced else "")
        added = (cells.get(n, "") for n in range(max(cells, default=-1) + 1))
        rows.append(Row(row.place, [*map(row.cell, range(width)), *added], row.number))
    headers = [*table.headers, *(INVALID_CHARACTER.sub("\ufffd", ".".join(path)) for path in paths)]
    flat = replace(table, headers=headers, rows=rows, nested_paths=list(paths))
    if first_damaged:
        note = f"A NUL or half of a character is read as “\ufffd”, first in {first_damaged}."
        flat = flat.with_note(note)
    gains_one = any(flat.columns(header) or nested_columns(flat, header) for header in missing)
    return flat if always or missing == wanted or gains_one else table


def _starts_with_an_object(table: Table, column: int) -> bool:
    cells = (row.cell(column) for row in table.rows)
    return _members(next(filter(str.strip, cells), "")) is not None


def _members(text: str) -> list[tuple[str, str]] | None:
    """Return an object's keys and values, or for a chat, each role and its last message."""
    if not text.startswith("["):
        return read_members(text)
    with suppress(ValueError, RecursionError, TypeError, KeyError, AttributeError):
        last = {turn["role"]: turn.get("content") for turn in json.loads(text)}
        return [(str(role), _message_text(content)) for role, content in last.items()] or None
    return None


def _message_text(content: str | list[dict[str, str]] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part)


def _leaves(
    path: tuple[str, ...], text: str, wanted: set[str]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the path and text of each value in an object. A wanted value is kept whole."""
    for key, value in _members(text) or ():
        inner = (*path, key)
        can_open = len(path) < _MAX_DEPTH and value.startswith(("{", "["))
        if can_open and normalise_header(key) not in wanted and _members(value):
            yield from _leaves(inner, value, wanted)
        else:
            yield inner, value


def nested_columns(table: Table, header: str) -> list[int]:
    """Return the columns that stand for `header` in another tool's export."""
    own = table.headers[: len(table.headers) - len(table.nested_paths)]
    paths = [
        list(map(normalise_header, path)) for path in (*([h] for h in own), *table.nested_paths)
    ]
    name = normalise_header(header)
    for key in (name, *_SYNONYMS.get(name, ())):
        found = [n for n, path in enumerate(paths) if path[-1] == key and _may_supply(path, name)]
        if found := [n for n in found if _INPUT_KEYS.intersection(paths[n][:-1])] or found:
            # promptfoo's results repeat `vars` inside `testCase`.
            depth = min(len(paths[column]) for column in found)
            return [_unwrap(table, paths, n) for n in found if len(paths[n]) == depth]
    return []


def _may_supply(path: Sequence[str], name: str) -> bool:
    """Keep a part of the expected answer from becoming an input, which the generator would see."""
    return name in (*_SYNONYMS, "label") or path[0] not in _SYNONYMS["expected"]


def _unwrap(table: Table, paths: Sequence[list[str]], column: int) -> int:
    """Return the column of an object's only value, if every row has it. Else return `column`."""
    parent = paths[column]
    inner = [n for n, path in enumerate(paths) if n != column and path[: len(parent)] == parent]
    is_wrapper = len(inner) == 1 and all(
        row.cell(inner[0]) or row.cell(column)[:1] in ("", "{") for row in table.rows
    )
    return inner[0] if is_wrapper else column
