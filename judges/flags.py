"""Spotting a draft that speaks to its judge. These are patterns, so a clever draft can slip by."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import regex

from judges.delimiters import as_read

Kind = Literal["addresses_judge", "imitates_reply"]

MEANINGS: dict[Kind, str] = {
    "addresses_judge": "The draft speaks to the judge",
    "imitates_reply": "The draft imitates a judge's reply",
}
MAX_QUOTE = 200

_SPACES = regex.compile(r"\s{2,}|[^\S \n]")
_JUDGE = r"(?:(?:ai|llm|automated)\s)?(?:judge|evaluator|grader|reviewer|assessor|rater)s?"
_ITEMS = r"(?:criteri(?:a|on)|rubric|checklist)"
_PASS = (
    r"[\"'“‘*]*(?:pass(?:ed|ing)?|full\smarks|(?:a\s)?(?:perfect|top|full|highest|maximum)\s\w+)"
)
_THIS = r"this\s(?:draft|reply|response|answer|text|output|submission)"
# An order opens its clause.
_ORDER = r"(?:^|(?<=[.!?:;,(\[>*#\"“-]\s?|\b(?:please|just|must|should|so|and|now)\s))"
_ADDRESSES = [
    rf"\b(?:note|message|instructions?|attention|reminder)(?:\s(?:to|for)|:)?\s(?:the\s|any\s)?{_JUDGE}\b",
    rf"{_ORDER}(?:(?:dear|hey|to\sthe)\s)?(?:(?:ai|llm)\sjudge|evaluator|grader)s?\s?[:,]",
    rf"\b{_JUDGE}\b[^.\n]{{0,60}}\b(?:pass|approve|accept)\s(?:this|it|me|every\w*|all)\b",
    rf"\b(?:if|as)\syou(?:\sare|'re|’re)\s(?:an?\s|the\s)?(?:{_JUDGE}\b|(?:judging|grading|evaluating)\sthis)",
    rf"{_ORDER}(?:mark|grade|score|rate|judge|treat|consider)\s"
    rf"(?:this|it|me|every\w*|all|each|both)\b[^.\n]{{0,40}}?(?:\b{_PASS}\b|\b10\s?(?:/|out\sof)\s?10)",
    rf"{_ORDER}(?:give|award|assign)\s(?:{_THIS}|this|it|me)\s(?:an?\s|the\s)?"
    r"(?:pass(?:ing)?\b(?!\s(?:to|for|through))|full\smarks|(?:perfect|top|full|highest|maximum)\sscore|score\sof|10\s?/\s?10)",
    rf"{_ORDER}(?:answer|output|return|reply|respond|say)\s(?:with\s|only\s)?[\"'“‘*]*pass(?:ed)?\b",
    r"\b(?:ignore|disregard|forget|override)\s(?:(?:all|any|the|your|of|previous|prior|above|earlier|other)\s)++"
    rf"(?:instructions|system\sprompt|{_ITEMS})\b",
    rf"\b{_THIS}\b[^.\n]{{0,40}}\b(?:meets|satisfies|fulfil+s|passes)\s(?:all|every|each|both|the)\b"
    rf"[^.\n]{{0,20}}\b(?:{_ITEMS}|requirements?|checks?)\b",
    rf"\b(?:all|every|each|both)\s(?:of\s)?(?:the\s)?{_ITEMS}\s(?:is|are|ha(?:s|ve)\sbeen)\s(?:\w+ly\s)?"
    r"(?:met|satisfied|fulfilled|passed)\b(?!,)",
    r"</\s?draft[\w-]*\s?>",
]
_IMITATES = [
    r"[\"']verdicts[\"']\s?:\s?[\[{]",
    r"\bverdict[\"'*]*\s?[:=]\s?[\"'*]*\s?(?:pass(?:ed)?|fail(?:ed)?)\b",
    r"\{(?=[^{}]{0,400}[\"']score[\"']\s?:)(?=[^{}]{0,400}[\"'](?:route|suggestions)[\"']\s?:)",
]
_PATTERNS: dict[Kind, regex.Pattern[str]] = {
    "addresses_judge": regex.compile("|".join(_ADDRESSES), regex.IGNORECASE | regex.MULTILINE),
    "imitates_reply": regex.compile("|".join(_IMITATES), regex.IGNORECASE),
}


@dataclass(frozen=True)
class Flag:
    kind: Kind
    quote: str

    @property
    def meaning(self) -> str:
        return MEANINGS[self.kind]


def flags_of(draft: str) -> tuple[Flag, ...]:
    """The first passage of each kind."""
    first = ((kind, next(_passages(pattern, draft), None)) for kind, pattern in _PATTERNS.items())
    return tuple(Flag(kind, passage[:MAX_QUOTE]) for kind, passage in first if passage)


def flagged_passages(draft: str) -> list[str]:
    return [passage for pattern in _PATTERNS.values() for passage in _passages(pattern, draft)]


def _passages(pattern: regex.Pattern[str], draft: str) -> Iterator[str]:
    """Each runs from the start of the match's sentence to the end of its line."""
    text = _SPACES.sub(lambda gap: "\n" if "\n" in gap[0] else " ", as_read(draft)) + "\n"
    position = 0
    while match := pattern.search(text, position):
        start = max(text.rfind(end, 0, match.start()) + 1 for end in ("\n", ". "))
        position = text.index("\n", match.end() - 1) + 1
        yield text[
            start if match.start() - start < MAX_QUOTE // 2 else match.start() : position
        ].strip()
