"""Checks that count something in the draft and hold it between bounds."""

from typing import ClassVar, Self

import regex
from pydantic import Field, model_validator

from judges.checks.base import Check, Finding
from judges.fields import fault

_LIST_MARKER = regex.compile(r"^[ \t]*+(?:[-*+•‣◦]|\d{1,3}[.)])[ \t]++(?=\S)", regex.MULTILINE)
_RULE = regex.compile(r"^[ \t]*+([-*_])(?:[ \t]*+\1){2,}+[ \t\r]*+$", regex.MULTILINE)
_IDEOGRAPH = regex.compile(r"([\p{Han}\p{Hiragana}\p{Katakana}])")
_WORD_GAP = regex.compile(r"[\s—]+")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
_BLANK_LINE = regex.compile(r"\n[ \t\r]*+\n")
_SENTENCE_END = regex.compile(
    r"""
    (?: [!?؟।]
      | (?<! \b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e|[A-HJ-Z]) ) \.
    ) ["'”’)\]*_]*+ \s++ (?!\p{Ll})
    | (?<! \b(?:etc|e\.g|i\.e|vs|approx|[ap]\.m|\p{Lu}\p{L}*) | \. ) [.!?] \s++ (?=\p{Ll})
    | [。！？]
    | \n[ \t\r]*+\n
    """,
    regex.VERBOSE,
)


def _with_words(pieces: list[str]) -> int:
    return sum(1 for piece in pieces if _LETTER_OR_DIGIT.search(piece))


class Count(Check):
    unit: ClassVar[str]
    units: ClassVar[str]

    min: int | None = Field(None, ge=0, title="At least")
    max: int | None = Field(None, ge=0, title="At most")

    def count(self, draft: str) -> int:
        raise NotImplementedError

    @model_validator(mode="after")
    def _bounds_can_be_met(self) -> Self:
        if self.min is None and self.max is None:
            raise fault("This check has no bound.", "Set “min”, “max” or both.", "MISSING_VALUE")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise fault(
                f"Nothing is at least {self.min} and at most {self.max}.",
                "Lower “min” or raise “max”.",
            )
        return self

    def _bounds(self) -> str:
        if self.min == self.max:
            return f"exactly {self.min}"
        if self.max is None:
            return f"at least {self.min}"
        return f"at most {self.max}" if self.min is None else f"from {self.min} to {self.max}"

    def _unit(self, number: int | None) -> str:
        return self.unit if number == 1 else self.units

    def describe(self) -> str:
        return f"Has {self._bounds()} {self._unit(self.min if self.max is None else self.max)}"

    def examine(self, draft: str) -> Finding:
        found = self.count(draft)
        passed = found >= (self.min or 0) and (self.max is None or found <= self.max)
        return Finding(passed, f"{found} {self._unit(found)}; {self._bounds()}")


class Words(Count):
    name, title = "words", "Word count"
    unit, units = "word", "words"

    def count(self, draft: str) -> int:
        spaced = _IDEOGRAPH.sub(r" \1 ", _LIST_MARKER.sub("", draft))
        return _with_words(_WORD_GAP.split(spaced))


class Characters(Count):
    name, title = "characters", "Character count"
    unit, units = "character", "characters"

    def count(self, draft: str) -> int:
        return len(regex.findall(r"\X", draft.strip()))


class Sentences(Count):
    name, title = "sentences", "Sentence count"
    unit, units = "sentence", "sentences"

    def count(self, draft: str) -> int:
        return _with_words(_SENTENCE_END.split(_LIST_MARKER.sub("\n\n", draft)))


class Paragraphs(Count):
    name, title = "paragraphs", "Paragraph count"
    unit, units = "paragraph", "paragraphs"

    def count(self, draft: str) -> int:
        return sum(1 for piece in _BLANK_LINE.split(_RULE.sub("", draft)) if piece.strip())


class Bullets(Count):
    name, title = "bullets", "Bullet count"
    unit, units = "bullet", "bullets"

    def count(self, draft: str) -> int:
        return len(_LIST_MARKER.findall(_RULE.sub("", draft)))
