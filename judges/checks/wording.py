"""Checks on the words that a draft uses."""

import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import regex
from pydantic import BeforeValidator, Field

from judges.checks.base import Check, Finding


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Phrase = Annotated[str, Field(min_length=1)]
Phrases = Annotated[tuple[Phrase, ...], BeforeValidator(_as_list)]

# Scripts written without spaces have no word edges to look for.
_WORD_CHARACTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"


def _quoted(phrases: Iterable[str], joiner: str = ", ") -> str:
    return joiner.join(f"“{phrase}”" for phrase in phrases)


class Wording(Check):
    text: Phrases = Field(min_length=1, title="Text")
    case_sensitive: bool = Field(False, title="Match case")

    def _comparable(self, text: str) -> str:
        return unicodedata.normalize("NFC", text if self.case_sensitive else text.casefold())


class Search(Wording):
    whole_word: bool = Field(False, title="Whole words")

    def _found(self, draft: str) -> list[str]:
        draft = self._comparable(draft)
        return [phrase for phrase in self.text if self._occurs(self._comparable(phrase), draft)]

    def _occurs(self, phrase: str, draft: str) -> bool:
        if not self.whole_word:
            return phrase in draft
        edge = rf"(?!(?<={_WORD_CHARACTER}){_WORD_CHARACTER})"
        return bool(regex.search(edge + regex.escape(phrase) + edge, draft, regex.VERSION1))


class Contains(Search):
    name, title = "contains", "Must contain"

    def describe(self) -> str:
        return f"Contains {_quoted(self.text)}"

    def examine(self, draft: str) -> Finding:
        found = self._found(draft)
        if missing := [phrase for phrase in self.text if phrase not in found]:
            return Finding(False, f"Missing {_quoted(missing)}")
        return Finding(True, f"Found {_quoted(found)}")


class Excludes(Search):
    name, title = "excludes", "Must not contain"

    def describe(self) -> str:
        return f"Does not contain {_quoted(self.text)}"

    def examine(self, draft: str) -> Finding:
        if found := self._found(draft):
            return Finding(False, f"Found {_quoted(found)}, which must be removed")
        return Finding(True, "None found")


class StartsWith(Wording):
    name, title = "starts_with", "Starts with"

    def describe(self) -> str:
        return f"Starts with {_quoted(self.text, ' or ')}"

    def examine(self, draft: str) -> Finding:
        draft = draft.lstrip()
        passed = self._comparable(draft).startswith(tuple(map(self._comparable, self.text)))
        return Finding(passed, f"Starts with “{draft[: max(map(len, self.text)) + 10]}”")


class EndsWith(Wording):
    name, title = "ends_with", "Ends with"

    def describe(self) -> str:
        return f"Ends with {_quoted(self.text, ' or ')}"

    def examine(self, draft: str) -> Finding:
        draft = draft.rstrip()
        passed = self._comparable(draft).endswith(tuple(map(self._comparable, self.text)))
        return Finding(passed, f"Ends with “{draft[-max(map(len, self.text)) - 10 :]}”")


class Case(Check):
    name, title = "case", "Letter case"

    wanted: Literal["lower", "upper"] = Field(alias="is", title="Case")

    def describe(self) -> str:
        return f"Is all in {self.wanted} case"

    def examine(self, draft: str) -> Finding:
        other = r"[\p{Lu}\p{Lt}]" if self.wanted == "lower" else r"[\p{Ll}\p{Lt}]"
        wrong = [word for word in draft.split() if regex.search(other, word)]
        if not wrong:
            return Finding(True, f"All in {self.wanted} case")
        count = "1 word is" if len(wrong) == 1 else f"{len(wrong)} words are"
        return Finding(False, f"{count} not in {self.wanted} case, such as “{wrong[0][:40]}”")
