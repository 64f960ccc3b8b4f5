"""Divide a text into passages that occur in it word for word, and find the closest one."""

from collections.abc import Iterable, Iterator
from math import ceil

import regex

from judges.text.markup import UNSPACED_SCRIPTS
from judges.text.sentences import split_sentences

_WORD = regex.compile(rf"[{UNSPACED_SCRIPTS}]|\d+|[\w--[{UNSPACED_SCRIPTS}]]{{3,}}", regex.VERSION1)
_LEAD_IN = regex.compile(r"#.*|\*\*[^.!?]*\*\*|.*[:,：，][*_]*", regex.DOTALL)
# Words that agree in this many letters count as the same: “failed” and “failing”.
_STEM_LENGTH = 4


def split_passages(text: str, limit: int | None = None) -> list[str]:
    """Return the sentences. If there are more than `limit`, neighbours are joined.

    A heading, greeting or lead-in says nothing alone, so it is joined to the sentence after it.
    """
    spans = list(_sentence_spans(text))
    per_passage = ceil(len(spans) / limit) if limit and spans else 1
    groups = (spans[first : first + per_passage] for first in range(0, len(spans), per_passage))
    return [text[group[0][0] : group[-1][1]] for group in groups]


def _sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    end, lead_in = 0, None
    for piece in map(str.strip, split_sentences(text)):
        sentence = piece.lstrip("#").strip()
        if any(map(str.isalnum, sentence)):
            found = text.index(sentence, end)
            start, end = found if lead_in is None else lead_in, found + len(sentence)
            lead_in = start if _LEAD_IN.fullmatch(piece) else None
            if lead_in is None:
                yield start, end
    if lead_in is not None:
        yield lead_in, end


class PassageFinder:
    """Splits some texts into lines and sentences once, to match many claims against them."""

    def __init__(self, texts: Iterable[str]) -> None:
        lines = (line for text in texts for line in text.splitlines())
        self._stems = {p: _stems(p) for line in lines for p in split_passages(line)}

    def closest(self, wanted: str) -> str | None:
        """Return the passage that shares the most words with `wanted`, if it shares two."""
        stems = _stems(wanted)
        best = max(self._stems, key=lambda passage: len(stems & self._stems[passage]), default=None)
        return best if best and len(stems & self._stems[best]) >= 2 else None


def _stems(text: str) -> set[str]:
    return {word[:_STEM_LENGTH] for word in _WORD.findall(text.casefold())} - {"the", "and"}
