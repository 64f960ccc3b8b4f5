"""The ledger: a call is entered at its worst case before it is sent, and settled after."""

import json
from dataclasses import asdict
from typing import Any

from django.db.models import Count, F, QuerySet, Sum
from django.utils import timezone

from loopcraft.engine.asking import Ask
from loopcraft.engine.budget import OverBudget, shortfall
from loopcraft.engine.events import Charge
from loopcraft.engine.state import Spend
from loopcraft.money import from_nanos, to_nanos
from loopcraft.runs.models import Call
from loopcraft.runs.writing import writing
from loopcraft.spec.loop import Settings

_SUMS = {
    "calls": Count("id"),
    "priced": Count("cost_nanos"),
    "tokens": Sum(F("input_tokens") + F("output_tokens"), default=0),
    "nanos": Sum("cost_nanos", default=0),
}


def reserve(run_id: str, settings: Settings, ask: Ask, node: str, round: int) -> int:
    """Enters the call and returns its number, or raises OverBudget."""
    with writing():
        spent = _spend(Call.objects.filter(run_id=run_id).aggregate(**_SUMS))
        if reason := shortfall(settings, spent, ask):
            raise OverBudget(reason)
        return Call.objects.create(
            run_id=run_id,
            number=spent.calls + 1,
            node=node,
            round=round,
            model=ask.request.model,
            request=json.dumps(asdict(ask.request)),
            **_columns(ask.reserved),
        ).number


def settle(run_id: str, number: int, charge: Charge) -> None:
    call = Call.objects.filter(run_id=run_id, number=number)
    call.update(finished=timezone.now(), **_columns(charge))


def spend_by_run(calls: QuerySet[Call]) -> dict[str, Spend]:
    """Settled calls only, as in a run's result."""
    rows = calls.filter(finished__isnull=False).values("run_id").annotate(**_SUMS)
    return {row["run_id"]: _spend(row) for row in rows}


def _spend(sums: Any) -> Spend:
    cost = from_nanos(sums["nanos"]) if sums["priced"] == sums["calls"] else None
    return Spend(sums["calls"], sums["tokens"], cost)


def _columns(charge: Charge) -> dict[str, Any]:
    return {
        "input_tokens": charge.usage.input_tokens,
        "output_tokens": charge.usage.output_tokens,
        "cost_nanos": to_nanos(charge.cost_usd),
        "estimated": charge.estimated,
    }
