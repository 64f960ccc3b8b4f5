"""Decide from the labels whether a judge can tell good from bad on one criterion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from judges.stats.agreement import MIN_EXAMPLES_PER_LABEL, Estimate, agreement
from judges.stats.fitting import Observation, is_clearly_better, with_fitted_cutoffs

# Landis and Koch's lower bound for moderate agreement.
MIN_KAPPA = 0.4
MIN_LABELS_PER_SIDE = 5

_TITLES = {
    "can": "Can tell good from bad",
    "cannot": "Cannot tell good from bad",
    "needs_labels": "Needs more labels",
}


@dataclass(frozen=True)
class Ability:
    state: Literal["can", "cannot", "needs_labels"]
    advice: str = ""

    @property
    def title(self) -> str:
        return _TITLES[self.state]


def ability_of(observations: Sequence[Observation], cutoff: float) -> Ability:
    labels = [observation.label for observation in observations]
    good, bad = labels.count(True), labels.count(False)
    more = Ability(
        "needs_labels",
        f"By your labels, {good} of the texts pass it and {bad} fail it. "
        f"Label {MIN_EXAMPLES_PER_LABEL} of each on this criterion.",
    )
    if min(good, bad) < MIN_LABELS_PER_SIDE:
        return more
    verdicts = [observation.passed for observation in observations]
    if _is_able(kappa := _kappa(labels, verdicts)):
        return Ability("can")
    refitted = with_fitted_cutoffs(observations, cutoff)
    if _is_able(_kappa(labels, refitted)) and is_clearly_better(labels, verdicts, refitted):
        return Ability("can", "It needs another cutoff, which improving the judge can find.")
    if kappa.high < MIN_KAPPA or min(good, bad) >= MIN_EXAMPLES_PER_LABEL:
        return Ability("cannot", "Reword it, make it a check, or use a stronger model.")
    return more


def _kappa(labels: Sequence[bool], verdicts: Sequence[bool]) -> Estimate:
    kappa = agreement(zip(labels, verdicts, strict=True)).kappa
    assert kappa is not None
    return kappa


def _is_able(kappa: Estimate) -> bool:
    return kappa.value >= MIN_KAPPA and kappa.low > 0
