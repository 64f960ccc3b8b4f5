"""Extract a model's answer from its reply, ignoring its thinking and any text it quotes."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from judges.llm.loose_json import split_json
from judges.llm.thinking import without_thinking
from judges.text.surrogates import replace_surrogates

T = TypeVar("T")
Record = dict[str, Any]

_THINKING_TAG = re.compile(
    r"[<\[](/?)(?:(?:think|thinking|thought|reasoning)>|(?-i:THINK)\])", re.IGNORECASE
)
_FENCE = re.compile(r"`{3,}\w*")
_NUMBER = re.compile(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*", re.ASCII)
# Two answers that agree on these keys count as the same answer.
_DECIDING_KEYS = ("id", "verdict", "score", "route")


class UnreadableReply(Exception):
    """The reply could not be parsed.

    The message never quotes the reply, because it is sent back to the judge in the next prompt.
    """


class ParsedReply(NamedTuple):
    """The JSON values in a reply, and its other text, in which NUL replaces each value."""

    values: list[Any]
    prose: str


def parse_reply(reply: str, key: str, *, cut_off: bool, judged: str = "") -> ParsedReply:
    """Split a reply into JSON values and prose, or raise UnreadableReply.

    `key` is a regex for the key that an answer must have. `judged` is the text being judged, which
    the reply may quote.
    """
    if cut_off:
        raise UnreadableReply("it was cut off at the token limit")
    answer = replace_surrogates(_unwrap(without_thinking(reply)))
    if not answer.strip():
        raise UnreadableReply("it was empty")
    pieces = _drop_thinking(list(split_json(answer)), judged)
    values = [piece for piece in pieces if not isinstance(piece, str)]
    prose = "".join(piece if isinstance(piece, str) else "\0" for piece in pieces)
    if re.search(rf"""(?:["']{key}["']|[{{,]\s*{key})\s*:(?!\s*(?:```\w*\s*)?\0)""", prose, re.I):
        # The unparsed part may be the judge's real answer, and the parsed part only a quotation.
        raise UnreadableReply("its JSON was broken")
    is_wrapped = any(isinstance(v, dict) and not re.search(key, " ".join(v)) for v in values)
    if values and (is_wrapped or _FENCE.sub("", prose).replace("\0", "").strip()):
        _reject_quotation(values, key, judged)
    return ParsedReply(values, prose)


def _unwrap(answer: str) -> str:
    """Undo double JSON encoding, or replace curly quotation marks if there are no straight ones."""
    with suppress(ValueError):
        if answer.lstrip().startswith('"'):
            return str(json.loads(answer))
    return answer if '"' in answer else re.sub("[“”]", '"', answer)


def _drop_thinking(pieces: list[Any], judged: str) -> list[Any]:
    """Drop thinking blocks, which may follow a greeting or lack their opening tag."""
    kept: list[Any] = []
    opened_at = None
    for piece in pieces:
        parts = _THINKING_TAG.split(piece) if isinstance(piece, str) else [piece]
        if len(parts) > 1 and _THINKING_TAG.search(judged):
            raise UnreadableReply("its thinking could not be separated from a quotation")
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


def _reject_quotation(values: list[Any], key: str, judged: str) -> None:
    """Raise UnreadableReply if every answer also occurs in the judged text.

    When it is surrounded by other text, such an answer may only be a quotation.
    """

    def signatures(value: Any) -> set[str]:
        records = list(walk_records(value))
        deciding = ([(k, normalise_word(r[k])) for k in _DECIDING_KEYS if k in r] for r in records)
        return {str(signature) for signature in deciding if signature} or set(map(str, records))

    texts = {judged, judged.replace('\\"', '"')}
    in_judged_text = {
        signature for text in texts for piece in split_json(text) for signature in signatures(piece)
    }
    answers = [value for value in values if re.search(key, str(value))] or values
    if all(signatures(value) <= in_judged_text for value in answers):
        raise UnreadableReply("its only JSON may be a quotation of the text to judge")


def walk_records(value: Any) -> Iterator[Record]:
    """Yield every JSON object in a value, outermost first.

    Objects under `evidence` and `reason` are skipped, since they may be quoted from the draft.
    """
    if isinstance(value, dict):
        yield value
        value = [item for key, item in value.items() if key not in ("evidence", "reason")]
    if isinstance(value, list):
        for item in value:
            yield from walk_records(item)


def read_single_answer(
    parsed: ParsedReply, key: str, read: Callable[[Record], T], signature: Callable[[T], Any]
) -> T:
    """Return the single answer in a reply, or raise UnreadableReply.

    `read` parses each object that has `key`, and `signature` must give the same value for all of
    them. An object may be the only member of a wrapper. Deeper objects are ignored, since they may
    be about one part of the text and not the whole.
    """
    records = [
        r for value in parsed.values for r in (value if isinstance(value, list) else [value])
    ]
    answers = []
    for record in records:
        if isinstance(record, dict) and len(record) == 1 and key not in record:
            [record] = record.values()
        if isinstance(record, dict) and key in record:
            answers.append(read(record))
    if not answers:
        raise UnreadableReply(f"it had no “{key}”")
    if any(signature(answer) != signature(answers[0]) for answer in answers):
        raise UnreadableReply("it had two different answers")
    return answers[-1]


def read_number(value: Any, minimum: float, maximum: float) -> float | None:
    """Return the value as a float if it is a number within the bounds, or else None."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = float(value)
    return float(value) if type(value) in (int, float) and minimum <= value <= maximum else None


def read_score(record: Record, minimum: float, maximum: float) -> float | None:
    """Return the record's score, or None if it is invalid or ambiguous.

    It is ambiguous if the record also gives a different overall score or a different scale.
    """
    score = record.get("score")
    if isinstance(score, str):
        score = re.sub(rf"/\s*{maximum:g}\s*\Z", "", score)
    score = read_number(score, minimum, maximum)
    expected = {
        "overall_score": score,
        "final_score": score,
        "out_of": maximum,
        "max_score": maximum,
    }
    if any(
        read_number(record[k], minimum, maximum) != expected[k] for k in expected.keys() & record
    ):
        return None
    return score


def normalise_word(value: Any) -> str:
    """Normalise a word's case, and strip the Markdown and full stop that models put around it."""
    return str(value).strip().strip("*`").removesuffix(".").strip().casefold()


def read_text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def read_texts(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(read_text, value if isinstance(value, list) else [value])))
