"""Screen text that leaves a loop, and block, redact or warn about what it must not contain."""

import hashlib
import json
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import regex
from cachetools import LRUCache
from pydantic import model_validator

from judges.checks.base import Phrases
from judges.fields import Fields, validation_error
from judges.guardrails.hits import Hit, describe_hits
from judges.guardrails.json_text import JsonText
from judges.guardrails.leaks import LeakFinder
from judges.guardrails.redaction import redact
from judges.guardrails.sensitive import find_personal_data, find_secrets
from judges.text.delimiters import fold_for_model
from judges.text.markup import UNSPACED_SCRIPTS
from judges.text.normalisation import normalise
from judges.text.phrase_search import PhraseFinder

GuardAction = Literal["block", "redact", "warn"]

# A banned term may touch the letters of any script that is written without spaces.
_WORD_LETTER = rf"[\w--[_{UNSPACED_SCRIPTS}]]"
_INSIDE_WORD = regex.compile(rf"(?<={_WORD_LETTER}){_WORD_LETTER}", regex.V1)
_MAX_REPORTED_LOCATIONS = 10


class Guardrails(Fields):
    personal_data: GuardAction | None = None
    secrets: GuardAction | None = None
    banned_terms: GuardAction | None = None
    leaks: GuardAction | None = None
    terms: Phrases = ()
    # Values that are not treated as personal data or secrets, such as a help desk's address.
    allow: Phrases = ()

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if self.banned_terms and not self.normalised_terms:
            raise validation_error(
                "“banned_terms” is set, but there are no terms.",
                "List them under “terms”.",
                "MISSING_VALUE",
            )
        if self.terms and not self.banned_terms:
            hint = "Set “banned_terms” to block, redact or warn."
            raise validation_error(
                "There are terms, but “banned_terms” is not set.", hint, "MISSING_VALUE"
            )
        return self

    @property
    def normalised_terms(self) -> list[str]:
        """Return the banned terms in normalised form, without blank ones."""
        return [" ".join(words) for term in self.terms if (words := fold_for_model(term).split())]

    @cached_property
    def measures(self) -> dict[str, GuardAction]:
        """Return the action (block, redact or warn) of each enabled guardrail."""
        names = ("personal_data", "secrets", "banned_terms", "leaks")
        return {name: getattr(self, name) for name in names if getattr(self, name)}


@dataclass(frozen=True)
class Catch:
    """Something that a guardrail found, and the action (`measure`) that was taken."""

    guardrail: str
    measure: GuardAction
    # The kind and line of the match, never its value.
    found: str


@dataclass(frozen=True)
class ScreenResult:
    # The text with every match redacted, except those of guardrails that only warn.
    text: str
    catches: tuple[Catch, ...]


# The spans to redact in a text, and what was caught.
_Findings = tuple[tuple[tuple[int, int], ...], tuple[Catch, ...]]
# A result is screened whenever it is read, so each text's findings are cached. The key is a hash of
# the rules and the text, so that the cache keeps no text after a run has been purged.
_findings = LRUCache[bytes, _Findings](20_000, getsizeof=lambda found: 1 + sum(map(len, found)))
_findings_lock = threading.Lock()


class Screen:
    """Applies guardrails to a text.

    `private` holds the texts that must not leak, grouped under a description of their source.
    """

    def __init__(self, guardrails: Guardrails, private: Mapping[str, Sequence[str]]) -> None:
        self.guardrails, self.private = guardrails, private

    def __call__(self, text: str, *, is_escaped: bool = False) -> ScreenResult:
        """Screen a text. With `is_escaped` it is dumped JSON, whose strings hold the lines."""
        key = self._digest.copy()
        key.update(f"{is_escaped} {text}".encode(errors="surrogatepass"))
        with _findings_lock:
            findings = _findings.get(digest := key.digest())
        if findings is None:
            findings = self._find(text, is_escaped)
            with _findings_lock, suppress(ValueError):  # Raised if they alone exceed the cache.
                _findings[digest] = findings
        spans, catches = findings
        return ScreenResult(redact(JsonText(text), spans) if spans else text, catches)

    @cached_property
    def _digest(self) -> "hashlib._Hash":
        rules = [
            self.guardrails.model_dump(mode="json"),
            {k: sorted(v) for k, v in self.private.items()},
        ]
        return hashlib.sha256(json.dumps(rules).encode())

    def _find(self, text: str, is_escaped: bool) -> _Findings:
        source = JsonText(text)
        catches: list[Catch] = []
        spans: list[tuple[int, int]] = []
        for name, measure in self.guardrails.measures.items():
            hits = self._find_hits(name, source)
            locations = describe_hits(hits, text, is_escaped=is_escaped)[:_MAX_REPORTED_LOCATIONS]
            catches += [Catch(name, measure, location) for location in locations]
            if measure != "warn":
                spans += [(hit.start, hit.end) for hit in hits]
        return tuple(spans), tuple(catches)

    def _find_hits(self, guardrail: str, source: JsonText) -> list[Hit]:
        if guardrail in ("secrets", "personal_data"):
            find = find_secrets if guardrail == "secrets" else find_personal_data
            return find(source, self.guardrails.allow)
        find_words = self._find_terms if guardrail == "banned_terms" else self._leaks.find
        folded = normalise(
            source.decoded.text, lookalikes=False, case=False, markdown=False, whitespace=False
        )
        # In code, the letter of an escape such as \n is not part of the next word.
        readings = dict.fromkeys([folded.text, regex.sub(r"\\[nrt]", "  ", folded.text)])
        return [
            Hit(kind, *source.decoded.original_span(*folded.original_span(start, end)))
            for reading in readings
            for kind, start, end in find_words(reading)
        ]

    def _find_terms(self, text: str) -> list[Hit]:
        finder, terms = PhraseFinder(text, across_paragraphs=True), self.guardrails.normalised_terms
        spans = {span for term in terms for span in finder.find(term, _INSIDE_WORD)}
        return [Hit("a banned term", *span) for span in sorted(spans)]

    @cached_property
    def _leaks(self) -> LeakFinder:
        return LeakFinder(self.private)
