"""Parse a judge's verdicts. Anything unambiguous is accepted, and nothing is guessed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from judges.llm.answers import (
    Record,
    UnreadableReply,
    normalise_word,
    parse_reply,
    read_number,
    read_text,
    read_texts,
    walk_records,
)
from judges.rubric.criteria import Question
from judges.rubric.scoring import level_score
from judges.verdicts import Decision, Verdict

_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("pass", "passed", "yes", "true"), "pass"),
    **dict.fromkeys(("fail", "failed", "no", "false"), "fail"),
    **dict.fromkeys(("unsure", "uncertain", "not sure"), "unsure"),
}
_ID_KEYS = ("id", "criterion", "criterion_id")
_OTHER_VERDICT_KEYS = ("pass", "passed", "final_verdict")
# The repeats are bounded, since a criterion's id may itself be one of these words.
_FAILS_IN_PROSE = (
    r"(?:[ :=*`\"'>→-]{1,20}+|(?:is|should|must|be|a|actually|criterion)\b){1,20}+fail(?:s|ed)?\b"
)


def read_verdicts(
    reply: str, questions: Sequence[Question], *, cut_off: bool, judged: str = ""
) -> list[Verdict]:
    parsed = parse_reply(reply, "verdicts?", cut_off=cut_off, judged=judged)
    entries = list(_find_entries(parsed.values))
    if not entries:
        raise UnreadableReply("it held no verdicts")
    by_id = _group_by_id(entries, {question.id for question in questions})
    verdicts = [_resolve_verdict(question, by_id[question.id]) for question in questions]
    for verdict in verdicts:
        retraction = rf"(?<![\w-]){re.escape(verdict.id)}{_FAILS_IN_PROSE}"
        if verdict.verdict == "pass" and re.search(retraction, parsed.prose, re.IGNORECASE):
            raise UnreadableReply(f"it had two different verdicts for “{verdict.id}”")
    return verdicts


def _find_entries(values: list[Any]) -> Iterator[Record]:
    """Yield the verdict entries, each of which has an id field or is keyed by its id in a map."""
    for record in walk_records(values):
        if id_key := next((key for key in _ID_KEYS if key in record), None):
            yield {**record, "id": record[id_key]}
            continue
        for name, value in record.items():
            if isinstance(value, dict) and "verdict" in value and "id" not in value:
                yield {**value, "id": name}
        if isinstance(by_name := record.get("verdicts"), dict) and "id" not in by_name:
            yield from _flat_entries(by_name)
    for value in values:
        if isinstance(value, dict) and all(
            normalise_word(v) in ("pass", "fail", "unsure") for v in value.values()
        ):
            yield from _flat_entries(value)


def _flat_entries(by_name: Record) -> Iterator[Record]:
    return ({"id": n, "verdict": v} for n, v in by_name.items() if not isinstance(v, dict))


def _group_by_id(entries: list[Record], ids: set[str]) -> dict[str, list[Record]]:
    """Group entries by criterion. An inexact id is accepted if it matches only one criterion."""
    by_normalised_id = defaultdict(list)
    for known in ids:
        by_normalised_id[normalise_word(known)].append(known)
    by_id = defaultdict(list)
    for entry in entries:
        given = str(entry["id"])
        candidates = [given] if given in ids else by_normalised_id[normalise_word(given)]
        if len(candidates) == 1:
            by_id[candidates[0]].append(entry)
    return by_id


def _resolve_verdict(question: Question, entries: list[Record]) -> Verdict:
    readings = [_read_entry(entry, question) for entry in entries]
    if not readings:
        raise UnreadableReply(f"it had no verdict for “{question.id}”")
    if len({(reading.verdict, reading.level) for reading in readings}) > 1:
        raise UnreadableReply(f"it had two different verdicts for “{question.id}”")
    # If a verdict is given twice, keep the one with the lower confidence.
    return min(readings, key=lambda r: 2 if r.confidence is None else r.confidence)


def _read_entry(entry: Record, question: Question) -> Verdict:
    if entry.get("verdict") is None:
        raise UnreadableReply(f"it had no verdict for “{question.id}”")
    word = normalise_word(entry["verdict"])
    decision: Decision
    is_a_label = word != "unsure" and word in map(normalise_word, question.scale or ())
    if question.scale is not None and (is_a_label or _DECISIONS.get(word) != "unsure"):
        level = _read_level(word, question.id, question.scale)
        score = float(level_score(question, level))
        decision = "pass" if level >= question.passing_level else "fail"
    elif word in _DECISIONS:
        level, decision = None, _DECISIONS[word]
        score = float(decision == "pass")
    else:
        raise UnreadableReply(f"the verdict for “{question.id}” was not pass, fail or unsure")
    other_decisions = (
        _DECISIONS.get(normalise_word(entry.get(key))) for key in _OTHER_VERDICT_KEYS
    )
    if any(other and (other == "pass") != (decision == "pass") for other in other_decisions):
        raise UnreadableReply(f"it had two different verdicts for “{question.id}”")
    section = entry.get("section")
    return Verdict(
        id=question.id,
        verdict=decision,
        score=score,
        reason=" ".join(read_texts(entry.get("reason") or entry.get("reasoning"))),
        level=level,
        evidence=" … ".join(read_texts(entry.get("evidence"))) or None,
        confidence=read_confidence(entry.get("confidence")),
        section=str(section) if type(section) in (int, float) else read_text(section) or None,
    )


def _read_level(word: str, criterion: str, scale: Sequence[str]) -> int:
    """Return the level that `word` gives by its number, or else by its label."""
    # “1.0” may mean 100%, the top of the scale, so only plain digits are read as a level.
    if word in map(str, range(len(scale))):
        return int(word)
    matching = [level for level, label in enumerate(scale) if normalise_word(label) == word]
    # On a scale labelled 1 to 5, “5” shows that the judge is not counting from 0.
    if len(matching) != 1 or word.isdigit():
        raise UnreadableReply(
            f"the verdict for “{criterion}” was not a level from 0 to {len(scale) - 1}"
        )
    return matching[0]


def read_confidence(value: Any) -> float | None:
    """Return a confidence from 0 to 1. A bare 9 or 90 has no known scale, so it gives None."""
    if isinstance(value, str) and value.endswith("%"):
        percent = read_number(value[:-1], 0, 100)
        return None if percent is None else percent / 100
    return read_number(value, 0, 1)
