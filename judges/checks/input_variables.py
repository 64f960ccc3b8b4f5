"""Fill a run's inputs into a check's text options.

`{{ name }}` is replaced only if `name` is an input, and a value is never expanded again.
"""

import re
from collections.abc import Iterator
from typing import Any

import regex
from pydantic import ValidationError

from judges.checks.base import Check, CheckError, Finding, Inputs, quoted, shortened
from judges.checks.command import Command
from judges.checks.counts import Regex
from judges.checks.json_data import JsonPath
from judges.checks.phrases import PhraseCheck

_VARIABLE = re.compile(r"\{\{\s*([\w.-]{1,200})\s*\}\}")
_COMMON_FIELDS = frozenset(Check.model_fields)
_REGEX_OPTIONS = ("pattern", "regex")
_QUANTIFIER = re.compile(r"[?*+]|\{[\d,]")
_JSON_PATH_SPECIAL = re.compile(r"""["'\\\x00-\x1f]""")
# Compiling a regex is slow, and has no timeout.
_MAX_REGEX_VALUE_LENGTH = 10_000


class _Unfilled(Check):
    """Replaces a check that its inputs left with nothing to look for, or made invalid."""

    description: str
    problem: str
    is_met: bool = False

    def describe(self) -> str:
        return self.description

    def examine(self, draft: str, inputs: Inputs) -> Finding:
        if self.is_met:
            return Finding(True, f"Nothing to look for, because {self.problem}")
        raise CheckError(self.problem)


def text_options(check: Check) -> Iterator[tuple[str, str]]:
    """Yield the key and text of each option, or item of a list, that may contain an input.

    A command's tests are filled in when it runs, so they are not among these.
    """
    if isinstance(check, Command):
        return
    for name, field in type(check).model_fields.items():
        if name in _COMMON_FIELDS:
            continue
        key, value = field.alias or name, getattr(check, name)
        items = value if isinstance(value, tuple | list) else [value]
        yield from ((key, item) for item in items if isinstance(item, str))


def variables_in(check: Check) -> list[str]:
    """Return the names that the check has in double braces, whether or not they are inputs."""
    names = (name for _, text in text_options(check) for name in _VARIABLE.findall(text))
    return list(dict.fromkeys(names))


def fill_inputs(check: Check, inputs: Inputs) -> Check:
    """Return the check with the inputs filled in, without the whitespace around them.

    An item of a list that becomes empty is left out. If the check is no longer valid, the returned
    check raises CheckError when it runs.
    """
    values = {name: inputs[name].strip() for name in variables_in(check) if name in inputs}
    if not values:
        return check
    data = check.model_dump()
    empty = [name for name, value in values.items() if not value]
    try:
        for key in dict(text_options(check)):
            data[key] = _fill_option(check, key, data[key], values)
        return type(check).model_validate(data)
    except CheckError as error:
        problem = str(error)
    except ValidationError as error:
        first = error.errors()[0]
        detail = first.get("ctx", {}).get("message", first["msg"]).rstrip(".")
        problem = f"its options are invalid with the input {quoted(values)} filled in ({detail})"
        if empty:
            problem = f"the input {quoted(empty, ' and ')} is empty"
    return _Unfilled(
        **{key: data[key] for key in _COMMON_FIELDS},
        description=check.describe(),
        problem=problem,
        is_met=isinstance(check, PhraseCheck) and not data["text"],
    )


def _fill_option(check: Check, key: str, option: Any, values: Inputs) -> Any:
    def fill(text: str) -> str:
        return _VARIABLE.sub(
            lambda m: _escape(check, key, values[m[1]], m) if m[1] in values else m[0], text
        )

    if isinstance(option, str):
        return fill(option)
    filled = [fill(item) if isinstance(item, str) else item for item in option]
    return [new for old, new in zip(option, filled, strict=True) if new == old or new.strip()]


def _escape(check: Check, key: str, value: str, variable: re.Match[str]) -> str:
    """Return the value in the form that the option's own syntax reads as plain text."""
    if isinstance(check, JsonPath) and key == "path":
        return _JSON_PATH_SPECIAL.sub(lambda special: f"\\u{ord(special[0]):04x}", value)
    if isinstance(check, Regex) and key == "means":
        return shortened(value)
    if key not in _REGEX_OPTIONS:
        return value
    if len(value) > _MAX_REGEX_VALUE_LENGTH:
        raise CheckError(
            f"the input “{variable[1]}” has {len(value):,} characters, "
            f"and a pattern takes at most {_MAX_REGEX_VALUE_LENGTH:,}"
        )
    if not value and isinstance(check, Regex) and check.max == 0:
        # An empty pattern matches everywhere, but an empty input forbids nothing.
        return "(?!)"
    is_repeated = _QUANTIFIER.match(variable.string, variable.end())
    return f"(?:{regex.escape(value)})" if is_repeated else regex.escape(value)
