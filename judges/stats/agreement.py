"""Measure how well a judge agrees with a person. Every figure has a 95% confidence interval."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import comb

from judges.stats.intervals import wilson

# Whether the person passed a text, and whether the judge did.
Pair = tuple[bool, bool]

# With fewer good or bad examples than this, a judge that gets them all right may still have a true
# error rate of 20%.
MIN_EXAMPLES_PER_LABEL = 15
_POSTERIOR_SAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Rate(Estimate):
    hits: int
    total: int


def rate(hits: int, total: int) -> Rate | None:
    """Return the share `hits / total` with its interval, or None if `total` is 0."""
    return Rate(hits / total, *wilson(hits, total), hits, total) if total else None


@dataclass(frozen=True)
class Agreement:
    """Agreement figures. A figure is None if there are no examples to compute it from."""

    agreement: Rate | None
    kappa: Estimate | None
    # Shares of the texts that the person failed, and of those that the person passed.
    false_passes: Rate | None
    false_fails: Rate | None
    too_few: bool


def agreement(pairs: Iterable[Pair]) -> Agreement:
    counts = Counter(pairs)
    true_passes, false_fails = counts[True, True], counts[True, False]
    false_passes, true_fails = counts[False, True], counts[False, False]
    good, bad = true_passes + false_fails, false_passes + true_fails
    return Agreement(
        agreement=rate(true_passes + true_fails, good + bad),
        kappa=_kappa_with_interval(true_passes, false_fails, false_passes, true_fails)
        if good and bad
        else None,
        false_passes=rate(false_passes, bad),
        false_fails=rate(false_fails, good),
        too_few=min(good, bad) < MIN_EXAMPLES_PER_LABEL,
    )


def kappa(true_passes: float, false_fails: float, false_passes: float, true_fails: float) -> float:
    """Return Cohen's kappa for a confusion matrix, or 0 if both sides always give one answer."""
    good, bad = true_passes + false_fails, false_passes + true_fails
    passed, failed = true_passes + false_passes, false_fails + true_fails
    denominator = good * failed + passed * bad
    if not denominator:
        return 0.0
    return 2 * (true_passes * true_fails - false_fails * false_passes) / denominator


@lru_cache(maxsize=1000)
def _kappa_with_interval(*cells: int) -> Estimate:
    """Estimate kappa, with an interval sampled from the Jeffreys posterior.

    The textbook interval has zero width when a few texts all agree.
    """
    rng = random.Random(0)
    samples = sorted(
        kappa(*(rng.gammavariate(n + 0.5, 1) for n in cells)) for _ in range(_POSTERIOR_SAMPLES)
    )
    value, tail = kappa(*cells), _POSTERIOR_SAMPLES // 40
    return Estimate(value, min(samples[tail], value), max(samples[-1 - tail], value))


def chance_within_rounds(false_passes: Rate, rounds: int) -> Estimate:
    """Return the chance that at least one of `rounds` independently judged bad drafts passes."""
    chances = (false_passes.value, false_passes.low, false_passes.high)
    return Estimate(*(1 - (1 - chance) ** rounds for chance in chances))


def sign_test(wins: int, losses: int) -> float:
    """Return the two-sided p-value of this split, if the two judges are equally good."""
    total = wins + losses
    return min(2 * sum(comb(total, n) for n in range(min(wins, losses) + 1)) / (1 << total), 1)
