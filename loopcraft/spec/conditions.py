"""The `when` of an edge."""

from enum import StrEnum


class Outcome(StrEnum):
    """How a node ended."""

    DONE = "done"
    PASSED = "passed"
    FAILED = "failed"
    UNSURE = "unsure"


ALWAYS = "true"
ROUND_OUTCOMES = (Outcome.PASSED, Outcome.FAILED, Outcome.UNSURE)

CONDITIONS: dict[str, frozenset[Outcome]] = {
    "passed": frozenset({Outcome.PASSED}),
    "failed": frozenset({Outcome.FAILED, Outcome.UNSURE}),
    "unsure": frozenset({Outcome.UNSURE}),
    ALWAYS: frozenset(Outcome),
}


def holds(when: str, outcome: Outcome) -> bool:
    return outcome in CONDITIONS[when]
