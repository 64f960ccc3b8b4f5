"""Splits a draft into pieces, to highlight the judge's quotes, unsupported claims and flags."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from judges.text.quotes import locate
from judges.verdicts import Claim
from loopcraft.engine.events import Judgement

# Where highlights overlap, the first of these gives the colour.
_PRECEDENCE = ("flag", "fail", "unsure", "pass")


class Piece(NamedTuple):
    text: str
    kind: str = ""
    title: str = ""


def highlight(text: str, judgement: Judgement | None) -> list[Piece]:
    if judgement is None:
        return [Piece(text)]
    quotes = [(flag.quote, "flag", flag.meaning) for flag in judgement.flags] + [
        (verdict.evidence, verdict.verdict, f"Evidence for {verdict.id}: {verdict.verdict}")
        for verdict in judgement.verdicts
        if verdict.evidence and verdict.evidence_found
    ]
    highlights = [
        (span, kind, title) for quote, kind, title in quotes for span in locate(quote, text)
    ]
    highlights += [
        (span, verdict.verdict, f"No support was found ({verdict.id})")
        for verdict in judgement.verdicts
        for span in _unsupported_spans(text, verdict.claims)
    ]
    boundaries = sorted({0, len(text), *(offset for span, _, _ in highlights for offset in span)})
    pieces = []
    for start, end in pairwise(boundaries):
        covering = [
            (kind, title) for (first, last), kind, title in highlights if first <= start < last
        ]
        kind = min((kind for kind, _ in covering), key=_PRECEDENCE.index, default="")
        pieces.append(Piece(text[start:end], kind, "\n".join(title for _, title in covering)))
    return pieces


def _unsupported_spans(text: str, claims: Sequence[Claim]) -> Iterator[tuple[int, int]]:
    """Yield where each unsupported claim is. Claims are in the text word for word, and in order."""
    end = 0
    for claim in claims:
        if (start := text.find(claim.text, end)) >= 0:
            end = start + len(claim.text)
            if not claim.supported:
                yield start, end
