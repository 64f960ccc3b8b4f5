"""Compare versions of one criterion on its held-out labels, and choose one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from judges.stats.calibration import Judged
from judges.stats.fitting import (
    MIN_CORRECTIONS,
    cross_validate,
    fit_cutoff,
    is_clearly_better,
    with_fitted_cutoffs,
)
from judges.verdicts import Verdict
from loopcraft.calibration.alignment.changes import KeyChange
from loopcraft.calibration.criterion_labels import cutoff_of, observe, verdict_on
from loopcraft.spec.nodes import Evaluator


@dataclass(frozen=True)
class Version:
    """A version of a criterion, with its result on each of the held-out texts."""

    title: str
    changes: tuple[KeyChange, ...]
    verdicts: Sequence[Verdict]
    passes: Sequence[bool]
    cutoff: float


class Versions:
    """A criterion as it is now, and the changes to it that were tried."""

    def __init__(
        self, node: Evaluator, name: str, labels: Mapping[int, bool], baseline: Mapping[int, Judged]
    ) -> None:
        self._node, self.name = node, name
        self.numbers, self.labels = list(labels), list(labels.values())
        self.current = self._version("", (), baseline)
        self.tried = list(self._with_cutoff(self.current))

    def add(self, title: str, change: KeyChange, results: Mapping[int, Judged]) -> None:
        """Add a change to the prompt, alone and with a fitted cutoff. Add cheaper ones first."""
        version = self._version(title, (change,), results)
        self.tried += [version, *self._with_cutoff(version)]

    def agreed(self, version: Version) -> int:
        return sum(a == b for a, b in zip(self.labels, version.passes, strict=True))

    @property
    def mistakes(self) -> int:
        return len(self.labels) - self.agreed(self.current)

    @property
    def has_both_labels(self) -> bool:
        return len(set(self.labels)) == 2

    @property
    def can_improve(self) -> bool:
        """Return whether any change could do clearly better. If not, none is paid for."""
        return self.mistakes >= MIN_CORRECTIONS and self.has_both_labels

    @cached_property
    def best(self) -> Version:
        """Return the version to keep, once all have been added.

        The best of several owes something to luck. So the choice is cross-validated too: each text
        counts with the verdict of the version that did best on the other texts.
        """

        def choose(positions: Sequence[int]) -> Version:
            return max(
                self.tried, key=lambda v: sum(v.passes[n] == self.labels[n] for n in positions)
            )

        if not self.tried:
            return self.current
        everything = range(len(self.labels))
        passes = cross_validate(everything, choose, lambda n, version: version.passes[n])
        if is_clearly_better(self.labels, self.current.passes, passes):
            return replace(choose(everything), passes=passes)
        return self.current

    def _version(
        self, title: str, changes: tuple[KeyChange, ...], results: Mapping[int, Judged]
    ) -> Version:
        missing = Verdict(self.name, "error", 0, "")
        verdicts = [
            verdict_on(results[n], self.name) if n in results else missing for n in self.numbers
        ]
        # A change that leaves a text with no verdict is counted as wrong on it.
        passes = [
            not label if verdict is missing else verdict.verdict == "pass"
            for verdict, label in zip(verdicts, self.labels, strict=True)
        ]
        return Version(title, changes, verdicts, passes, cutoff_of(self._node, self.name))

    def _with_cutoff(self, version: Version) -> Iterator[Version]:
        observations = [
            replace(observe(self._node, verdict, label=label), passed=passes)
            for verdict, label, passes in zip(
                version.verdicts, self.labels, version.passes, strict=True
            )
        ]
        cutoff = fit_cutoff(observations, version.cutoff)
        if self.can_improve and cutoff != version.cutoff:
            title = f"{version.title} and a cutoff" if version.title else "A cutoff"
            changes = (*version.changes, KeyChange(self.name, "cutoff", f"{cutoff:g}"))
            passes = with_fitted_cutoffs(observations, version.cutoff)
            yield Version(f"{title} of {cutoff:g}", changes, version.verdicts, passes, cutoff)
