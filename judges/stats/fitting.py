"""Fit a judge's settings to labels, and test them on labels that they were not fitted on."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from judges.stats.agreement import agreement, sign_test

Item = TypeVar("Item")
Setting = TypeVar("Setting")

FOLDS = 10
# The one-sided sign test's level. At this level, a change must correct at least three verdicts.
SIGNIFICANCE_LEVEL = 0.125
MIN_CORRECTIONS = 3
# A cutoff stays this far from 0 and 1, so that it can be written in a few digits.
_MARGIN = 0.0001


@dataclass(frozen=True)
class Observation:
    """A person's label on one criterion of one text, and what the judge said."""

    label: bool
    passed: bool
    # None if no cutoff could change this verdict.
    probability: float | None = None

    def passes_at(self, cutoff: float) -> bool:
        return self.passed if self.probability is None else self.probability >= cutoff


def cross_validate(
    items: Sequence[Item],
    fit: Callable[[Sequence[Item]], Setting],
    predict: Callable[[Item, Setting], bool],
) -> list[bool]:
    """Return each item's prediction under a setting that was fitted without that item's fold."""
    folds = min(FOLDS, len(items))
    fitted = [
        fit([item for n, item in enumerate(items) if n % folds != fold]) for fold in range(folds)
    ]
    return [predict(item, fitted[n % folds]) for n, item in enumerate(items)]


def fit_cutoff(observations: Sequence[Observation], current: float) -> float:
    """Return the cutoff that agrees with the most labels. Ties go to the nearest to `current`."""
    good, bad = (
        sorted(
            o.probability for o in observations if o.label == label and o.probability is not None
        )
        for label in (True, False)
    )
    candidates = [current, *(_between(low, high) for low, high in pairwise(sorted({*good, *bad})))]
    return max(
        candidates,
        key=lambda c: (
            bisect_left(bad, c) - bisect_left(good, c),
            -abs(_log_odds(c) - _log_odds(current)),
        ),
    )


def with_fitted_cutoffs(observations: Sequence[Observation], current: float) -> list[bool]:
    """Return whether each text passes at a cutoff that was fitted on other texts."""
    return cross_validate(
        observations, lambda others: fit_cutoff(others, current), Observation.passes_at
    )


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, _MARGIN), 1 - _MARGIN)
    return math.log(bounded / (1 - bounded))


def _between(low: float, high: float) -> float:
    """Return a round number about midway between two probabilities, in log odds."""
    middle = 1 / (1 + math.exp(-(_log_odds(low) + _log_odds(high)) / 2))
    rounded = (round(middle, digits) for digits in (2, 3))
    return next((value for value in rounded if low < value < high), round(middle, 4))


def is_clearly_better(
    labels: Sequence[bool], before: Sequence[bool], after: Sequence[bool]
) -> bool:
    """Return whether `after` corrects clearly more verdicts than it spoils, and beats chance.

    Without the second condition, a judge could win by giving every text the commoner label.
    """
    changed = [
        new == label for label, old, new in zip(labels, before, after, strict=True) if old != new
    ]
    gained, lost = sum(changed), changed.count(False)
    kappa = agreement(zip(labels, after, strict=True)).kappa
    beats_chance = kappa is not None and kappa.low > 0
    return beats_chance and gained > lost and sign_test(gained, lost) / 2 <= SIGNIFICANCE_LEVEL
