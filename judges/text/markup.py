"""Find the inline Markdown syntax that a reader of the rendered text does not see.

Markdown parsers give no source positions for inline syntax, so this module scans for it, in one
pass. It differs from CommonMark in leaving arithmetic such as 2*3*4 alone.
"""

import html.entities
from collections.abc import Iterator
from typing import NamedTuple

import regex

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

_SYNTAX = regex.compile(
    r"""(?=[\\`~*_!\[\]&<\n]) (?:
        (?P<fence> (?<=^[ \t]{0,12}) (?: `{3,}+ (?=[^`\n]*+$) | ~{3,}+ ) )
      | (?P<escape> \\ [!-/:-@\[-`{-~] )
      | (?P<code> `++ )
      | (?P<emphasis> \*++ | _++ )
      | (?P<label> !?\[ )
      | (?P<target> \] (?:
            \( (?: <[^<>\n]*+> | (?: [^\s()]++ | \( [^\s()]*+ \) )*+ )
               (?: [ ]++ (?: "[^"\n]*+" | '[^'\n]*+' ) )? \)
          | \[ (?!\d++\]) [\w -]*+ \] )? )
      | (?P<entity> & \#? \w{1,31}+ ; )
      | (?P<tag> </? (?:b|i|u|em|strong|mark) > )
      | (?P<paragraph> \n [ \t\r]*+ (?=\n) ) )""",
    regex.VERBOSE | regex.MULTILINE,
)
_BACKTICKS_OR_PARAGRAPH = regex.compile(r"`++|\n[ \t\r]*+(?=\n)")
_CLOSING_FENCE = regex.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t\r]*+$", regex.MULTILINE)
# Korean attaches particles to a word, so emphasis inside a word is normal there too.
_WORD_CHARACTER = regex.compile(rf"(?V1)[\w--[_\p{{Hangul}}{UNSPACED_SCRIPTS}]]")


class Edit(NamedTuple):
    """A replacement for `text[start:end]`."""

    start: int
    end: int
    replacement: str = ""


def find_markup(text: str) -> list[Edit]:
    """Return the edits, in order, that remove emphasis, link targets, backticks and escapes.

    The contents of code spans and code blocks are left as they are.
    """
    return sorted(_scan(text))


def _scan(text: str) -> Iterator[Edit]:
    code_ends = _pair_backticks(text) if "`" in text else {}
    labels: list[Edit] = []
    openers: dict[str, list[Edit]] = {"*": [], "_": []}
    position = 0
    while match := _SYNTAX.search(text, position):
        start, position = match.span()
        kind, syntax = match.lastgroup, match[0]
        if kind == "emphasis":
            yield from _pair_emphasis(text, start, position, openers[syntax[0]])
        elif kind == "label":
            labels.append(Edit(start, position))
        elif kind == "target":
            label = labels.pop() if labels else None
            if label and len(syntax) > 1 and not _is_subscript(text, label.start):
                yield from (label, Edit(start, position))
            else:
                position = start + 1
        elif kind == "code" and (end := code_ends.get(start)):
            yield from (Edit(start, position), Edit(end - len(syntax), end))
            position = end
        elif kind == "escape":
            yield Edit(start, start + 1)
        elif kind == "entity":
            if syntax[1] == "#" or syntax[1:] in html.entities.html5:
                yield Edit(start, position, html.unescape(syntax))
        elif kind == "tag":
            yield Edit(start, position)
        elif kind in ("fence", "paragraph"):
            labels, openers = [], {"*": [], "_": []}
            if kind == "fence":
                fences = _CLOSING_FENCE.finditer(text, position)
                position = next((f.end() for f in fences if f[1].startswith(syntax)), len(text))


def _is_subscript(text: str, bracket: int) -> bool:
    """Return whether the bracket follows a name, as in `rows[i][j]` or `handlers[name](x)`."""
    return text[bracket] == "[" and bracket > 0 and bool(_WORD_CHARACTER.match(text[bracket - 1]))


def _pair_backticks(text: str) -> dict[int, int]:
    """Map the start of each run of backticks to the end of the next equal run in its paragraph."""
    ends: dict[int, int] = {}
    latest: dict[str, int] = {}
    for match in _BACKTICKS_OR_PARAGRAPH.finditer(text):
        if match[0][0] != "`":
            latest = {}
            continue
        if match[0] in latest:
            ends[latest[match[0]]] = match.end()
        latest[match[0]] = match.start()
    return ends


def _pair_emphasis(text: str, start: int, end: int, openers: list[Edit]) -> Iterator[Edit]:
    """Close open emphasis with this run of `*` or `_`, or else add the run to `openers`."""
    before, after = text[start - 1] if start else " ", text[end : end + 1] or " "
    follows_word, precedes_word = _WORD_CHARACTER.match(before), _WORD_CHARACTER.match(after)
    if text[start] == "_":
        can_open, can_close = not before.isalnum(), not after.isalnum()
    else:
        is_bold_in_word = end - start > 1 and before.isalpha() and after.isalpha()
        can_open = is_bold_in_word or not (follows_word or before in ")]")
        same_length = bool(openers) and openers[-1].end - openers[-1].start == end - start
        can_close = not precedes_word or (
            not (follows_word and after.isdigit()) and bool(follows_word or same_length)
        )
    while can_close and not before.isspace() and openers and start < end:
        opener = openers.pop()
        length = min(opener.end - opener.start, end - start)
        yield from (Edit(opener.end - length, opener.end), Edit(start, start + length))
        start += length
        if opener.end - length > opener.start:
            openers.append(Edit(opener.start, opener.end - length))
    if can_open and not after.isspace() and start < end:
        openers.append(Edit(start, end))
