"""From YAML or JSON text to plain data, with the line of every value.

Scalars stay as typed: `no` is a word and `1.10` keeps its zero. The schema turns them into
numbers where it wants numbers.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import yaml

from loopcraft.spec import limits
from loopcraft.spec.problems import InvalidLoopError, Place, Problem

SCHEMA_KEYS = ("schema", "output_schema")

_NULLS = ("", "~", "null", "Null", "NULL")
_LITERAL_TEXT = ("text", "pattern", "equals")
_YAML_HINT = "Check the indentation, and put quotes around text that holds “: ” or starts with “{”."


@dataclass
class Source:
    """A loop document that has not been validated."""

    data: Any
    lines: dict[Place, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # For one that was translated from another format: what could not be carried over, and where
    # each of its parts stands in the file.
    warnings: list[Problem] = field(default_factory=list)
    origins: dict[Place, Place] = field(default_factory=dict)

    def locate(self, problem: Problem) -> Problem:
        """The problem with the line of its place, or of the nearest thing around it."""
        if self.origins and not problem.line:
            around = (problem.place[:n] for n in range(len(problem.place), 0, -1))
            origin = next((self.origins[p] for p in around if p in self.origins), problem.place)
            problem = replace(problem, place=origin)
        place = problem.place
        while place and place not in self.lines:
            place = place[:-1]
        return replace(problem, line=problem.line or self.lines.get(place))


def read_source(text: str) -> Source:
    """Raises InvalidLoopError for text that is neither YAML nor JSON."""
    _measure(text)
    try:
        root = yaml.compose(_json_as_yaml(text), Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        cause = ", ".join(filter(None, [error.context, error.problem]))
        _refuse("SYNTAX_ERROR", f"This is not YAML or JSON: {cause}.", _hint(text, line), line)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        _refuse("SYNTAX_ERROR", "There is a control character here.", "Remove it.", line)
    except ValueError as error:
        _refuse("SYNTAX_ERROR", f"This is not YAML or JSON: {error}.", _YAML_HINT)
    except RecursionError:
        _too_deep()
    if root is None:
        _refuse("SYNTAX_ERROR", "The file is empty.", "A loop starts with “loopcraft: 1”.", 1)
    builder = _Builder()
    builder.source.data = builder.build(root, ())
    return builder.source


def _measure(text: str) -> None:
    """With libyaml, which is quick. The reader in Python words its errors better, but is slow."""
    size, depth = _Size(), 0
    with suppress(yaml.YAMLError, UnicodeError):
        for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.NodeEvent):
                size.count(depth, 0, event.start_mark.line + 1 if event.start_mark else None)
            depth += isinstance(event, yaml.CollectionStartEvent)


class _Size:
    values = characters = 0

    def count(self, depth: int, characters: int, line: int | None) -> None:
        self.values += 1
        self.characters += characters
        if depth > limits.DEPTH:
            _too_deep(line)
        if self.values > limits.VALUES:
            _too_much(f"{limits.VALUES:,} values", line)
        if self.characters > limits.CHARACTERS:
            _too_much(f"{limits.CHARACTERS:,} characters", line)


def _too_much(amount: str, line: int | None) -> NoReturn:
    message = f"The file holds more than {amount}, with aliases expanded."
    _refuse("TOO_LARGE", message, "Make the loop smaller.", line)


def _hint(text: str, line: int | None) -> str:
    """Names what an editor does not show."""
    for number, written in enumerate(text.split("\n")[:line], start=1):
        if odd := re.search(r"^ *(\t)|(?:^ *|:)\xa0", written):
            return f"Line {number} has a {'tab' if odd[1] else 'no-break space'}; use plain spaces."
    return _YAML_HINT


def _refuse(code: str, message: str, hint: str, line: int | None = None) -> NoReturn:
    raise InvalidLoopError([Problem(code, message, hint, line=line)]) from None


def _too_deep(line: int | None = None) -> NoReturn:
    _refuse("TOO_LARGE", f"Values are nested more than {limits.DEPTH} deep.", "Flatten them.", line)


def _json_as_yaml(text: str) -> str:
    """JSON allows tabs, and some characters in strings, that YAML refuses or reads as breaks."""
    try:
        json.loads(text)
    except ValueError:
        return text
    special = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
    return special.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\t", " "))


class _Builder:
    def __init__(self) -> None:
        self.source = Source(None, {(): 1})
        self.size = _Size()

    def build(self, node: yaml.Node, place: Place, typed: bool = False) -> Any:
        self._count(node, len(place))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, typed)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.source.lines[*place, index] = item.start_mark.line + 1
            return [self.build(item, (*place, i), typed) for i, item in enumerate(node.value)]
        return _json_value(node.value) if typed and _is_plain(node) else _text(node)

    def _count(self, node: yaml.Node, depth: int) -> None:
        characters = len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        self.size.count(depth, characters, node.start_mark.line + 1)

    def _mapping(self, node: yaml.MappingNode, place: Place, typed: bool) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, (line, value) in self._members(node, place, depth=0).items():
            self.source.lines[*place, key] = line
            if not typed and _is_unset(key, value):
                mapping[key] = None
            else:
                # Only in a JSON Schema is 1 a number and true a boolean.
                in_schema = typed or (key in SCHEMA_KEYS and len(place) > 1)
                mapping[key] = self.build(value, (*place, key), in_schema)
        return mapping

    def _members(
        self, node: yaml.MappingNode, place: Place, depth: int
    ) -> dict[str, tuple[int, yaml.Node]]:
        self._count(node, depth)
        merged: dict[str, tuple[int, yaml.Node]] = {}
        own: dict[str, tuple[int, yaml.Node]] = {}
        for key_node, value in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                hint = 'Put quotes around text that starts with a variable: "{{ name }}".'
                _refuse("SYNTAX_ERROR", "A key must be text.", hint, line)
            self._count(key_node, depth)
            key = _text(key_node)
            if key == "<<" and _is_plain(key_node) and isinstance(value, yaml.MappingNode):
                merged = self._members(value, place, depth + 1) | merged
            elif key in own:
                message = f"“{key}” is already set on line {own[key][0]}."
                problem = Problem("DUPLICATE_KEY", message, "Keep one.", (*place, key), line)
                self.source.problems.append(problem)
            else:
                own[key] = (line, value)
        return merged | own


def _is_plain(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _is_unset(key: str, value: yaml.Node) -> bool:
    return _is_plain(value) and value.value in (("",) if key in _LITERAL_TEXT else _NULLS)


def _text(node: yaml.Node) -> str:
    # JSON escapes an emoji as two halves, which YAML leaves apart.
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _json_value(text: str) -> Any:
    if text in _NULLS:
        return None
    if re.fullmatch(r"true|false|-?(0|[1-9]\d{0,30})(\.\d+)?(e[-+]?\d{1,2})?", text, re.I | re.A):
        return json.loads(text.lower())
    return text
