"""How far a batch of rows has come, what it has spent, and how long the rest will take."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from loopcraft.base.formatting import counted
from loopcraft.base.money import from_nanos
from loopcraft.engine.state import Spend
from loopcraft.gateway.prices import Price
from loopcraft.runs.models import Batch


@dataclass(frozen=True)
class Progress:
    rows_done: int
    rows: int
    seconds_left: float | None
    spend: Spend

    @property
    def sentence(self) -> str:
        done = f"{self.rows_done:,} of {counted(self.rows, 'row')}"
        if self.seconds_left is None:
            return done
        return f"{done}, {format_duration(self.seconds_left)} left"


def batch_spend(batch: Batch, prices: Mapping[str, Price | None]) -> Spend:
    """Return what a batch has spent, counting calls in flight at their worst-case cost."""
    is_priced = all(prices.values())
    return Spend(0, batch.tokens, from_nanos(batch.cost_nanos) if is_priced else None)


def seconds_left(since: datetime, done_since: int, left: int) -> float | None:
    """Return the time that `left` more items take at the pace so far, if there is a pace yet."""
    seconds = (timezone.now() - since).total_seconds()
    return seconds / done_since * left if done_since > 0 else None


def format_duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    unit, length = ("hour", 3600) if seconds >= 2 * 3600 else ("minute", 60)
    return f"about {counted(round(seconds / length), unit)}"
