"""The ledger reserves a call's worst-case cost before it is sent, and settles the cost after."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, F, QuerySet, Sum
from django.db.models.functions import Now
from django.utils import timezone

from loopcraft.base.money import from_nanos, to_nanos
from loopcraft.database import sql
from loopcraft.database.transactions import Lock, lock
from loopcraft.engine.budget import MustWait, OverBudget, find_shortfall, fit_to_budget
from loopcraft.engine.events import CallStarted, Charge, RunQueued
from loopcraft.engine.retries import CallRequest
from loopcraft.engine.state import Spend, State
from loopcraft.runs.budget import batch_budget, connection_queue, monthly_limit
from loopcraft.runs.budget.stored_requests import pack_request
from loopcraft.runs.models import Call
from loopcraft.spec.loop import Settings


class ConnectionFull(MustWait):
    """The connection is at its limit of concurrent calls."""


@dataclass(frozen=True)
class Ledger:
    """One run's access to the ledger, valid for one transaction."""

    run_id: str
    setup: RunQueued
    has_a_monthly_limit: bool

    def fit(self, state: State, settings: Settings, ask: CallRequest) -> CallRequest:
        """Shrink the call's default thinking allowance to what its budgets can cover.

        While calls that share a budget are in flight, the allowance is not shrunk, so the call
        waits for them. They are reserved at their worst case, and usually release most of that.
        """
        if ask.minimum is None or state.in_flight:
            return ask
        budgets = [(settings, state.spend)]
        shared = batch_budget.read(self.setup.batch.id) if self.setup.batch else None
        if shared and not shared.calls_in_flight:
            budgets.append((shared.limits, shared.spend))
        if self.has_a_monthly_limit:
            monthly_limit.lock_total()
            if (Spend.of(ask.reserved) + ask.ahead).cost_usd is not None:
                budgets += monthly_limit.monthly_budget()
        return fit_to_budget(ask, budgets)

    def reserve(
        self, state: State, settings: Settings, ask: CallRequest, max_calls: int | None
    ) -> int:
        """Record a call at its worst-case cost, and return its number.

        Raises OverBudget, MustWait or BatchHalted if the call may not start.
        """
        batch, connection = self.setup.batch, self.setup.connections.get(ask.request.model)
        spent = sum((Spend.of(call.reserved) for call in state.in_flight.values()), state.spend)
        shared = batch_budget.read(batch.id) if batch else None
        if self.has_a_monthly_limit:
            monthly_limit.lock_total()
        if max_calls:
            lock(Lock.CONNECTION_CALLS, connection)
        if reason := find_shortfall(settings, spent, ask):
            raise OverBudget(reason)
        if max_calls and _count_in_flight(connection) >= max_calls:
            raise ConnectionFull
        with batch_budget.reserving(shared, self.run_id, ask) if shared else nullcontext():
            if self.has_a_monthly_limit:
                monthly_limit.reserve(ask)
        call = {
            "run_id": self.run_id,
            "number": spent.calls + 1,
            "node": state.node,
            "round": state.round,
            "model": ask.request.model,
            "connection": connection,
            "request": pack_request(ask.request, state),
            "started": timezone.now(),
        }
        sql.insert(Call, [call | _charge_columns(ask.reserved)])
        return spent.calls + 1

    def settle(self, started: CallStarted, charge: Charge) -> None:
        """Replace a call's reservation with its actual charge."""
        batch, extra_nanos = self.setup.batch, _cost_nanos(charge) - _cost_nanos(started.reserved)
        if batch:
            extra_tokens = charge.usage.tokens - started.reserved.usage.tokens
            batch_budget.add(batch.id, extra_tokens, extra_nanos, in_flight=-1)
        if self.has_a_monthly_limit:
            monthly_limit.settle(self.run_id, started.call, extra_nanos)
        call = {"run_id": self.run_id, "number": started.call}
        sql.update(Call, call, {"finished": timezone.now(), **_charge_columns(charge)})
        if connection := self.setup.connections.get(started.model):
            transaction.on_commit(lambda: connection_queue.wake_first(connection))


def _cost_nanos(charge: Charge) -> int:
    return to_nanos(charge.cost_usd) or 0


def _count_in_flight(connection: str | None) -> int:
    """Count a connection's calls in flight, ignoring those whose run has no live lease."""
    unfinished = Call.objects.filter(connection=connection, finished=None)
    return unfinished.filter(run__lease_expires__gt=Now()).count()


def spend_by_run(calls: QuerySet[Call]) -> dict[str, Spend]:
    """Return each run's spend. As in a run's result, only settled calls count."""
    rows = (
        calls.filter(finished__isnull=False)
        .values_list("run_id")
        .annotate(
            calls=Count("id"),
            priced=Count("cost_nanos"),
            tokens=Sum(F("input_tokens") + F("output_tokens")),
            nanos=Sum("cost_nanos"),
        )
    )
    return {run_id: _build_spend(*sums) for run_id, *sums in rows}


def _build_spend(calls: int, priced_calls: int, tokens: int | None, nanos: int | None) -> Spend:
    return Spend(
        calls, int(tokens or 0), from_nanos(int(nanos or 0)) if priced_calls == calls else None
    )


def _charge_columns(charge: Charge) -> dict[str, Any]:
    return {
        "input_tokens": charge.usage.input_tokens,
        "output_tokens": charge.usage.output_tokens,
        "cost_nanos": to_nanos(charge.cost_usd),
        "estimated": charge.estimated,
    }
