"""What an alignment found. It is stored as JSON, so a new field needs a default."""

from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from judges.stats.ability import Ability
from judges.stats.agreement import Rate, rate
from loopcraft.base.formatting import counted
from loopcraft.calibration.alignment.changes import KeyChange


@dataclass(frozen=True)
class Attempt:
    """A change that was tried, and how many of the held-out labels the judge then agreed with."""

    title: str
    agreed: int
    kept: bool = False


@dataclass(frozen=True)
class Comparison:
    """The attempts on one criterion or, if `criterion` is None, on the whole evaluator."""

    criterion: str | None
    labels: int
    agreed_before: int
    attempts: tuple[Attempt, ...]
    # What was not tried, and why.
    note: str = ""
    ability: Ability | None = None

    def with_nothing_kept(self) -> "Comparison":
        return replace(self, attempts=tuple(replace(one, kept=False) for one in self.attempts))


@dataclass(frozen=True)
class Alignment:
    comparisons: tuple[Comparison, ...]
    changes: tuple[KeyChange, ...]
    diff: str
    # The number of held-out labels, and how many of them the judge agrees with.
    labels: int
    agreed_before: int
    agreed_after: int

    @property
    def improved(self) -> bool:
        return bool(self.changes)

    @property
    def before(self) -> Rate | None:
        return rate(self.agreed_before, self.labels)

    @property
    def after(self) -> Rate | None:
        return rate(self.agreed_after, self.labels)

    @property
    def summary(self) -> str:
        labels = counted(self.labels, "label")
        if self.improved:
            return (
                f"The judge agrees with {self.agreed_after:,} of {labels} that the change was not "
                f"fitted on, up from {self.agreed_before:,}."
            )
        was_tried = any(comparison.attempts for comparison in self.comparisons)
        outcome = "Nothing did clearly better" if was_tried else "There was nothing to try"
        agreement = f"It agrees with {self.agreed_before:,} of {labels}."
        return f"{outcome}, so the judge is unchanged. {agreement}"


ALIGNMENT_JSON = TypeAdapter(Alignment)
