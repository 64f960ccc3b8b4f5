"""Diagnose runs in which fixing one criterion breaks another."""

from itertools import combinations, pairwise
from statistics import mean

from judges.diagnoses.types import (
    MIN_ROUNDS,
    MISS,
    PASS,
    Diagnosis,
    RoundHistory,
    format_criteria,
    is_rare,
)

MIN_FAILURES_PER_ROUND = 2.5
# The largest overlap (intersection over union) between the failures of consecutive rounds at which
# they still count as different failures.
MAX_FAILURE_OVERLAP = 0.6
# Two criteria often alternate for a few rounds by chance. So each must pass this many times while
# the other fails, before they count as contradictory.
MIN_PASSES_ALONE = 4


def split_the_task(run: RoundHistory) -> Diagnosis | None:
    """Diagnose a rubric on which many criteria fail, and different ones in each round."""
    rounds = run.distinct_rounds
    if run.passed or len(rounds) < MIN_ROUNDS:
        return None
    failures_per_round = mean(len(record.missed) for record in rounds)
    if failures_per_round < MIN_FAILURES_PER_ROUND:
        return None
    steps = list(pairwise(rounds))
    overlap = mean(len(a.missed & b.missed) / max(len(a.missed | b.missed), 1) for a, b in steps)
    # A draft that only improves also fails different criteria each round, so count regressions.
    regressions = [len(a.met & b.missed) for a, b in steps]
    if overlap > MAX_FAILURE_OVERLAP or mean(regressions) < 1:
        return None
    failing = frozenset[str]().union(*(record.missed for record in rounds))
    return run.build_diagnosis(
        "split_the_task",
        f"About {failures_per_round:.0f} criteria failed in each "
        f"round, and not the same ones: {len(failing)} of the {len(run.criteria)} failed at "
        "some point.",
        "Split the task into stages, each with a generator and a shorter rubric of its own.",
        failing,
        rounds[-MIN_ROUNDS:],
    )


def contradictory_criteria(run: RoundHistory) -> Diagnosis | None:
    """Diagnose two criteria that each pass often, and that no known text meets together."""
    if run.passed:
        return None
    passes = {name: _bitmask(results, PASS) for name, results in run.columns.items()}
    misses = {name: _bitmask(results, MISS) for name, results in run.columns.items()}
    pairs = []
    for a, b in combinations(run.criteria, 2):
        only_a, only_b = (passes[a] & misses[b]).bit_count(), (passes[b] & misses[a]).bit_count()
        fewer, alone = min(only_a, only_b), only_a + only_b
        # Next to a criterion that hardly ever passes, any other would look like its opposite.
        if fewer >= MIN_PASSES_ALONE and not is_rare(fewer, alone) and not run.can_meet_both(a, b):
            pairs.append((alone, a, b))
    if not pairs:
        return None
    alone, a, b = max(pairs, key=lambda pair: pair[0])
    last_met_in = {name: record for record in run.distinct_rounds for name in record.met}
    latest = [last_met_in.get(a), last_met_in.get(b)]
    return run.build_diagnosis(
        "contradictory_criteria",
        f"{format_criteria([a, b])} each pass, but never together: in {alone} "
        f"rounds{run.scope_suffix}, one passed and the other failed.",
        "Loosen one of the two, so that one text can meet both.",
        (a, b),
        [record for record in run.distinct_rounds if record in latest] or run.rounds[-1:],
    )


def _bitmask(results: str, wanted: str) -> int:
    """Return a bitmask of the positions in `results` that equal `wanted`."""
    return sum(1 << n for n, result in enumerate(results) if result == wanted)


def infinite_polish(run: RoundHistory) -> Diagnosis | None:
    """Diagnose revisions that trade one failure for another, or improve without passing."""
    if len(run.distinct_rounds) < MIN_ROUNDS:
        return None
    return _diagnose_trades(run) or _diagnose_slow_rise(run)


def _diagnose_trades(run: RoundHistory) -> Diagnosis | None:
    """Diagnose revisions that fix one criterion and break another.

    A failed required check causes the questions to be skipped, so any failure that disappears
    counts as a fix.
    """
    fixes = [(a, b) for a, b in pairwise(run.distinct_rounds) if a.missed - b.missed]
    trades = [(a, b) for a, b in fixes if b.missed - a.missed]
    if len(trades) < MIN_ROUNDS - 1 or 2 * len(trades) < len(fixes):
        return None
    broke_a_pass = any(a.met & b.missed for a, b in trades)
    if not broke_a_pass or (run.passed and not _earlier_runs_traded(run)):
        return None
    before, after = trades[-1]
    gone = run.in_rubric_order(before.missed - after.missed)
    new = run.in_rubric_order(after.missed - before.missed)
    return run.build_diagnosis(
        "infinite_polish",
        f"{len(trades)} revisions traded one failure for another. Round {after.number} failed "
        f"{format_criteria(new)} in place of {format_criteria(gone)}.",
        "State every requirement in the generator's prompt, so that a revision keeps them all.",
        (name for a, b in trades for name in a.missed ^ b.missed),
        run.distinct_rounds[-2:],
    )


def _earlier_runs_traded(run: RoundHistory) -> bool:
    """Return whether most fixes in earlier runs also broke another criterion."""
    steps = (pair for earlier in run.earlier for pair in pairwise(earlier.rows))
    changes = [set(zip(a, b, strict=True)) for a, b in steps]
    broke = [(PASS, MISS) in change for change in changes if (MISS, PASS) in change]
    return len(broke) >= MIN_ROUNDS and 2 * sum(broke) > len(broke)


def is_rising(run: RoundHistory) -> bool:
    scores = [record.score for record in run.distinct_rounds[-MIN_ROUNDS:]]
    return len(scores) == MIN_ROUNDS and all(a < b for a, b in pairwise(scores))


def _diagnose_slow_rise(run: RoundHistory) -> Diagnosis | None:
    """Diagnose a score that rose in each recent round without reaching a pass."""
    if run.passed or not is_rising(run):
        return None
    first, *_, last = run.distinct_rounds[-MIN_ROUNDS:]
    gain = (last.score - first.score) / (MIN_ROUNDS - 1)
    is_near = run.threshold is not None and last.score + 2 * gain >= run.threshold
    return run.build_diagnosis(
        "infinite_polish",
        f"The score rose in each of the last rounds, from {first.score:.0%} to {last.score:.0%}, "
        "and never reached a pass.",
        "Raise the round cap by two." if is_near else "Ask for less, or use a stronger model.",
        last.missed,
        run.distinct_rounds[-2:],
    )
