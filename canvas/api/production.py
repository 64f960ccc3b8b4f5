"""REST endpoints for a loop's statistics and alerts."""

from typing import Annotated, Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.params import functions
from pydantic import BaseModel, Field

from canvas.api.auth import EDITOR, READER
from canvas.api.loops import active_loops
from canvas.api.schemas import Id
from loopcraft.production import models
from loopcraft.production.alerts import describe_monitor
from loopcraft.production.monitor import MonitorSettings, change_settings
from loopcraft.production.overview import Overview, Range, build_overview

router = Router(tags=["Production"])


@router.get("/loops/{id:loop_id}/overview", response=Overview, auth=READER)
def get_overview(
    request: HttpRequest,
    loop_id: int,
    traffic: models.Traffic = "production",
    time_range: Annotated[Range, functions.Query(alias="range")] = "7d",
    by: models.Period = "day",
    version: Id | None = None,
) -> Overview:
    """Return a loop's pass rate, rounds, cost, latency and failing criteria over time.

    `24h` is always by hour, and a range longer than `7d` always by day.
    """
    loop = get_object_or_404(active_loops(), pk=loop_id)
    return build_overview(loop, traffic, time_range, by, version)


class MonitorStatus(BaseModel):
    min_pass_percent: float | None
    max_spend_usd: float | None
    window_hours: int
    min_runs: int
    sample_percent: float
    alerts: list[str] = Field(description="The limits that are crossed now.")


@router.get("/loops/{id:loop_id}/monitor", response=MonitorStatus, auth=READER)
def get_monitor(request: HttpRequest, loop_id: int) -> Any:
    """Return a loop's alert limits and sampling rate, and its current alerts."""
    return describe_monitor(get_object_or_404(active_loops(), pk=loop_id).pk)


@router.patch("/loops/{id:loop_id}/monitor", response=MonitorStatus, auth=EDITOR)
def change_monitor(request: HttpRequest, loop_id: int, body: MonitorSettings) -> Any:
    """Change the settings that are given, and keep the others. Null removes a limit."""
    loop = get_object_or_404(active_loops(), pk=loop_id)
    change_settings(loop.pk, body.model_dump(exclude_unset=True))
    return describe_monitor(loop.pk)
