"""Fit the band of probabilities in which a second judge decides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from judges.stats.calibration import Judged
from judges.stats.fitting import cross_validate, is_clearly_better
from judges.verdicts import Verdict
from loopcraft.base.formatting import counted
from loopcraft.calibration.alignment.changes import KeyChange
from loopcraft.calibration.alignment.result import Attempt
from loopcraft.calibration.alignment.split import Passes
from loopcraft.calibration.alignment.versions import Versions
from loopcraft.gateway.names import short_name
from loopcraft.spec.nodes import Escalation

# Narrowest, and so cheapest, first.
_BANDS = (("0.3", "0.7"), ("0.2", "0.8"), ("0.1", "0.9"), ("0.02", "0.98"))


@dataclass(frozen=True)
class FittedEscalation:
    attempt: Attempt
    change: KeyChange
    passes: Passes


@dataclass(frozen=True)
class _TwoOpinions:
    key: tuple[str, int]
    label: bool
    first: Verdict
    first_passes: bool
    second_passes: bool

    def passes_with(self, escalation: Escalation) -> bool:
        return self.second_passes if escalation.applies_to(self.first) else self.first_passes


def doubtful_texts(versions: Versions, model: str) -> list[int]:
    """Return the numbers of the texts that any of the bands would escalate."""
    widest, verdicts = _escalations(model)[-1], map(_first_verdict, versions.best.verdicts)
    return [n for n, v in zip(versions.numbers, verdicts, strict=True) if widest.applies_to(v)]


def fit_escalation(
    criteria: Sequence[Versions], model: str, second: Mapping[int, Judged]
) -> FittedEscalation:
    """Fit one band to all the criteria. `second` has the model's results on the doubtful texts."""
    candidates = _escalations(model)

    def fit(items: Sequence[_TwoOpinions]) -> Escalation:
        return max(
            candidates, key=lambda e: sum(item.passes_with(e) == item.label for item in items)
        )

    items = [item for versions in criteria for item in _two_opinions(versions, second)]
    labels, band = [item.label for item in items], fit(items)
    before = [passes for versions in criteria for passes in versions.best.passes]
    after = cross_validate(items, fit, _TwoOpinions.passes_with)
    sent = sum(band.applies_to(item.first) for item in items)
    attempt = Attempt(
        f"Sending {sent:,} of {counted(len(items), 'verdict')} to {short_name(model)}",
        sum(a == b for a, b in zip(labels, after, strict=True)),
        is_clearly_better(labels, before, after),
    )
    change = KeyChange(None, "escalate", band.model_dump(mode="json"))
    return FittedEscalation(
        attempt, change, {item.key: passes for item, passes in zip(items, after, strict=True)}
    )


def _escalations(model: str) -> list[Escalation]:
    return [Escalation.model_validate({"model": model, "between": band}) for band in _BANDS]


def _first_verdict(verdict: Verdict) -> Verdict:
    """Return a verdict that is in the same bands as the first judge's was."""
    return replace(verdict, verdict="unsure") if verdict.escalated else verdict


def _two_opinions(versions: Versions, second: Mapping[int, Judged]) -> Iterator[_TwoOpinions]:
    best, name = versions.best, versions.name
    rows = zip(versions.numbers, versions.labels, best.verdicts, best.passes, strict=True)
    for number, label, verdict, passes in rows:
        if verdict.escalated:
            passes = verdict.probability is not None and verdict.probability >= best.cutoff
        verdicts = second[number].verdicts if number in second else ()
        # A text that the second judge left with no verdict is counted as wrong.
        second_passes = next((v.verdict == "pass" for v in verdicts if v.id == name), not label)
        yield _TwoOpinions((name, number), label, _first_verdict(verdict), passes, second_passes)
