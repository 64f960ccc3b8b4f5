"""Estimate what a batch's remaining rows will cost, from the rows that have run."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import mean
from typing import Any

from django.db.models import Max, Min

from loopcraft.base.formatting import counted
from loopcraft.base.money import dollars
from loopcraft.batches.models import Row, TableBatch
from loopcraft.batches.results import ERRORS
from loopcraft.engine.result import as_number
from loopcraft.runs.batches.progress import format_duration
from loopcraft.runs.budget.ledger import spend_by_run
from loopcraft.runs.models import Call

MAX_MEASURED_ROWS = 200


@dataclass(frozen=True)
class Estimate:
    measured_rows: int
    rows: int
    tokens: int
    seconds: float
    # The mean row's cost times `rows`, and the same for the cheapest and the dearest row.
    cost_usd: Decimal | None = None
    low_usd: Decimal | None = None
    high_usd: Decimal | None = None

    @property
    def sentence(self) -> str:
        amount = f"use about {counted(self.tokens, 'token')}"
        if self.cost_usd:
            amount = f"cost about {dollars(self.cost_usd)}"
        if self.cost_usd and (low := dollars(self.low_usd)) != (high := dollars(self.high_usd)):
            amount += f" ({low} to {high})"
        return (
            f"Measured on {counted(self.measured_rows, 'row')}, the other {self.rows:,} will "
            f"{amount} and take {format_duration(self.seconds)}."
        )

    def to_dict(self) -> dict[str, Any]:
        return {k: as_number(v) if k.endswith("_usd") else v for k, v in vars(self).items()}


def estimate_rest(batch: TableBatch, rows: int) -> Estimate | None:
    """Return the estimate for `rows` more rows, or None if no row shows what one costs.

    Errors and people's edits are left out, because they did only part of a row's work.
    """
    ran = batch.rows.filter(stage__in=(Row.DONE, Row.WAITING), run__isnull=False, edited_by="")
    whole = ran.filter(run__carries_on=None).exclude(run__status__in=ERRORS)
    runs = list(whole.values_list("run", flat=True)[:MAX_MEASURED_ROWS]) if rows else []
    calls = Call.objects.filter(run__in=runs, finished__isnull=False)
    if not (spends := list(spend_by_run(calls).values())):
        return None
    spans = calls.values_list("run").annotate(Min("started"), Max("finished"))
    row_seconds = sum((end - start).total_seconds() for _, start, end in spans) / len(runs)
    estimate = Estimate(
        measured_rows=len(runs),
        rows=rows,
        tokens=round(sum(spend.tokens for spend in spends) / len(runs) * rows),
        seconds=row_seconds * math.ceil(rows / batch.batch.lanes),
    )
    costs = [spend.cost_usd for spend in spends if spend.cost_usd is not None]
    if len(costs) < len(spends):
        return estimate
    # A row that a router ends without a call costs nothing.
    costs += [Decimal(0)] * (len(runs) - len(spends))
    return replace(
        estimate, cost_usd=mean(costs) * rows, low_usd=min(costs) * rows, high_usd=max(costs) * rows
    )
