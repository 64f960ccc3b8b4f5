"""Parse YAML or JSON text into plain data, recording the line of every value.

Scalars stay strings as typed, so `no` is a word and `1.10` keeps its zero. The schema converts them
where it expects numbers.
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
_LITERAL_TEXT_KEYS = ("text", "pattern", "equals")
_YAML_HINT = "Check the indentation, and put quotes around text that holds “: ” or starts with “{”."


@dataclass
class Source:
    """A loop document that has not been validated."""

    data: Any
    lines: dict[Place, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # For a document translated from another format: what could not be translated, and where each of
    # its parts is in the original file.
    warnings: list[Problem] = field(default_factory=list)
    origins: dict[Place, Place] = field(default_factory=dict)

    def locate(self, problem: Problem) -> Problem:
        """Return the problem with the line number of its place, or of the nearest enclosing one."""
        if self.origins and not problem.line:
            enclosing = (problem.place[:n] for n in range(len(problem.place), 0, -1))
            origin = next((self.origins[p] for p in enclosing if p in self.origins), problem.place)
            problem = replace(problem, place=origin)
        place = problem.place
        while place and place not in self.lines:
            place = place[:-1]
        return replace(problem, line=problem.line or self.lines.get(place))


def read_source(text: str) -> Source:
    """Parse the text, or raise InvalidLoopError if it is neither YAML nor JSON."""
    _check_size(text)
    try:
        root = yaml.compose(_json_as_yaml(text), Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        cause = ", ".join(filter(None, [error.context, error.problem]))
        _raise_problem(
            "SYNTAX_ERROR", f"This is not YAML or JSON: {cause}.", _syntax_hint(text, line), line
        )
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        _raise_problem("SYNTAX_ERROR", "There is a control character here.", "Remove it.", line)
    except ValueError as error:
        _raise_problem("SYNTAX_ERROR", f"This is not YAML or JSON: {error}.", _YAML_HINT)
    except RecursionError:
        _raise_too_deep()
    if root is None:
        _raise_problem(
            "SYNTAX_ERROR", "The file is empty.", "A loop starts with “loopcraft: 1”.", 1
        )
    builder = _Builder()
    builder.source.data = builder.build(root, ())
    return builder.source


def _check_size(text: str) -> None:
    """Reject an oversized file early, using the fast libyaml parser.

    The pure Python parser, which runs afterwards, has better error messages but is slow.
    """
    size, depth = _SizeCounter(), 0
    with suppress(yaml.YAMLError, UnicodeError):
        for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.NodeEvent):
                size.count(depth, 0, event.start_mark.line + 1 if event.start_mark else None)
            depth += isinstance(event, yaml.CollectionStartEvent)


class _SizeCounter:
    values = characters = 0

    def count(self, depth: int, characters: int, line: int | None) -> None:
        self.values += 1
        self.characters += characters
        if depth > limits.MAX_DEPTH:
            _raise_too_deep(line)
        if self.values > limits.MAX_VALUES:
            _raise_too_large(f"{limits.MAX_VALUES:,} values", line)
        if self.characters > limits.MAX_FILE_CHARACTERS:
            _raise_too_large(f"{limits.MAX_FILE_CHARACTERS:,} characters", line)


def _raise_too_large(amount: str, line: int | None) -> NoReturn:
    message = f"The file contains more than {amount}, with aliases expanded."
    _raise_problem("TOO_LARGE", message, "Make the loop smaller.", line)


def _syntax_hint(text: str, line: int | None) -> str:
    """Return a hint for a syntax error, naming a likely cause if one is on an earlier line."""
    is_json = text.lstrip().startswith(("{", "//"))
    for number, content in enumerate(text.split("\n")[:line], start=1):
        if content.startswith("```"):
            return f"Line {number} is a Markdown code fence. Remove it, and the one that closes it."
        if is_json and content.lstrip().startswith("//"):
            return f"Line {number} is a comment, which JSON does not allow. Remove it."
        if match := re.search(r"^ *(\t)|(?:^ *|:)\xa0", content):
            return (
                f"Line {number} has a {'tab' if match[1] else 'no-break space'}; use plain spaces."
            )
    return _YAML_HINT


def _raise_problem(code: str, message: str, hint: str, line: int | None = None) -> NoReturn:
    raise InvalidLoopError([Problem(code, message, hint, line=line)]) from None


def _raise_too_deep(line: int | None = None) -> NoReturn:
    _raise_problem(
        "TOO_LARGE", f"Values are nested more than {limits.MAX_DEPTH} deep.", "Flatten them.", line
    )


def _json_as_yaml(text: str) -> str:
    """Replace the tabs and characters that JSON allows but YAML rejects or reads as line breaks."""
    try:
        json.loads(text)
    except ValueError:
        return text
    special = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
    return special.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\t", " "))


class _Builder:
    def __init__(self) -> None:
        self.source = Source(None, {(): 1})
        self.size = _SizeCounter()

    def build(self, node: yaml.Node, place: Place, typed: bool = False) -> Any:
        self._count(node, len(place))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, typed)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.source.lines[*place, index] = item.start_mark.line + 1
            return [self.build(item, (*place, i), typed) for i, item in enumerate(node.value)]
        return _json_value(node.value) if typed and _is_plain(node) else _scalar_text(node)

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
        """Return each key's line and value, applying `<<` merges and reporting duplicate keys."""
        self._count(node, depth)
        merged: dict[str, tuple[int, yaml.Node]] = {}
        explicit: dict[str, tuple[int, yaml.Node]] = {}
        for key_node, value in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                hint = 'Put quotes around text that starts with a variable: "{{ name }}".'
                _raise_problem("SYNTAX_ERROR", "A key must be text.", hint, line)
            self._count(key_node, depth)
            key = _scalar_text(key_node)
            if key == "<<" and _is_plain(key_node) and isinstance(value, yaml.MappingNode):
                merged = self._members(value, place, depth + 1) | merged
            elif key in explicit:
                message = f"“{key}” is already set on line {explicit[key][0]}."
                problem = Problem("DUPLICATE_KEY", message, "Keep one.", (*place, key), line)
                self.source.problems.append(problem)
            else:
                explicit[key] = (line, value)
        return merged | explicit


def _is_plain(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _is_unset(key: str, value: yaml.Node) -> bool:
    return _is_plain(value) and value.value in (("",) if key in _LITERAL_TEXT_KEYS else _NULLS)


def _scalar_text(node: yaml.Node) -> str:
    # JSON escapes an emoji as a surrogate pair, which the YAML parser does not join.
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _json_value(text: str) -> Any:
    if text in _NULLS:
        return None
    if re.fullmatch(r"true|false|-?(0|[1-9]\d{0,30})(\.\d+)?(e[-+]?\d{1,2})?", text, re.I | re.A):
        return json.loads(text.lower())
    return text
