"""Find and parse JSON in a model's reply, leniently.

The parser accepts mistakes that leave the meaning certain: surrounding prose, single or missing
quotes, comments, trailing commas, and raw line breaks or quotes in a string. JSON repair libraries
also close unfinished values and pick one of two values for a key. Both are guesses, so this parser
does neither.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from judges.text.surrogates import replace_surrogates

MAX_DEPTH = 20

# The number of comments is limited, since each quote in a string looks ahead through them all.
_GAP = r"\s*+(?:(?://[^\n]{0,300}+\n|/\*[^*]{0,300}+\*/)\s*+){0,20}+"
_QUOTED_KEY = r"""(?:"((?:[^"\\\n]|\\.){0,200}+)"|'([^'"\n]{0,200}+)')\s*+:"""
_BARE_KEY = r"([A-Za-z_]\w{0,100}+)\s*+:"

_OPENING = re.compile(rf"""\{{\s*+(?:["']|/[/*]|{_BARE_KEY})|\[\s*+\{{""")
_SPACE = re.compile(_GAP)
_LITERAL = re.compile(
    r"(-?\d{1,20}(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null|none)(?![\w.%]|/\d)", re.I | re.A
)
_BARE_WORD = re.compile(r"[A-Za-z][\w-]*+|[\d.]{1,20}+(?:%|/\d{1,3})?")
_KEY = re.compile(f"{_QUOTED_KEY}|{_BARE_KEY}")
_NEXT_KEY = re.compile(r"""(["'])[^"'\n]{0,100}\1\s*:""")
_ESCAPE = re.compile(r"""((?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt])|\\(')""")
# A quote ends a string only if the text after it can validly follow a string.
_AFTER_MEMBER = re.compile(rf"{_GAP}(?:(?:,{_GAP})?\}}|,{_GAP}{_QUOTED_KEY})")
_AFTER_BARE_MEMBER = re.compile(rf"{_AFTER_MEMBER.pattern}|{_GAP},{_GAP}{_BARE_KEY}")
_AFTER_ITEM = re.compile(rf"{_GAP}[,\]]")


class _ParseError(Exception):
    pass


def split_json(text: str) -> Iterator[Any]:
    """Yield the text in order, as parsed JSON objects and lists and the prose between them."""
    prose_start = position = 0
    while opening := _OPENING.search(text, position):
        parser = _Parser(text, opening.start())
        try:
            value = parser.parse_value(_AFTER_ITEM, depth=0)
        except _ParseError:
            # Resuming at the error keeps the search linear. The broken JSON is left as prose.
            position = max(parser.position, opening.start() + 1)
            continue
        yield text[prose_start : opening.start()]
        yield value
        prose_start = position = parser.position
    yield text[prose_start:]


class _Parser:
    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = position

    def parse_value(self, follows: re.Pattern[str], depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise _ParseError
        if self._accept("{"):
            return self._parse_object(depth)
        if self._accept("["):
            return [self.parse_value(_AFTER_ITEM, depth + 1) for _ in self._items_until("]")]
        if self.text.startswith(("'", '"'), self.position):
            return self._parse_string(follows)
        if not _LITERAL.match(self.text, self.position):
            return self._expect(_BARE_WORD)[0]
        try:
            return json.loads(self._expect(_LITERAL)[1].lower().replace("none", "null"))
        except ValueError:
            raise _ParseError from None

    def _parse_object(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for _ in self._items_until("}"):
            double, single, bare = self._expect(_KEY).groups()
            key = _ESCAPE.sub(_unescape, double or single or bare or "").strip().lower()
            value = self.parse_value(_AFTER_BARE_MEMBER if bare else _AFTER_MEMBER, depth + 1)
            if members.setdefault(key, value) != value:
                raise _ParseError
        return members

    def _items_until(self, closer: str) -> Iterator[None]:
        """Yield once for each comma-separated item, until `closer` is consumed."""
        while not self._accept(closer):
            yield
            if not self._accept(",") and not self.text.startswith(closer, self.position):
                raise _ParseError

    def _parse_string(self, follows: re.Pattern[str]) -> str:
        quote, start = self.text[self.position], self.position + 1
        self.position = start
        while self.position < len(self.text):
            character = self.text[self.position]
            if character == quote:
                if follows.match(self.text, self.position + 1):
                    self.position += 1
                    return _ESCAPE.sub(_unescape, self.text[start : self.position - 1])
                if _NEXT_KEY.match(self.text, self.position):
                    # The string has run into the next key, so its intended end is unknown.
                    raise _ParseError
            self.position += 2 if character == "\\" else 1
        raise _ParseError

    def _accept(self, token: str) -> bool:
        """Skip whitespace and comments, then consume `token` and return True if it is next."""
        self._expect(_SPACE)
        found = self.text.startswith(token, self.position)
        self.position += found
        return found

    def _expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = pattern.match(self.text, self.position)
        if match is None:
            raise _ParseError
        self.position = match.end()
        return match


def _unescape(match: re.Match[str]) -> str:
    return replace_surrogates(match[2] or json.loads(f'"{match[1]}"'))
