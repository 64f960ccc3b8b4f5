"""Parse a condition into a tree, or report the column of its error."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple, NoReturn

from judges.fields import suggest
from loopcraft.spec import limits
from loopcraft.spec.conditions import tree
from loopcraft.spec.conditions.tree import Comparison, Condition, Joined, Not, Variable, Word
from loopcraft.spec.fields import parse_field

_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"]|"")*"|'(?:[^']|'')*')|(?P<word>[\w.+-]+)"""
    r"|(?P<sign>[=!<>]=|[<>()])|(?P<other>\S)"
)
_VARIABLES = (*tree.NUMBERS, *tree.ROUTES)
_KEYWORDS = ("and", "or", "not")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_EXAMPLE = "Write one such as: failed and judge.score < 0.5"
_REPLACEMENTS = {"=": "==", "&": "and", "|": "or", "!": "not", "≥": ">=", "≤": "<=", "≠": "!="}
_EXCERPT_LEAD, _EXCERPT_LENGTH = 40, 72


class InvalidCondition(Exception):
    def __init__(self, code: str, message: str, hint: str, column: int) -> None:
        self.code, self.message, self.hint, self.column = code, message, hint, column


class _Token(NamedTuple):
    kind: str
    text: str
    column: int


@lru_cache(maxsize=2 * limits.MAX_EDGES)
def parse_condition(when: str) -> Condition:
    """Return the condition's tree, or raise InvalidCondition."""
    if len(when) > limits.MAX_CONDITION_CHARACTERS:
        message = f"A condition has at most {limits.MAX_CONDITION_CHARACTERS:,} characters."
        raise InvalidCondition("TOO_LARGE", message, "Split it.", limits.MAX_CONDITION_CHARACTERS)
    return _Parser(when).parse()


def try_parse_condition(when: str) -> Condition | None:
    """Return the condition's tree, or None if it is invalid."""
    try:
        return parse_condition(when)
    except InvalidCondition:
        return None


def format_excerpt(when: str, column: int) -> str:
    """Return two lines: the condition around `column`, and a caret under that column."""
    start = max(column - _EXCERPT_LEAD, 0)
    line = "".join(c if c.isprintable() else " " for c in when[start : start + _EXCERPT_LENGTH])
    width = sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in line[: column - start]
    )
    before = "…" if start > 0 else ""
    after = "…" if start + _EXCERPT_LENGTH < len(when) else ""
    return f"{before}{line}{after}\n{' ' * (len(before) + width)}^"


def format_value(value: Variable | str | Decimal) -> str:
    """Format a value as the right side of a comparison, quoting it if necessary."""
    if not isinstance(value, str):
        return value.name if isinstance(value, Variable) else format(value, "f")
    is_bare = re.fullmatch(r"[^\W\d][\w-]*", value) and value not in (*_KEYWORDS, *_VARIABLES)
    return value if is_bare else '"{}"'.format(value.replace('"', '""'))


def replace_tokens(when: str, replacements: Mapping[int, str]) -> str:
    """Replace the tokens that start at these columns, and leave the rest as it was typed."""
    return _TOKEN.sub(lambda token: replacements.get(token.start(), token[0]), when)


def _raise_error(
    token: _Token, message: str, hint: str, code: str = "INVALID_CONDITION"
) -> NoReturn:
    raise InvalidCondition(code, message, hint, token.column)


