"""What the optimizer has tried, and what came of it."""

from dataclasses import dataclass, field
from difflib import unified_diff

from pydantic import TypeAdapter


@dataclass(frozen=True)
class Attempt:
    """Number 0 is the prompt as it was. Scores are out of 10, on rows that no proposal saw."""

    number: int
    prompt: str
    kept: bool
    note: str
    score: float | None = None
    first_draft_score: float | None = None
    # Of each row's final text, in the dataset's order.
    scores: list[float] = field(default_factory=list)
    # From the best prompt before it.
    diff: str = ""
    experiment: int | None = None
    # The rows that passed the loop's own evaluator, and those that got no score.
    passed: int = 0
    unscored: int = 0


ATTEMPTS_JSON = TypeAdapter(list[Attempt])


def best_of(attempts: list[Attempt]) -> Attempt | None:
    return next((attempt for attempt in reversed(attempts) if attempt.kept), None)


def diff_of(old: str, new: str) -> str:
    return "\n".join(
        unified_diff(old.splitlines(), new.splitlines(), "before", "after", lineterm="")
    )
