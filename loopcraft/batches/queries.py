"""Count, filter and summarise a batch's rows."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Count, Min, Q, QuerySet

from loopcraft.base.formatting import counted
from loopcraft.batches.models import ACCEPTED, EDITED, INVALID, PENDING, Row, TableBatch
from loopcraft.batches.results import ERRORS, NOT_PASSED
from loopcraft.engine.events import Status
from loopcraft.engine.result import as_number
from loopcraft.engine.state import Spend
from loopcraft.gateway.prices import Price
from loopcraft.runs.batches.progress import Progress, batch_spend, seconds_left
from loopcraft.runs.queries.search import fold_case, query_words

# The rows that need no more work, and those that “Rerun failed rows” takes.
SUCCEEDED = (Status.PASSED, Status.FINISHED, ACCEPTED, EDITED)
FAILED = (*NOT_PASSED, Status.BLOCKED, *ERRORS)
# The groups of statuses that people filter by, each with the words that follow its number.
GROUPS: dict[str, tuple[str, tuple[str, ...]]] = {
    "passed": ("passed", (Status.PASSED,)),
    "finished": ("finished", (Status.FINISHED,)),
    "accepted": ("accepted", (ACCEPTED,)),
    "edited": ("edited", (EDITED,)),
    "failed": ("not passed", NOT_PASSED),
    "blocked": ("blocked", (Status.BLOCKED,)),
    "errors": ("with an error", ERRORS),
    "waiting": ("waiting", (Status.WAITING,)),
    "invalid": ("invalid", (INVALID,)),
    "pending": ("not run yet", (PENDING, Status.RUNNING)),
}


@dataclass(frozen=True)
class Counts:
    by_status: dict[str, int]
    # The rows that are queued or running, and those that will run only if the batch is resumed.
    to_run: int
    held: int

    def of(self, *statuses: str) -> int:
        return sum(self.by_status.get(status, 0) for status in statuses)

    @property
    def succeeded(self) -> int:
        return self.of(*SUCCEEDED)

    @property
    def all_succeeded(self) -> bool:
        return self.succeeded == sum(self.by_status.values())

    @property
    def sentence(self) -> str:
        groups = ((self.of(*statuses), words) for words, statuses in GROUPS.values())
        parts = ", ".join(f"{count:,} {words}" for count, words in groups if count)
        return f"{counted(sum(self.by_status.values()), 'row')}: {parts}."


def count_rows(batch: TableBatch) -> Counts:
    by_status = batch.rows.values_list("status").annotate(Count("pk")).order_by("status")
    unfinished = batch.rows.filter(stage__in=Row.TO_RUN)
    by_hold = dict(unfinished.values_list("is_held").annotate(Count("pk")))
    return Counts(dict(by_status), by_hold.get(False, 0), by_hold.get(True, 0))


def count_failed_criteria(batch: TableBatch) -> Counter[str]:
    """Return how many rows fail each criterion."""
    counts: Counter[str] = Counter()
    for group in _failure_groups(batch):
        counts.update(dict.fromkeys(group.criteria, group.rows))
    return counts


class _FailureGroup(NamedTuple):
    """The rows that fail one and the same set of criteria."""

    key: str
    criteria: list[str]
    rows: int


def _failure_groups(batch: TableBatch) -> list[_FailureGroup]:
    """Count the rows from the index alone, and read the criteria from each group's first row."""
    keys = batch.rows.filter(failed_key__gt="").values_list("failed_key")
    groups = list(keys.annotate(first=Min("number"), rows=Count("pk")))
    sizes = {key: rows for key, _, rows in groups}
    firsts = batch.rows.filter(number__in=[first for _, first, _ in groups]).order_by("number")
    criteria = dict(firsts.values_list("failed_key", "failed_json"))
    # A row may have changed between the two queries.
    return [
        _FailureGroup(key, json.loads(names), sizes[key])
        for key, names in criteria.items()
        if key in sizes
    ]


def matching_rows(
    batch: TableBatch, statuses: Collection[str] = (), criterion: str = "", query: str = ""
) -> QuerySet[Row]:
    """Return the rows that match every filter that is given, in the table's order.

    A guarded output is searched through its run, whose index holds only what a viewer may see.
    """
    rows = batch.rows.order_by("number")
    if statuses:
        rows = rows.filter(status__in=[status for status in statuses if status.isidentifier()])
    if criterion:
        keys = [group.key for group in _failure_groups(batch) if criterion in group.criteria]
        rows = rows.filter(failed_key__in=keys)
    for word in map(fold_case, query_words(query)):
        in_run = Q(is_guarded=True, run__search__text__contains=word)
        rows = rows.filter(Q(words__contains=word) | in_run)
    return rows


def prices_of(batch: TableBatch) -> dict[str, Price | None]:
    """Return each model's latest price, or None if any rows were given the model without one."""
    prices: dict[str, Price | None] = {}
    for setup in batch.setups.order_by("pk"):
        for model, price in setup.event.prices.items():
            was_unpriced = model in prices and prices[model] is None
            prices[model] = None if was_unpriced else price
    return prices


def spend_of(batch: TableBatch) -> Spend:
    return batch_spend(batch.batch, prices_of(batch))


def progress_of(batch: TableBatch, counts: Counts) -> Progress:
    rows = batch.size - counts.held - counts.of(INVALID)
    left = seconds_left(batch.resumed, batch.left_then - counts.to_run, counts.to_run)
    return Progress(rows - counts.to_run, rows, left, spend_of(batch))


def summarise(batch: TableBatch) -> dict[str, Any]:
    """Return a batch's state as JSON values."""
    counts = count_rows(batch)
    progress, is_running = progress_of(batch, counts), batch.batch.is_running
    return {
        "loop": batch.version.loop_id,
        "version": batch.version.number,
        "name": batch.name,
        "status": batch.status,
        "reason": "" if is_running else batch.reason,
        "rows": batch.size,
        "rows_left": counts.to_run + counts.held,
        "counts": counts.by_status,
        "seconds_left": progress.seconds_left if is_running else None,
        "cost_usd": as_number(progress.spend.cost_usd),
        "tokens": progress.spend.tokens,
    }
