"""Reading a judge's reply: all that can be read with certainty, and no guesses."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from judges.criteria import Question
from judges.loose_json import split_json
from judges.scoring import level_score
from judges.thinking import without_thinking
from judges.verdicts import Decision, Verdict

_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("pass", "passed", "yes", "true"), "pass"),
    **dict.fromkeys(("fail", "failed", "no", "false"), "fail"),
    "unsure": "unsure",
}
_VERDICT_KEY = re.compile(r"""["']verdicts?["']\s*:|[{,]\s*verdicts?\s*:""", re.IGNORECASE)


class UnreadableReply(Exception):
    """Says why, and never quotes the reply: the words go back into the judge's prompt."""


def read_verdicts(reply: str, questions: Sequence[Question], *, cut_off: bool) -> list[Verdict]:
    if cut_off:
        raise UnreadableReply("it was cut off at the token limit")
    answer = without_thinking(reply)
    if not answer.strip():
        raise UnreadableReply("it was empty")
    entries = list(_entries(answer))
    if not entries:
        raise UnreadableReply("it held no verdicts")
    ids = {question.id for question in questions}
    return [_verdict_on(question, entries, ids) for question in questions]


def _entries(answer: str) -> Iterator[dict[str, Any]]:
    for piece in split_json(answer):
        if not isinstance(piece, str):
            yield from _entries_within(piece)
        elif _VERDICT_KEY.search(piece):
            # What could not be parsed may be the judge's real answer, and the rest a quotation.
            raise UnreadableReply("its JSON was broken")


def _entries_within(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        if "id" in value:
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _entries_within(item)


def _verdict_on(question: Question, entries: list[dict[str, Any]], ids: set[str]) -> Verdict:
    readings = [_read(entry, question) for entry in entries if _names(entry, question.id, ids)]
    if not readings:
        raise UnreadableReply(f"it had no verdict for “{question.id}”")
    if len({(reading.verdict, reading.level) for reading in readings}) > 1:
        raise UnreadableReply(f"it had two different verdicts for “{question.id}”")
    return readings[-1]


def _names(entry: dict[str, Any], wanted: str, ids: set[str]) -> bool:
    given = str(entry["id"])
    if given in ids:
        return given == wanted
    return [known for known in ids if _plain(known) == _plain(given)] == [wanted]


def _read(entry: dict[str, Any], question: Question) -> Verdict:
    if entry.get("verdict") is None:
        raise UnreadableReply(f"it had no verdict for “{question.id}”")
    word = _plain(entry["verdict"])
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
    reason, evidence = entry.get("reason"), entry.get("evidence")
    return Verdict(
        id=question.id,
        verdict=decision,
        score=score,
        reason=reason if isinstance(reason, str) else "",
        level=level,
        evidence=evidence if isinstance(evidence, str) else None,
        confidence=_confidence(entry.get("confidence")),
    )


def _level(word: str, criterion: str, scale: Sequence[str]) -> int:
    """A level by its number or, failing that, by its label."""
    if word in map(str, range(len(scale))):
        return int(word)
    named = [level for level, label in enumerate(scale) if _plain(label) == word]
    # On a scale labelled 1 to 5, “5” shows that the judge is not counting from 0.
    if len(named) != 1 or word.isdigit():
        raise UnreadableReply(
            f"the verdict for “{criterion}” was not a level from 0 to {len(scale) - 1}"
        )
    return named[0]


def _confidence(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= 1 else None


def _plain(value: Any) -> str:
    return str(value).strip().casefold()
