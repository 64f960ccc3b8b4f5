"""What is counted about runs. Counts add up, so a period's are the sum of its runs'."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Self

from judges.verdicts import is_failed_or_unsure
from loopcraft.engine import events
from loopcraft.engine.events import Status
from loopcraft.spec.conditions import Outcome

# `count_run` reads only the events with these names.
COUNTED_EVENTS = tuple(
    kind.name
    for kind in (
        *(events.NodeCompleted, events.ApprovalRequested, events.Decided),
        *(events.Warned, events.RunEnded),
    )
)
_CAP_WARNINGS = ("MAX_ROUNDS_REACHED", "MAX_ITERATIONS_REACHED")


@dataclass
class Counts:
    runs: int = 0
    passed: int = 0
    # The runs that reached the round cap, which are `blocked` if the loop withholds at a limit.
    capped: int = 0
    # The runs in which an evaluator judged anything, and their rounds.
    judged_runs: int = 0
    rounds: int = 0
    tokens: int = 0
    # The cost of the calls that have a price, and the number of those that have none.
    cost_nanos: int = 0
    unpriced_calls: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    # Passing runs by their number of rounds, and by the most rounds that any one evaluator took.
    passes_by_round: Counter[int] = field(default_factory=Counter)
    passes_by_cap: Counter[int] = field(default_factory=Counter)
    # The diagnoses of the runs that reached the round cap.
    diagnoses: Counter[str] = field(default_factory=Counter)
    # Runs by their latency, rounded to two significant digits so that there are few keys.
    milliseconds: Counter[int] = field(default_factory=Counter)
    # Rounds by `tally_key`: those with a verdict, and those that failed or were unsure.
    judged: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)

    def __iadd__(self, other: Self) -> Self:
        for name in _FIELD_NAMES:
            if isinstance(ours := getattr(self, name), Counter):
                ours.update(getattr(other, name))
            else:
                setattr(self, name, ours + getattr(other, name))
        return self

    def seconds_at(self, share: float) -> float | None:
        """Return the latency that this share of the runs did not exceed."""
        remaining = math.ceil(share * self.milliseconds.total())
        for milliseconds, runs in sorted(self.milliseconds.items()):
            if (remaining := remaining - runs) <= 0:
                return milliseconds / 1000
        return None


_FIELD_NAMES = [one.name for one in fields(Counts)]


def total(parts: Iterable[Counts]) -> Counts:
    result = Counts()
    for part in parts:
        result += part
    return result


def tally_key(node: str, criterion: str) -> str:
    return f"{node}/{criterion}"


def count_run(
    status: str, created: datetime, history: Iterable[tuple[datetime, events.Event]]
) -> Counts:
    """Count an ended run from its events and their times. Its cost is not included."""
    counts, rounds = Counts(runs=1, statuses=Counter([status])), Counter[str]()
    # Whether the last evaluator or approver to see a text accepted it.
    is_accepted, is_about_text = True, False
    latency, working_since = timedelta(), created
    for moment, event in history:
        match event:
            case events.NodeCompleted(node=str(node), result=events.Judgement() as judgement):
                rounds[node] += 1
                is_accepted = judgement.outcome == Outcome.PASSED
                _count_verdicts(counts, node, judgement)
            case events.ApprovalRequested():
                latency, is_about_text = latency + moment - working_since, event.about == "text"
            case events.Decided():
                working_since = moment
                is_accepted = event.approved if is_about_text else is_accepted
            case events.Warned() if event.code in _CAP_WARNINGS:
                counts.capped = 1
            case events.RunEnded(status=Status.CANCELLED):
                pass
            case events.RunEnded():
                elapsed = max((latency + moment - working_since).total_seconds(), 0)
                counts.milliseconds[int(float(f"{elapsed * 1000:.2g}"))] += 1
                if counts.capped:
                    counts.diagnoses.update({diagnosis.code for diagnosis in event.diagnoses})
    counts.rounds, counts.judged_runs = rounds.total(), int(bool(rounds))
    # A run is `finished`, not `passed`, if a later node wrote its final text or nothing judged it.
    counts.passed = int(status == Status.PASSED or (status == Status.FINISHED and is_accepted))
    if counts.passed and rounds:
        counts.passes_by_round[counts.rounds] += 1
        counts.passes_by_cap[max(rounds.values())] += 1
    return counts


def _count_verdicts(counts: Counts, node: str, judgement: events.Judgement) -> None:
    for verdict in judgement.verdicts:
        key = tally_key(node, verdict.id)
        if verdict.verdict in ("pass", "fail", "unsure"):
            counts.judged[key] += 1
        if is_failed_or_unsure(verdict):
            counts.failed[key] += 1
