"""How a loop has been doing, by its latest runs."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from statistics import median
from typing import NamedTuple

from django.db.models import QuerySet

from judges.intervals import wilson
from loopcraft.engine.events import UNENDED, Judgement, NodeCompleted, Status
from loopcraft.engine.state import Spend
from loopcraft.runs.ledger import spend_by_run
from loopcraft.runs.models import Call, Event, Run

MOST_RUNS = 200


class Failures(NamedTuple):
    node: str
    criterion: str
    failed: int
    judged: int


@dataclass(frozen=True)
class Overview:
    """A run that was cancelled or broke counts as not passed."""

    runs: int
    statuses: list[tuple[str, int]]
    # Of each run that passed.
    rounds: list[int]
    spend: Spend
    # The most frequent first.
    failures: list[Failures]

    @property
    def pass_rate(self) -> float:
        return len(self.rounds) / self.runs

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(len(self.rounds), self.runs)

    @property
    def median_rounds(self) -> float:
        return median(self.rounds)

    @property
    def passes_by_round(self) -> list[tuple[int, int]]:
        return sorted(Counter(self.rounds).items())

    @property
    def per_run(self) -> Spend:
        return _shared(self.spend, self.runs)

    @property
    def per_pass(self) -> Spend:
        return _shared(self.spend, len(self.rounds))


def _shared(spend: Spend, among: int) -> Spend:
    cost = None if spend.cost_usd is None else spend.cost_usd / Decimal(among)
    return Spend(round(spend.calls / among), round(spend.tokens / among), cost)


def overview(runs: QuerySet[Run]) -> Overview | None:
    """Of the ended runs that began with a first draft. None if there are none."""
    whole = runs.filter(is_trial=False, carries_on=None).exclude(status__in=UNENDED)
    rows = list(whole.order_by("-created").values_list("id", "status", "rounds")[:MOST_RUNS])
    if not rows:
        return None
    ids = [row[0] for row in rows]
    return Overview(
        runs=len(rows),
        statuses=Counter(status for _, status, _ in rows).most_common(),
        rounds=[rounds for _, status, rounds in rows if status == Status.PASSED],
        spend=sum(spend_by_run(Call.objects.filter(run__in=ids)).values(), Spend()),
        failures=_failures(ids),
    )


def _failures(ids: list[str]) -> list[Failures]:
    judged: Counter[tuple[str, str]] = Counter()
    failed: Counter[tuple[str, str]] = Counter()
    for row in Event.objects.filter(run__in=ids, name=NodeCompleted.name).iterator():
        match row.event:
            case NodeCompleted(node=str(node), result=Judgement(verdicts=verdicts)):
                judged.update((node, v.id) for v in verdicts if v.verdict != "skipped")
                failed.update((node, v.id) for v in verdicts if v.verdict in ("fail", "unsure"))
    return [Failures(*key, times, judged[key]) for key, times in failed.most_common()]
