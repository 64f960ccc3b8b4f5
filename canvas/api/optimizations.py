"""REST endpoints to follow, cancel and resume the optimizer's searches."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from canvas.api.auth import EDITOR, READER
from canvas.api.loops import only_of_loop
from canvas.api.schemas import Budgets, Id, Page, Paging
from loopcraft.experiments import models
from loopcraft.experiments.optimizer.attempts import Confirmation
from loopcraft.experiments.optimizer.inline import build_optimization_report, optimizations
from loopcraft.runs.batches.control import cancel_batch, resume_batch
from loopcraft.runs.batches.tasks import enqueue_batch

router = Router(tags=["Optimizations"])


class Optimization(BaseModel):
    id: int
    loop: int
    version: int
    dataset: int
    created: datetime
    status: str = Field(description="running, done, cancelled, out_of_budget or error.")
    reason: str
    summary: str
    improved: bool
    prompt: str | None = Field(description="The best prompt so far.")
    confirmation: Confirmation | None = Field(
        None, description="How the best attempt did on rows that the search never used."
    )
    cost_usd: float | None
    tokens: int
    warnings: list[str] = Field(default_factory=list, description="Those known at the start.")


def _find_optimization(optimization_id: int) -> models.Optimization:
    return get_object_or_404(optimizations(), pk=optimization_id)


def _serialise(row: models.Optimization) -> Optimization:
    report = build_optimization_report(row)
    return Optimization(
        id=row.pk,
        loop=row.version.loop_id,
        version=row.version.number,
        dataset=row.dataset_id,
        created=row.created,
        status=row.status,
        reason=row.reason,
        summary=report.summary,
        improved=report.improved,
        prompt=report.best.prompt if report.best else None,
        confirmation=report.confirmation,
        cost_usd=report.cost_usd,
        tokens=report.tokens,
        warnings=report.warnings,
    )


@router.get("/optimizations", response=Page[Optimization], auth=READER)
def list_optimizations(request: HttpRequest, paging: Query[Paging], loop: Id | None = None) -> Any:
    """List optimizations, newest first."""
    searches = only_of_loop(optimizations(), loop)
    return paging.paginate(searches, lambda rows: map(_serialise, rows))


@router.get("/optimizations/{id:optimization_id}", response=Optimization, auth=READER)
def get_optimization(request: HttpRequest, optimization_id: int) -> Optimization:
    return _serialise(_find_optimization(optimization_id))


@router.post("/optimizations/{id:optimization_id}/cancel", response=Optimization, auth=EDITOR)
def cancel_optimization(request: HttpRequest, optimization_id: int) -> Optimization:
    """Cancel an optimization. Calls in flight finish, and their results are kept."""
    cancel_batch(_find_optimization(optimization_id).batch_id)
    return _serialise(_find_optimization(optimization_id))


@router.post("/optimizations/{id:optimization_id}/resume", response=Optimization, auth=EDITOR)
def resume_optimization(request: HttpRequest, optimization_id: int, body: Budgets) -> Optimization:
    """Resume an optimization where it stopped. A budget in the body replaces the old one."""
    batch_id = _find_optimization(optimization_id).batch_id
    resume_batch(batch_id, body.overrides())
    enqueue_batch(batch_id)
    return _serialise(_find_optimization(optimization_id))
