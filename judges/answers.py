"""Finding a model's own answer in its reply, apart from its thinking and from what it quotes."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from judges.loose_json import split_json
from judges.thinking import without_thinking

T = TypeVar("T")
Record = dict[str, Any]

_THINKING_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_FENCE = re.compile(r"`{3,}\w*")
_NUMBER = re.compile(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*", re.ASCII)


class UnreadableReply(Exception):
    """Says why, and never quotes the reply: the words go back into the judge's prompt."""


def json_values(reply: str, key: str, *, cut_off: bool, judged: str = "") -> list[Any]:
    """The JSON of the answer. `key` is a pattern for the key that an answer cannot do without."""
    if cut_off:
        raise UnreadableReply("it was cut off at the token limit")
    answer = without_thinking(reply)
    if not answer.strip():
        raise UnreadableReply("it was empty")
    if '"' not in answer:
        answer = re.sub("[“”]", '"', answer)
    pieces = _after_thinking(
        list(split_json(answer)), may_be_quoted=bool(_THINKING_TAG.search(judged))
    )
    prose = [piece for piece in pieces if isinstance(piece, str)]
    values = [piece for piece in pieces if not isinstance(piece, str)]
    stray_key = re.compile(rf"""["']{key}["']\s*:|[{{,]\s*{key}\s*:""", re.IGNORECASE)
    if any(map(stray_key.search, prose)):
        # What could not be parsed may be the judge's real answer, and the rest a quotation.
        raise UnreadableReply("its JSON was broken")
    if not values or not _FENCE.sub("", "".join(prose)).strip():
        return values
    # Amid prose, JSON that the judged text holds too is a quotation of it.
    theirs = list(records_within(list(split_json(judged))))
    own = [v for v in values if any(record not in theirs for record in records_within(v))]
    if not own:
        raise UnreadableReply("its only JSON was copied from the text to judge")
    return own


def _after_thinking(pieces: list[Any], *, may_be_quoted: bool) -> list[Any]:
    """Thinking can follow a greeting, and some models leave its opening tag out."""
    if may_be_quoted:
        return pieces
    kept: list[Any] = []
    opened_at = None
    for piece in pieces:
        parts = _THINKING_TAG.split(piece) if isinstance(piece, str) else [piece]
        kept.append(parts[0])
        for closes, following in zip(parts[1::2], parts[2::2], strict=True):
            if closes:
                del kept[opened_at or 0 :]
                opened_at = None
            elif opened_at is None:
                opened_at = len(kept)
            kept.append(following)
    if opened_at is not None:
        raise UnreadableReply("its thinking never ended")
    return kept


def records_within(value: Any) -> Iterator[Record]:
    """Every object in a value, outermost first. What stands under `evidence` is not the judge's."""
    if isinstance(value, dict):
        yield value
        value = [item for key, item in value.items() if key not in ("evidence", "reason")]
    if isinstance(value, list):
        for item in value:
            yield from records_within(item)


def one_answer(
    values: list[Any], key: str, read: Callable[[Record], T], gist: Callable[[T], Any]
) -> T:
    """The reading of the outermost objects that have `key`. Their gist must be the same."""

    def outermost(value: Any) -> Iterator[Record]:
        if isinstance(value, dict) and key in value:
            yield value
        elif isinstance(value, dict | list):
            own = value.items() if isinstance(value, dict) else enumerate(value)
            for name, item in own:
                if name not in ("evidence", "reason", "dimensions"):
                    yield from outermost(item)

    readings = [read(record) for record in outermost(values)]
    if not readings:
        raise UnreadableReply(f"it had no “{key}”")
    if any(gist(reading) != gist(readings[0]) for reading in readings):
        raise UnreadableReply("it had two different answers")
    return readings[-1]


def number_within(value: Any, least: float, most: float) -> float | None:
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = float(value)
    is_number = type(value) in (int, float) and math.isfinite(value)
    return float(value) if is_number and least <= value <= most else None


def plain(value: Any) -> str:
    """A word without its case, and without the marks that models put around it."""
    return str(value).strip().strip("*`").removesuffix(".").strip().casefold()


def text_of(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def texts_of(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(text_of, value if isinstance(value, list) else [value])))
