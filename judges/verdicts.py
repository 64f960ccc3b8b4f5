"""The verdict on one criterion, and the panel votes and claims behind it."""

from dataclasses import dataclass
from typing import Literal

Decision = Literal["pass", "fail", "unsure", "skipped", "error"]
# The decisions that a judge can give.
WORST_FIRST: tuple[Decision, ...] = ("fail", "unsure", "pass")


@dataclass(frozen=True)
class Vote:
    """One panel member's verdict."""

    model: str
    verdict: Decision
    reason: str


@dataclass(frozen=True)
class Claim:
    """A passage of the draft, and whether the sources support it."""

    text: str
    supported: bool
    # The passage of a source that supports it. A greeting, for example, needs none.
    source: str | None = None
    probability: float | None = None


@dataclass(frozen=True)
class Verdict:
    id: str
    verdict: Decision
    score: float
    reason: str
    level: int | None = None
    evidence: str | None = None
    confidence: float | None = None
    # Whether the quoted evidence occurs in the draft. None if the judge quoted nothing.
    evidence_found: bool | None = None
    # The part of a reference that the judge says it checked.
    section: str | None = None
    # Why the verdict was changed to `unsure`, if the judge did not say so itself.
    doubt: str | None = None
    votes: tuple[Vote, ...] = ()
    # The probability that the judge answers Yes. If `escalated`, it is the first judge's.
    probability: float | None = None
    # Whether the second judge gave this verdict.
    escalated: bool = False
    claims: tuple[Claim, ...] = ()

    @property
    def is_split(self) -> bool:
        return len({vote.verdict for vote in self.votes}) > 1

    @property
    def lacks_a_written_reason(self) -> bool:
        """Return whether the reason only states the probability."""
        probability = self.probability
        return probability is not None and self.reason == describe_probability(probability)


def format_probability(probability: float) -> str:
    """Format a probability without rounding it to a certainty."""
    if probability < 0.001:
        return "under 0.1%"
    if probability > 0.999:
        return "over 99.9%"
    return f"{probability:.0%}" if 0.1 <= probability <= 0.9 else f"{probability:.1%}"


def describe_probability(probability: float) -> str:
    return f"The probability of Yes is {format_probability(probability)}."


def is_unmet(verdict: Verdict) -> bool:
    """Return whether the criterion was judged and did not pass."""
    return verdict.verdict not in ("pass", "skipped")


def is_failed_or_unsure(verdict: Verdict) -> bool:
    """Return whether the verdict counts against the draft, which an error does not."""
    return verdict.verdict in ("fail", "unsure")
