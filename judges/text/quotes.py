"""Find a quote in a text.

The quote's words must appear consecutively and in order. Case, spacing, punctuation and Markdown
syntax may differ, and “…” may replace omitted words.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import regex

from judges.text.markup import UNSPACED_SCRIPTS
from judges.text.normalisation import Normalised, Span, normalise

# Signed numbers and symbols are tokens too, so that “< -5” does not match “> 5.5”.
_TOKEN = regex.compile(
    rf"(?:(?<![\w)])-)?\d+(?:[.,]\d+)*|[\p{{L}}--[{UNSPACED_SCRIPTS}]][[\p{{L}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]*"
    r"(?:'(?!s\b)\p{L}+)?|[[\p{L}\p{M}\p{N}\p{S}%]--`]",
    regex.VERSION1,
)
_GAP = regex.compile(r"\.{3,}")
# A length limit may have cut a quote of this many tokens in the middle of its last word.
_LONG_QUOTE_TOKENS = 12
_NGRAM_LENGTHS = (16, 8, 4, 2, 1)


def locate(quote: str, text: str) -> list[Span]:
    """Return the span of each part of the quote, or an empty list if any part is missing."""
    return QuoteFinder(text).locate(quote)


class QuoteFinder:
    """Indexes one text, so that looking up a quote does not read the whole text again."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._rendered = _TokenIndex(normalise(text, whitespace=False))

    def locate(self, quote: str) -> list[Span]:
        """Return the span of each part of the quote, or an empty list if any part is missing.

        A quote may leave out a link's address, or include it.
        """
        rendered = normalise(quote, whitespace=False).text
        return self._rendered.locate(rendered) or self._source.locate(_as_written(quote).text)

    @cached_property
    def _source(self) -> "_TokenIndex":
        source = _as_written(self._text)
        return self._rendered if source.text == self._rendered.view.text else _TokenIndex(source)


def _as_written(text: str) -> Normalised:
    return normalise(text, markdown=False, whitespace=False)


class _TokenIndex:
    """The tokens of a normalised text, with an n-gram index for each length that a quote needs."""

    def __init__(self, view: Normalised) -> None:
        self.view = view
        self._tokens: list[str] = []
        self._starts: list[int] = []
        for match in _TOKEN.finditer(view.text):
            self._tokens.append(match[0])
            self._starts.append(match.start())
        self._ngrams: dict[int, dict[int, list[int]]] = {}

    def locate(self, quote: str) -> list[Span]:
        spans, position = [], 0
        for words in filter(None, map(_TOKEN.findall, _GAP.split(quote))):
            first = next(self._occurrences(words, position), None)
            if first is None:
                return []
            position = first + len(words)
            end = self._starts[position - 1] + len(self._tokens[position - 1])
            spans.append(self.view.original_span(self._starts[first], end))
        return spans

    def _occurrences(self, words: list[str], position: int) -> Iterator[int]:
        """Yield the index of each occurrence of the words from this position on."""
        may_be_cut = len(words) >= _LONG_QUOTE_TOKENS and words[-1].isalpha()
        whole = words[:-1] if may_be_cut else words
        length = next(length for length in _NGRAM_LENGTHS if length <= len(whole))
        index = self._index(length)
        # Only the places where the quote's rarest n-gram occurs need to be compared.
        offset, places = min(
            enumerate(index.get(ngram, []) for ngram in _hash_ngrams(whole, length)),
            key=lambda candidate: len(candidate[1]),
        )
        for n in range(bisect_left(places, position + offset), len(places)):
            first = places[n] - offset
            found = self._tokens[first : first + len(words)]
            is_cut = may_be_cut and found[:-1] == whole and found[-1].startswith(words[-1])
            if found == words or is_cut:
                yield first

    def _index(self, length: int) -> dict[int, list[int]]:
        if length not in self._ngrams:
            index = self._ngrams[length] = defaultdict[int, list[int]](list)
            for place, ngram in enumerate(_hash_ngrams(self._tokens, length)):
                index[ngram].append(place)
        return self._ngrams[length]


def _hash_ngrams(tokens: list[str], length: int) -> Iterator[int]:
    return map(hash, zip(*(islice(tokens, n, None) for n in range(length)), strict=False))
