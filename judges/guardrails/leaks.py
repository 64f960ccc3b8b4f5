"""Find the words of a private text that another text repeats."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import regex

from judges.guardrails.hits import Hit
from judges.text.delimiters import fold_for_model
from judges.text.markup import UNSPACED_SCRIPTS

# LEAK_WORDS consecutive words from a private text count as a leak. A shorter text leaks only when
# it appears whole, and one under MIN_LEAK_TOKENS never does.
LEAK_WORDS, MIN_LEAK_TOKENS = 8, 3
# A token is a word, or one character of a script that is written without spaces.
_TOKEN = regex.compile(rf"[\w--[_{UNSPACED_SCRIPTS}]]+|[^\W_]", regex.V1)
# A Chinese or Japanese character counts as a word. These scripts spell a word with about four.
_UNSPACED_LETTER = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_WORDS_PER_LETTER = 0.25


class LeakFinder:
    """Finds the phrases of private texts, which are grouped under a description of their source."""

    def __init__(self, private: Mapping[str, Sequence[str]]) -> None:
        # The description of the source of each phrase that would be a leak.
        self._sources: dict[str, str] = {}
        # The lengths of those phrases, in words.
        self._lengths: set[float] = set()
        for source, texts in private.items():
            for text in texts:
                tokens = _Tokens(fold_for_model(text))
                if len(tokens) >= MIN_LEAK_TOKENS:
                    self._lengths.add(length := min(tokens.word_count, LEAK_WORDS))
                    self._sources.update(
                        (phrase, source) for phrase, _, _ in tokens.phrases(length)
                    )

    def find(self, text: str) -> Iterator[Hit]:
        tokens = _Tokens(text)
        for length in sorted(self._lengths):
            for phrase, start, end in tokens.phrases(length):
                if source := self._sources.get(phrase):
                    yield Hit(f"words from {source}", start, end)


class _Tokens:
    def __init__(self, text: str) -> None:
        self._matches = list(_TOKEN.finditer(text))
        self._folded = [match[0].casefold() for match in self._matches]
        sizes = (
            _WORDS_PER_LETTER if _UNSPACED_LETTER.match(token) else 1 for token in self._folded
        )
        self._words_before = list(accumulate(sizes, initial=0.0))

    def __len__(self) -> int:
        return len(self._matches)

    @property
    def word_count(self) -> float:
        return self._words_before[-1]

    def phrases(self, length: float) -> Iterator[tuple[str, int, int]]:
        """Yield the shortest phrase of `length` words that starts or ends at each token."""
        before, bounds = self._words_before, set()
        for index, words in enumerate(before):
            bounds.add((index, bisect_left(before, words + length, index)))
            bounds.add((bisect_right(before, words - length, hi=index) - 1, index))
        for first, stop in sorted(bounds):
            if first >= 0 and stop <= len(self):
                span = self._matches[first].start(), self._matches[stop - 1].end()
                yield " ".join(self._folded[first:stop]), *span