def _tokenise(when: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(when):
        token = _Token(str(match.lastgroup), match[0], match.start())
        if token.text in ("'", '"'):
            _raise_error(token, "This quotation mark is never closed.", "Close it.")
        if token.kind == "other":
            hint = "Put text in straight quotation marks, and write decimals with a point."
            if replacement := _REPLACEMENTS.get(token.text):
                hint = f"Write “{replacement}”."
            _raise_error(token, f"“{token.text}” is not allowed in a condition.", hint)
        yield token
    yield _Token("end", "", len(when.rstrip()))


class _Parser:
    def __init__(self, when: str) -> None:
        self.tokens = list(_tokenise(when))[::-1]
        self.depth = 0

    def parse(self) -> Condition:
        condition = self._parse_or()
        if (token := self.tokens.pop()).kind != "end":
            hint = "Remove it." if token.text == ")" else "Join two parts with “and” or “or”."
            _raise_error(token, f"“{token.text}” was not expected here.", hint)
        return condition

    def _accept(self, text: str) -> bool:
        return self.tokens[-1].text == text and bool(self.tokens.pop())

    def _parse_joined(self, joiner: str, part: Callable[[], Condition]) -> Condition:
        parts = [part()]
        while self._accept(joiner):
            parts.append(part())
        return Joined(joiner, tuple(parts)) if len(parts) > 1 else parts[0]

    def _parse_or(self) -> Condition:
        return self._parse_joined("or", lambda: self._parse_joined("and", self._parse_unary))

    def _parse_unary(self) -> Condition:
        first = self.tokens[-1]
        if first.text not in ("not", "("):
            return self._parse_term()
        self.depth += 1
        if self.depth > limits.MAX_DEPTH:
            _raise_error(first, "The condition is nested too deeply.", "Flatten it.", "TOO_LARGE")
        part = Not(self._parse_unary()) if self.tokens.pop().text == "not" else self._parse_or()
        if first.text == "(" and not self._accept(")"):
            _raise_error(first, "This bracket is never closed.", "Add “)”.")
        self.depth -= 1
        return part

    def _parse_operand(self, expected: str) -> _Token:
        token = self.tokens.pop()
        if token.kind not in ("word", "text") or token.text in _KEYWORDS:
            _raise_error(token, f"{expected} is missing here.", _EXAMPLE)
        return token

    def _parse_term(self) -> Condition:
        left = self._parse_operand("A condition")
        if self.tokens[-1].text not in tree.OPERATORS:
            return _parse_word(left)
        sign = self.tokens.pop()
        right = self._parse_operand("A value")
        if _is_variable(left):
            return _build_comparison(left, sign, right)
        if not _is_variable(right):
            _raise_unknown_variable(left)
        return _build_comparison(
            right, sign._replace(text=_MIRRORED.get(sign.text, sign.text)), left
        )


def _parse_word(token: _Token) -> Word:
    # Accept “True” in any case, since that is a common spelling in YAML.
    word = tree.ALWAYS if token.text.lower() == tree.ALWAYS else token.text
    if word in tree.WORDS:
        return Word(word, token.column)
    if _is_variable(token):
        _raise_error(token, f"“{word}” must be compared with something.", _EXAMPLE)
    message = f"There is no condition “{word}”."
    _raise_error(token, message, suggest(word, tree.WORDS), "UNKNOWN_CONDITION")


def _is_variable(token: _Token) -> bool:
    if token.text.startswith("judge.") and token.text not in _VARIABLES:
        _raise_unknown_variable(token)
    is_a_field = parse_field(token.text) is not None
    return is_a_field or token.text in _VARIABLES or token.text.startswith(tree.INPUTS)


def _raise_unknown_variable(token: _Token) -> NoReturn:
    hint = suggest(token.text, _VARIABLES)
    if token.text.startswith("nodes."):
        hint = "A condition reads one field of a node's JSON, as in nodes.extract.output.total."
    elif token.kind == "word" and "." not in token.text:
        hint += f" An input is written inputs.{token.text}."
    _raise_error(token, f"There is no variable “{token.text}”.", hint, "UNKNOWN_VARIABLE")


def _build_comparison(left: _Token, sign: _Token, right: _Token) -> Comparison:
    is_a_route = left.text in tree.ROUTES
    value: Variable | str | Decimal = right.text
    if right.kind == "text":
        value = right.text[1:-1].replace(right.text[0] * 2, right.text[0])
    elif _is_variable(right) and ("." in right.text or not is_a_route):
        value = Variable(right.text, right.column)
    elif not is_a_route and (number := tree.number_in(right.text)) is not None:
        value = number
    comparison = Comparison(Variable(left.text, left.column), sign.text, value, right.column)
    if comparison.is_numeric and any(v.name in tree.ROUTES for v in comparison.variables):
        _raise_error(
            sign, "A route is a name, not a number.", "Compare it with a name, by == or !=."
        )
    if comparison.is_numeric and isinstance(value, str):
        _raise_error(
            right, f"“{value}” is not a number.", "Write digits with no quotes, such as 0.8."
        )
    return comparison
