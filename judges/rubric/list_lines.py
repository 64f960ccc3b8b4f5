"""Read the headings and items of a list, as editors and chat apps put it on the clipboard."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto

from judges.rubric.exact_checks import exact_check
from judges.text.list_markers import find_markers

# Markers that only a pasted list has, such as a task's box or a bullet in Word's symbol font.
_PASTED_MARKER = re.compile(
    r"\s*(?P<marker>[-*+–—](?:\s+|$)|-(?=[^\W\d])|(?:o|[a-zA-Z][.)]|[ivx]{2,4}[.)])\t"
    r"|\d{1,3}[.)](?:$|(?=[^\W\d]))|[☒❖👉\uf020-\uf0ff]\ufe0f?|(?=\[[ xX]\]\s|[❌🚫])"
    r"|:(?:white_check_mark|heavy_check_mark|point_right|arrow_right):)"
)
_TASK_BOX = re.compile(r"\s*(?:\[[ xX]\]|[☐☑☒])?\s*")
_HEADING = re.compile(r"(#{1,6}) .*|(\*\*|__)[^*_]+\2:?")
# A rule, a code fence, the tags of a callout in Notion, or who sent a chat message and when.
_NOT_CONTENT = re.compile(
    r"([-*_=])(?: ?\1){2,}|```\w*|</?aside>|[^\[\]]{0,40}\[\d\d?:\d\d(?:\s?[AP]M)?\]"
)
_INVISIBLE = re.compile(r"[\u00ad\u200b\ufeff]|^[\u200e\u200f]+", re.MULTILINE)
_QUOTE_MARKS = re.compile(r"^(?:>(?: |(?=[^\W\d])))+(?!\d+ )")
# Up to three words. If they name a list, a remark in brackets may follow: “SMS rules (draft)”.
_SHORT_TITLE = re.compile(
    r"\w[^\s?]*(?: [^\s?]+){0,2}"
    r"|(?:[^\s?]+ ){0,2}(?:checklist|rubric|criteria|requirements|rules|guidelines) \([^?]*\)",
    re.IGNORECASE,
)
_TABLE_ROW = re.compile(r"\|.*\|\s*")
# A shorter line was ended on purpose, not wrapped.
_MIN_WRAPPED_LENGTH = 45
# Headings are outside every list, so their levels come before that of an unindented item.
PLAIN_HEADING_LEVEL = -1


@dataclass
class Item:
    text: str
    level: int
    # True for a paragraph after a list, which is not under the list's heading.
    stands_alone: bool = False
    children: list["Item"] = field(default_factory=list)

    @property
    def is_heading(self) -> bool:
        return self.level < 0


class _Style(IntEnum):
    """Word processors show depth by these markers, in this order, and copy no indentation."""

    NUMBER = auto()
    DECIMAL = auto()
    LETTER = auto()
    ROMAN = auto()
    BULLET = auto()
    CIRCLE = auto()
    SQUARE = auto()
    NO_MARKER = auto()


_STYLE_PATTERNS = {
    _Style.DECIMAL: r"\d+\.\d.*",
    _Style.NUMBER: r"\W?\d.*",
    _Style.CIRCLE: r"[o◦○]",
    _Style.ROMAN: r"\W?[ivx]+\W",
    _Style.LETTER: r"\W?[a-z]\W",
    _Style.SQUARE: r"[▪■\uf0a7]\ufe0f?",
}


def _style_of(marker: str, earlier: set[str]) -> _Style:
    """Return a marker's style. `earlier` holds the markers before it, since “i” follows “h”."""
    if marker.translate(str.maketrans("ivx", "huw")) in earlier - {marker}:
        return _Style.LETTER
    styles = (style for style, form in _STYLE_PATTERNS.items() if re.fullmatch(form, marker))
    return next(styles, _Style.BULLET)


class _Nesting:
    """Tracks the open items, to find the level of the next one."""

    def __init__(self) -> None:
        self._open: list[tuple[int, _Style]] = []

    def enter(self, indent: int, style: _Style, *, follows_a_gap: bool) -> int:
        # One stray space does not make a sub-item.
        place = indent // 2, style
        starts_a_list = style is _Style.NO_MARKER or (follows_a_gap and style is _Style.BULLET)
        closed_from = (place[0], _Style.NUMBER) if starts_a_list else place
        self._open = [*(other for other in self._open if other < closed_from), place]
        return len(self._open) - 1


def read_items(text: str) -> Iterator[Item]:
    """Yield the headings and items. A wrapped line is appended to the item that it continues."""
    lines = _clean_lines(text)
    marked, markers = _split_markers(lines), set[str]()
    open_item: Item | None = None
    nesting, is_first, follows_a_list = _Nesting(), True, False
    for number, line in enumerate(lines):
        stripped = line.strip()
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if not stripped or _NOT_CONTENT.fullmatch(stripped):
            open_item = None
            continue
        may_be_wrapped = line[0].islower() and len(lines[number - 1]) >= _MIN_WRAPPED_LENGTH
        if number in marked:
            marker, rest = marked[number]
            level = nesting.enter(indent, _style_of(marker, markers), follows_a_gap=not open_item)
            markers.add(marker)
            follows_a_list = True
            yield (open_item := Item(rest, level))
        elif open_item and (indent or may_be_wrapped):
            open_item.text += f" {stripped}"
        elif (heading := _HEADING.fullmatch(stripped)) or (stripped.endswith(":") and not indent):
            level = len(heading[1]) - 8 if heading and heading[1] else PLAIN_HEADING_LEVEL
            open_item, follows_a_list, nesting = None, False, _Nesting()
            yield Item(stripped.lstrip("# "), level)
        elif marked and is_first and _SHORT_TITLE.fullmatch(stripped) and not exact_check(stripped):
            yield Item(stripped, PLAIN_HEADING_LEVEL)
        else:
            level = nesting.enter(indent, _Style.NO_MARKER, follows_a_gap=not open_item)
            yield Item(stripped, level, stands_alone=follows_a_list and not open_item)
        is_first = False


def _clean_lines(text: str) -> list[str]:
    """Drop quote marks and each Markdown table's header, and turn its rows into plain lines."""
    kept: list[str] = []
    for raw in _INVISIBLE.sub("", text).splitlines():
        line = _QUOTE_MARKS.sub("", raw).rstrip().removesuffix(" (edited)")
        if not _TABLE_ROW.fullmatch(line):
            kept.append(line)
        elif line.strip(" |:-"):
            kept.append(": ".join(filter(None, (cell.strip() for cell in line.split("|")))))
        else:
            del kept[-1:]
    return kept


def _split_markers(lines: list[str]) -> dict[int, tuple[str, str]]:
    """Return the marker and the text of each line that starts an item, by the line's number."""
    text, start, marked = "\n".join(lines), 0, {}
    usual = {match.start(): match for match in find_markers(text) if not match["heading"]}
    for number, line in enumerate(lines):
        # “> 5 - 10 words” and “**1. Tone**” start with more than a marker.
        if (found := usual.get(start)) and not line[: found.start("marker") - start].strip():
            marked[number] = found["marker"].strip(), line[found.end() - start :]
        elif pasted := _PASTED_MARKER.match(line):
            marked[number] = pasted["marker"].strip(), line[pasted.end() :]
        start += len(line) + 1
    return {n: (marker, _TASK_BOX.sub("", rest, count=1)) for n, (marker, rest) in marked.items()}
