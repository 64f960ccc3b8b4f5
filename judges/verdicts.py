"""What was decided about one criterion."""

from dataclasses import dataclass
from typing import Literal

Decision = Literal["pass", "fail", "unsure", "skipped", "error"]


@dataclass(frozen=True)
class Verdict:
    id: str
    verdict: Decision
    score: float
    reason: str
    level: int | None = None
    evidence: str | None = None
    confidence: float | None = None
