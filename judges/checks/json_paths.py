"""Evaluate JSONPath (RFC 9535), with a timeout on the regexes in its filters."""

import json
from typing import Any

import regex
from jsonpath import JSONPathEnvironment, JSONPathError
from jsonpath.function_extensions import ExpressionType, FilterFunction

from judges.text.regexes import first_match

# The library evaluates a path with one level of recursion for each segment.
MAX_SEGMENTS = 200


class _RegexFilter(FilterFunction):
    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, template: str) -> None:
        self.template = template

    def __call__(self, value: object, pattern: object) -> bool:
        if not (isinstance(value, str) and isinstance(pattern, str)):
            return False
        try:
            return bool(first_match(self.template.format(pattern), value))
        except regex.error:
            # RFC 9535 says that an invalid pattern matches nothing.
            return False


_ENVIRONMENT = JSONPathEnvironment(strict=True)
_ENVIRONMENT.function_extensions |= {
    "search": _RegexFilter("{}"),
    "match": _RegexFilter(r"\A(?:{})\Z"),
}


def _add_root(path: str) -> str:
    """Add the leading “$” if the path omits it."""
    path = path.strip()
    return path if path.startswith("$") else f"${'' if path.startswith(('[', '.')) else '.'}{path}"


def find_path_error(path: str) -> str | None:
    """Return why the path is invalid, or None if it is valid."""
    if path.count(".") + path.count("[") > MAX_SEGMENTS:
        return f"it has over {MAX_SEGMENTS} dots and brackets"
    try:
        _ENVIRONMENT.compile(_add_root(path))
    except JSONPathError as error:
        return str(error.args[0])
    except (RecursionError, ValueError, OverflowError):
        return "it is too large"
    return None


def select_values(path: str, document: Any) -> dict[str, Any]:
    """Return the values that the path selects, keyed by the exact path of each."""
    # The library parses a string argument as JSON, so a string document must be encoded again.
    data = json.dumps(document) if isinstance(document, str) else document
    return {match.path: match.obj for match in _ENVIRONMENT.finditer(_add_root(path), data)}
