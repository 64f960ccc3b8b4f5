"""Set values in a loop file, preserving the file's comments and layout."""

import json
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from loopcraft.errors import UsageError
from loopcraft.spec.export import section_to_yaml, to_yaml
from loopcraft.spec.loop import Loop
from loopcraft.spec.parsing import parse
from loopcraft.spec.problems import Place
from loopcraft.spec.validation import validate


def with_values(document: Mapping[str, Any], values: Mapping[Place, Any]) -> dict[str, Any]:
    """Return a copy of the document with each value set at its place."""
    changed = deepcopy(dict(document))
    for (*parents, key), value in values.items():
        owner: Any = changed
        for step in parents:
            owner = owner[step]
        owner[key] = value
    return changed


def write_values(text: str, values: Mapping[Place, Any], source: Path, target: Path) -> None:
    """Write the loop file `source`, whose text is `text`, to `target` with the values set.

    On failure, raise UsageError and leave the target unchanged.
    """
    wanted, edited = validate(parse(text)).document(), text
    for place, value in values.items():
        wanted = with_values(wanted, {place: value})
        loop = Loop.model_validate(wanted)
        edited = next(
            (c for c in _candidate_edits(edited, place, value) if _parses_to(c, loop)), ""
        )
    if not edited and target.resolve() == source.resolve():
        raise UsageError(
            f"{source} cannot be changed in place. Write to a new file, or edit it by hand."
        )
    _write_atomically(target.resolve(), edited or to_yaml(wanted, {}))


def _candidate_edits(text: str, place: Place, value: Any) -> Iterator[str]:
    """Yield the text with the value set, in several YAML styles, most readable first.

    A candidate may not parse back correctly, so the caller must check it.
    """
    *parents, key = place
    try:
        owner: Any = yaml.compose(text, yaml.SafeLoader)
        for step in parents:
            owner = (
                owner.value[step]
                if isinstance(step, int)
                else {k.value: v for k, v in owner.value}[step]
            )
        first_key, last_value = owner.value[0][0], owner.value[-1][1]
        existing = next((pair for pair in owner.value if pair[0].value == key), None)
    except (yaml.YAMLError, LookupError, AttributeError, TypeError):
        return
    newline, indent = "\r\n" if "\r\n" in text else "\n", " " * first_key.start_mark.column
    if existing:
        start, end, separator = existing[0].start_mark.index, _end_of(existing[1], text), ""
    elif owner.flow_style:
        start = end = _end_of(last_value, text)
        separator = ", "
    else:
        rest_of_line = text[_end_of(last_value, text) :].partition(newline)[0]
        start = end = _end_of(last_value, text) + len(rest_of_line)
        separator = newline + indent
    block = (
        textwrap.indent(section_to_yaml({str(key): value}), indent).strip().replace("\n", newline)
    )
    is_json = first_key.style == '"'
    name = json.dumps(key) if is_json else key
    inline = (f"{name}: {json.dumps(value, ensure_ascii=is_ascii)}" for is_ascii in (False, True))
    for entry in (*([] if is_json else [block]), *inline):
        yield text[:start] + separator + entry + text[end:]


def _end_of(node: Any, text: str) -> int:
    """Return where a node's own text ends. Its mark may lie after later comments."""
    while not isinstance(node, yaml.ScalarNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return len(text[: node.end_mark.index].rstrip())


def _parses_to(text: str, loop: Loop) -> bool:
    with suppress(UsageError):
        return validate(parse(text)).document() == loop.document()
    return False


def _write_atomically(path: Path, text: str) -> None:
    temporary = path.with_name(f".{path.name}.new")
    try:
        temporary.write_text(text, encoding="utf-8", newline="")
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
