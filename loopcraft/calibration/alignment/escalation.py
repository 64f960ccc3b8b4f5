"""Fit the band of probabilities in which a second judge decides."""

from collections.abc import Sequence
from dataclasses import dataclass

from judges.verdicts import Verdict
from loopcraft.spec.nodes import Escalation

# Narrowest, and so cheapest, first.
_BANDS = (("0.3", "0.7"), ("0.2", "0.8"), ("0.1", "0.9"), ("0.02", "0.98"))


@dataclass(frozen=True)
class TwoOpinions:
    label: bool
    verdict: Verdict
    first_passes: bool
    second_passes: bool

    def passes_with(self, escalation: Escalation) -> bool:
        return self.second_passes if escalation.applies_to(self.verdict) else self.first_passes


def escalations_to(model: str) -> list[Escalation]:
    return [Escalation.model_validate({"model": model, "between": band}) for band in _BANDS]


def fit_escalation(items: Sequence[TwoOpinions], candidates: Sequence[Escalation]) -> Escalation:
    """Return the candidate that agrees with the most labels, or the first of those that tie."""
    return max(candidates, key=lambda e: sum(item.passes_with(e) == item.label for item in items))
