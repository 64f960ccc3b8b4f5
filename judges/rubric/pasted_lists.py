"""Turn a pasted list into criteria."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from judges.rubric.exact_checks import exact_check
from judges.rubric.list_lines import PLAIN_HEADING_LEVEL, Item, read_items

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# A heading that says nothing about the items under it.
_GENERIC_HEADING = re.compile(
    r"(?!.*\b(?:title|headline|subject|each|every|not|never|avoid|fail\w*|reject\w*)\b)"
    r".*\b(?:checklist|rubric|criteria|requirements|rules|guidelines|guide"
    r"|(?:what (?:i|we|to)|things to) (?:check|look for))\b.*"
    r"|(?:content|format|formatting|general|language|length|structure|style|tone|do|dos|do's"
    r"|must[ -]haves?|required):?",
    re.IGNORECASE,
)
# A title that begins like this still changes what its items mean.
_QUALIFYING_TITLE = re.compile(
    r"(?:the |things to |what to )?(?:avoid|never|do not|don['’]?t|must|no|banned|forbidden|title"
    r"|headline|subject|each|every|first|last|intro\w*|opening|closing|greeting|body|conclusion"
    r"|sign-?off|don['’]?ts)\b",
    re.IGNORECASE,
)
# The sub-items of such an item are alternatives, examples, exceptions or a sequence.
_TAKES_ITEMS_TOGETHER = re.compile(
    r"\b(?:(?:one|two|three|any|some|most) of|either|such as|like|e\.g|for example|examples?|unless"
    r"|except|order)\b",
    re.IGNORECASE,
)
# Marks that are part of a word, as in 2*3*4 or __init__, and so are not emphasis.
_LITERAL_MARKS = re.compile(r"(`[^`]*`)|(?<=\w)\*(?=\w)|\b__[a-z]+__\b")
_STRUCK_OUT = re.compile(r"~~[^~]+~~")
_MAX_DEPTH = 8
_FUNCTION_WORDS = frozenset(
    {"does", "should", "must", "have", "that", "this", "there", "what", "with", "without", "about"}
)


def list_items(text: str) -> list[str]:
    """Return a criterion's text for each item or line, joined to its parent, without Markdown."""
    lines = list(read_items(text))
    if lines and _is_title(lines[0], lines[1:]):
        del lines[0]
    path = [root := Item("", -100)]
    for item in lines:
        item.text = _without_markdown(item.text)
        if item.stands_alone:
            root.children.append(item)
            continue
        while path[-1].level >= item.level or len(path) > _MAX_DEPTH:
            path.pop()
        path[-1].children.append(item)
        path.append(item)
    return [text for item in root.children for text in _flatten(item) if text]


def _is_title(first: Item, rest: list[Item]) -> bool:
    """Return whether the first line only names the list."""
    text = _without_markdown(first.text)
    is_alone = first.is_heading and bool(rest) and all(item.level > first.level for item in rest)
    return is_alone and not text.endswith(":") and not _QUALIFYING_TITLE.match(text)


def _flatten(item: Item) -> list[str]:
    parts = [text for child in item.children for text in _flatten(child) if text]
    if not item.text or (item.is_heading and _GENERIC_HEADING.fullmatch(item.text)):
        is_only_a_heading = item.level < PLAIN_HEADING_LEVEL or item.text.endswith(":")
        return parts or ([] if is_only_a_heading else [item.text])
    if not parts:
        return [item.text]
    lead = item.text.rstrip(":. ")
    is_a_check = exact_check(lead) is not None
    # Any other sub-item may qualify the check, as “except in quotes” does.
    if is_a_check and all(map(exact_check, parts)):
        return [lead, *parts]
    is_short = len(lead.split()) <= 2 and not is_a_check
    is_lead_in = item.is_heading or item.text.endswith(":") or is_short
    separator = " " if lead.endswith("?") else ": "
    are_alternatives = any(re.search(r"^or\b|\bor$", part, re.IGNORECASE) for part in parts)
    if is_lead_in and not (are_alternatives or _TAKES_ITEMS_TOGETHER.search(lead)):
        return [f"{lead}{separator}{part}" for part in parts]
    return [lead + separator + "; ".join(part.rstrip(".,;") for part in parts)]


@cache
def _markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False})


def _without_markdown(text: str) -> str:
    """Drop inline marks and what is struck out. Code is quoted, and a link keeps its address."""
    text = _LITERAL_MARKS.sub(lambda m: m[1] or re.sub(r"[*_]", r"\\\g<0>", m[0]), text)
    pieces, address = [], ""
    [inline] = _markdown_parser().parseInline(_STRUCK_OUT.sub("", text))
    for token in inline.children or ():
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        elif token.type == "link_close":
            pieces.append(address)
        elif token.type == "code_inline" and not "".join(pieces).endswith(('"', "“")):
            pieces.append(f"“{token.content}”")
        else:
            pieces.append(token.content)
    return " ".join("".join(pieces).split())


def as_criterion(item: str) -> dict[str, Any]:
    """Return the item as a loop file's criterion without an id, using a check if possible."""
    return exact_check(item) or {"ask": item}


def suggest_id(criterion: dict[str, Any]) -> str:
    """Return an id for a criterion. A text's longest word usually says what it is about."""
    subject = criterion.get("ask") or criterion.get("means") or criterion.get("text", [""])[0]
    words = re.findall(r"\w{1,30}", subject.lower())
    word = max(words, key=lambda word: (word not in _FUNCTION_WORDS, len(word)), default="")
    if word and (criterion.get("check") == "excludes" or criterion.get("max") == 0):
        return f"no-{word}"
    return word or str(criterion.get("check", "question"))
