"""Diagnose runs that stop improving."""

from itertools import pairwise, takewhile

from judges.diagnoses.tradeoffs import is_rising
from judges.diagnoses.types import (
    MIN_ROUNDS,
    MISS,
    PASS,
    Diagnosis,
    RoundHistory,
    RoundRecord,
    format_criteria,
    is_rare,
)

# Scores within this range of each other count as a plateau.
PLATEAU_RANGE = 0.05


def stuck(run: RoundHistory) -> Diagnosis | None:
    """Diagnose a generator that returned the same draft in the last rounds."""
    last = run.rounds[-1]
    repeats = list(takewhile(last.repeats, reversed(run.rounds)))
    if run.passed or last.cut_off or len(repeats) < 2:
        return None
    return run.build_diagnosis(
        "stuck",
        f"The generator returned the same draft in rounds {repeats[-1].number} to {last.number}, "
        "whatever it was told.",
        "Raise the generator's temperature, or give it a stronger model.",
        last.missed,
        (repeats[-1], last),
    )


def unreachable_criteria(run: RoundHistory) -> Diagnosis | None:
    """Diagnose criteria that almost never pass, in this run and in recent ones."""
    # While the score is rising, this run alone does not show that a criterion is out of reach.
    min_misses = len(run.distinct_rounds) + 1 if is_rising(run) else MIN_ROUNDS
    counts = {
        name: (results.count(PASS), results.count(MISS)) for name, results in run.columns.items()
    }
    blocking = [
        name
        for name, (passes, misses) in counts.items()
        if misses >= min_misses and is_rare(passes, misses)
        # A run can pass with a criterion still failing. That criterion did not hold it back.
        if name in (run.rounds[-1].met if run.passed else run.rounds[-1].missed)
    ]
    # A holistic evaluator's one verdict says only that the run did not pass.
    if run.threshold is None or not blocking:
        return None
    passes, misses = max(counts[name] for name in blocking)
    how_often = f"passed in only {passes} of" if passes else "never passed, in"
    is_doubtful = run.passed and blocking[0] in run.asked
    caveat = " This pass may be a mistake by the judge." if is_doubtful else ""
    return run.build_diagnosis(
        "bar_too_high",
        f"{format_criteria(blocking)} {how_often} {passes + misses} drafts"
        f"{run.scope_suffix}.{caveat}",
        f"Loosen {format_criteria(blocking)}, or give the generator what it needs to meet "
        f"{'them' if len(blocking) > 1 else 'it'}.",
        blocking,
        run.distinct_rounds[-MIN_ROUNDS:],
    )


def persistent_failures(run: RoundHistory) -> Diagnosis | None:
    """Diagnose criteria that the last rounds all failed, whether or not other runs meet them."""
    if run.passed or run.threshold is None or is_rising(run):
        return None
    streaks = {name: _failures_since_last_pass(run, name) for name in run.rounds[-1].missed}
    longest = max((streaks[name] for name in run.in_rubric_order(streaks)), key=len, default=[])
    if len(longest) < MIN_ROUNDS:
        return None
    failing = run.in_rubric_order(name for name in streaks if len(streaks[name]) == len(longest))
    them = "them" if len(failing) > 1 else "it"
    return run.build_diagnosis(
        "bar_too_high",
        f"{format_criteria(failing)} failed {len(longest)} times in a row: no revision "
        f"fixed {them}.",
        f"Check that the inputs give the generator what it needs to meet {them}, and say how in "
        "its prompt.",
        failing,
        longest[-MIN_ROUNDS:],
    )


def _failures_since_last_pass(run: RoundHistory, name: str) -> list[RoundRecord]:
    since = takewhile(lambda record: name not in record.met, reversed(run.rounds))
    return [record for record in since if name in record.missed][::-1]


def level_score(run: RoundHistory) -> Diagnosis | None:
    """Diagnose a score that has levelled off below a pass."""
    recent = run.distinct_rounds[-MIN_ROUNDS:]
    scores = [record.score for record in recent]
    if (
        len(recent) < MIN_ROUNDS
        or max(scores) - min(scores) > PLATEAU_RANGE + 1e-9
        or is_rising(run)
    ):
        return None
    if run.passed or all(a.met & b.missed for a, b in pairwise(recent)):
        return None
    needed = ""
    if run.threshold and scores[-1] < run.threshold:
        needed = f", under the {run.threshold:.0%} needed"
    missed = run.in_rubric_order(recent[-1].missed)
    return run.build_diagnosis(
        "bar_too_high",
        f"The score levelled off at about {scores[-1]:.0%}{needed}.",
        f"Loosen {format_criteria(missed)}."
        if run.threshold
        else "Ask for less in the instructions.",
        missed,
        recent,
    )


def too_little_evidence(run: RoundHistory) -> Diagnosis:
    """Explain that a run which hit its limit shows no known failure mode."""
    message = "The evidence is too thin for a diagnosis: these rounds show no pattern."
    suggestion = "Continue as a new run for two more rounds."
    if run.rounds[-1].cut_off:
        message = "The evidence is too thin for a diagnosis: the last draft was cut off."
        suggestion = "Raise the generator's limit on tokens per reply."
    last = run.rounds[-1]
    return run.build_diagnosis("too_little_evidence", message, suggestion, last.missed, [last])
