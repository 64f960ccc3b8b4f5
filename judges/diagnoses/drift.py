"""Diagnose judge drift: a verdict that flips although the relevant text did not change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from judges.diagnoses.types import Diagnosis, RoundHistory, RoundRecord, format_criteria
from judges.text.quotes import locate
from judges.verdicts import Verdict

# Two drafts at least this similar count as unchanged.
UNCHANGED_SIMILARITY = 0.9
# A fail that becomes a pass needs a stricter threshold, since a small edit may be a real fix.
UNFIXED_SIMILARITY = 0.97
# Every judge makes some mistakes. If the run passed or many verdicts have been compared, flips are
# reported only when they reach this rate.
MIN_FLIP_RATE = 0.125
# This many flips in earlier runs cast doubt on a run that has none.
MIN_EARLIER_FLIPS = 4
_MIN_COMPARISONS_FOR_RATE = 20
_ADVICE = "Reword {} to ask for something that can be pointed at in the text."
# Matching two texts takes quadratic time.
_MAX_WORDS_MATCHED = 2000


@dataclass(frozen=True)
class _Flip:
    before: RoundRecord
    after: RoundRecord
    criterion: str
    # The quoted evidence that is still in the draft, or None if the whole draft is unchanged.
    quote: str | None


def judge_drift(run: RoundHistory) -> Diagnosis | None:
    flips = list(_find_flips(run))
    flipped = [flip.criterion for flip in flips]
    flipped += [criterion for earlier in run.earlier for criterion in earlier.flipped]
    compared = _count_compared(run) + sum(earlier.compared for earlier in run.earlier)
    is_common = len(flipped) >= MIN_FLIP_RATE * compared
    if not flips:
        is_in_doubt = is_common and len(flipped) >= MIN_EARLIER_FLIPS
        return _diagnose_earlier_drift(run, flipped) if is_in_doubt else None
    last = flips[-1]
    passed_by_luck = last.after.passed and last.quote is None
    is_excused = run.passed or compared >= _MIN_COMPARISONS_FOR_RATE
    if is_excused and not (is_common or passed_by_luck):
        return None
    criteria = run.in_rubric_order(flip.criterion for flip in flips)
    first_verdict = "passed" if last.criterion in last.before.met else "failed"
    why = "the text that it quoted is still there" if last.quote else "the draft hardly changed"
    total = f" In all, {len(flips)} verdicts flipped this way." if len(flips) > 1 else ""
    return run.build_diagnosis(
        "judge_drift",
        f"The judge {first_verdict} {format_criteria([last.criterion])} in round "
        f"{last.before.number}, and said the opposite in round {last.after.number}, "
        f"though {why}.{total}",
        _ADVICE.format(format_criteria(criteria)),
        criteria,
        (last.before, last.after),
        last.quote,
    )


def _diagnose_earlier_drift(run: RoundHistory, flipped: list[str]) -> Diagnosis:
    criteria = run.in_rubric_order(flipped)
    return run.build_diagnosis(
        "judge_drift",
        f"In recent runs, {len(flipped)} verdicts flipped on text that had not changed, so this "
        "run's verdicts are in doubt too.",
        _ADVICE.format(format_criteria(criteria)),
        criteria,
        run.rounds[-1:],
    )


def summarise_flips(run: RoundHistory) -> tuple[tuple[str, ...], int]:
    """Return the criterion of each flipped verdict, and the number of verdicts compared."""
    return tuple(flip.criterion for flip in _find_flips(run)), _count_compared(run)


def _comparable_rounds(run: RoundHistory) -> Iterator[tuple[RoundRecord, RoundRecord]]:
    """Yield consecutive rounds with the same references, since a new one can justify a flip."""
    return ((a, b) for a, b in pairwise(run.rounds) if a.references == b.references)


def _count_compared(run: RoundHistory) -> int:
    """Count the passes that were judged again on a new draft. Failures are expected to change."""
    steps = (step for step in _comparable_rounds(run) if step[0].draft != step[1].draft)
    return sum(len(a.met & (b.met | b.missed) & run.asked) for a, b in steps)


def _find_flips(run: RoundHistory) -> Iterator[_Flip]:
    for before, after in _comparable_rounds(run):
        flipped = [
            (old, new)
            for old, new in zip(before.verdicts, after.verdicts, strict=True)
            if old.id in run.asked and {old.verdict, new.verdict} == {"pass", "fail"}
        ]
        similarity = _similarity(before, after) if flipped else 0
        for old, new in flipped:
            is_still_there = _evidence_occurs_in(old, after)
            was_there = _evidence_occurs_in(new, before)
            was_removed = old.evidence_found and not is_still_there
            was_added = new.evidence_found and not was_there
            if was_removed or was_added:
                continue
            if old.verdict == "pass":
                is_same, evidence_unchanged = similarity >= UNCHANGED_SIMILARITY, is_still_there
            else:
                # Changing a word or two can be the fix, and the quoted text can survive that fix.
                is_same = similarity >= (1 if after.passed else UNFIXED_SIMILARITY)
                evidence_unchanged = is_still_there and was_there
            if is_same or evidence_unchanged:
                yield _Flip(before, after, old.id, None if is_same else old.evidence)


def _evidence_occurs_in(verdict: Verdict, record: RoundRecord) -> bool:
    """Return whether the verdict's quoted evidence occurs in the round's draft."""
    quote = verdict.evidence_found and verdict.evidence
    return bool(quote and locate(quote, record.draft))


def _tokenise(record: RoundRecord) -> list[str]:
    """Split the draft into words, or characters if it has few spaces. Drop final punctuation."""
    text = record.draft.strip().rstrip(".!。")
    return list(text) if len(text) > 20 * len(record.words) else re.findall(r"\S+|\n", text)


def _similarity(before: RoundRecord, after: RoundRecord) -> float:
    """Return the drafts' similarity from 0 to 1, or an upper bound if they are long or unalike."""
    old, new = _tokenise(before), _tokenise(after)
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    upper_bound = matcher.quick_ratio()
    if upper_bound < UNCHANGED_SIMILARITY or len(new) > _MAX_WORDS_MATCHED:
        return upper_bound
    return matcher.ratio()
