"""Reading a judge's verdicts: all that can be read with certainty, and no guesses."""

from collections.abc import Iterator, Sequence
from typing import Any

from judges.answers import (
    Record,
    UnreadableReply,
    json_values,
    number_within,
    plain,
    records_within,
    text_of,
    texts_of,
)
from judges.criteria import Question
from judges.scoring import level_score
from judges.verdicts import Decision, Verdict

_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("pass", "passed", "yes", "true"), "pass"),
    **dict.fromkeys(("fail", "failed", "no", "false"), "fail"),
    **dict.fromkeys(("unsure", "uncertain", "not sure"), "unsure"),
}


def read_verdicts(
    reply: str, questions: Sequence[Question], *, cut_off: bool, judged: str = ""
) -> list[Verdict]:
    entries = list(_entries(json_values(reply, "verdicts?", cut_off=cut_off, judged=judged)))
    if not entries:
        raise UnreadableReply("it held no verdicts")
    ids = {question.id for question in questions}
    return [_verdict_on(question, entries, ids) for question in questions]


def _entries(values: list[Any]) -> Iterator[Record]:
    """An entry names its criterion with `id`, or stands under that name in a map."""
    for record in records_within(values):
        if "id" in record:
            yield record
            continue
        for name, value in record.items():
            if isinstance(value, dict) and "verdict" in value and "id" not in value:
                yield {**value, "id": name}
        if isinstance(by_name := record.get("verdicts"), dict) and "id" not in by_name:
            yield from (
                {"id": n, "verdict": v} for n, v in by_name.items() if not isinstance(v, dict)
            )


def _verdict_on(question: Question, entries: list[Record], ids: set[str]) -> Verdict:
    readings = [_read(entry, question) for entry in entries if _names(entry, question.id, ids)]
    if not readings:
        raise UnreadableReply(f"it had no verdict for “{question.id}”")
    if len({(reading.verdict, reading.level) for reading in readings}) > 1:
        raise UnreadableReply(f"it had two different verdicts for “{question.id}”")
    # A verdict given twice is no surer than its less sure telling.
    return min(readings, key=lambda r: 2 if r.confidence is None else r.confidence)


def _names(entry: Record, wanted: str, ids: set[str]) -> bool:
    given = str(entry["id"])
    if given in ids:
        return given == wanted
    return [known for known in ids if plain(known) == plain(given)] == [wanted]


def _read(entry: Record, question: Question) -> Verdict:
    if entry.get("verdict") is None:
        raise UnreadableReply(f"it had no verdict for “{question.id}”")
    word = plain(entry["verdict"])
    decision: Decision
    if question.scale is not None and word != "unsure":
        level = _level(word, question.id, question.scale)
        score = float(level_score(question, level))
        decision = "pass" if level >= question.passing_level else "fail"
    elif word in _DECISIONS:
        level, decision = None, _DECISIONS[word]
        score = float(decision == "pass")
    else:
        raise UnreadableReply(f"the verdict for “{question.id}” was not pass, fail or unsure")
    if any(entry.get(key) is (decision != "pass") for key in ("pass", "passed")):
        raise UnreadableReply(f"it had two different verdicts for “{question.id}”")
    section = entry.get("section")
    return Verdict(
        id=question.id,
        verdict=decision,
        score=score,
        reason=" ".join(texts_of(entry.get("reason") or entry.get("reasoning"))),
        level=level,
        evidence=" … ".join(texts_of(entry.get("evidence"))) or None,
        confidence=read_confidence(entry.get("confidence")),
        section=str(section) if type(section) in (int, float) else text_of(section) or None,
    )


def _level(word: str, criterion: str, scale: Sequence[str]) -> int:
    """A level by its number or, failing that, by its label."""
    # “1.0” may be a share, the top of the scale, so only plain digits are a level.
    if word in map(str, range(len(scale))):
        return int(word)
    named = [level for level, label in enumerate(scale) if plain(label) == word]
    # On a scale labelled 1 to 5, “5” shows that the judge is not counting from 0.
    if len(named) != 1 or word.isdigit():
        raise UnreadableReply(
            f"the verdict for “{criterion}” was not a level from 0 to {len(scale) - 1}"
        )
    return named[0]


def read_confidence(value: Any) -> float | None:
    """A bare 9 or 90 could be out of anything, so it counts as missing."""
    if isinstance(value, str) and value.endswith("%"):
        percent = number_within(value[:-1], 0, 100)
        return None if percent is None else percent / 100
    return number_within(value, 0, 1)
