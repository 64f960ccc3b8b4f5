"""REST endpoints to follow, cancel and resume calibration jobs."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from canvas.api.auth import EDITOR, READER
from canvas.api.loops import only_of_loop
from canvas.api.schemas import Budgets, Id, Page, Paging
from loopcraft.calibration.jobs import all_jobs
from loopcraft.calibration.models import Job
from loopcraft.calibration.outcomes import Outcomes, cases_done, spend_of
from loopcraft.calibration.unjudged import unjudged_texts
from loopcraft.engine.result import as_number
from loopcraft.runs.batches.control import cancel_batch, resume_batch
from loopcraft.runs.batches.tasks import enqueue_batch

router = Router(tags=["Calibrations"])


class Calibration(BaseModel):
    id: int
    loop: int
    version: int
    node: str
    created: datetime
    status: str = Field(description="running, done, cancelled, out_of_budget or error.")
    reason: str
    calibrated: bool | None = Field(description="Null unless every example has a verdict.")
    texts: int
    texts_done: int
    cost_usd: float | None
    tokens: int


class UnjudgedText(BaseModel):
    name: str
    role: str = Field(description="example, probe, repeat or rival.")
    status: str = Field(description="not_reached, or the status that its run ended with.")
    reason: str
    run: str | None


class CalibrationDetail(Calibration):
    no_verdict: list[UnjudgedText] = Field(description="Empty while it is running.")


def _find_job(calibration_id: int) -> Job:
    return get_object_or_404(all_jobs(), pk=calibration_id, kind=Job.CALIBRATION)


def _serialise(job: Job) -> dict[str, Any]:
    spend, result = spend_of(job), getattr(job.batch, "calibration", None)
    return {
        "id": job.pk,
        "loop": job.version.loop_id,
        "version": job.version.number,
        "node": job.node,
        "created": job.created,
        "status": job.status,
        "reason": job.reason,
        "calibrated": result and result.passed,
        "texts": job.size,
        "texts_done": cases_done(job),
        "cost_usd": as_number(spend.cost_usd),
        "tokens": spend.tokens,
    }


@router.get("/calibrations", response=Page[Calibration], auth=READER)
def list_calibrations(request: HttpRequest, paging: Query[Paging], loop: Id | None = None) -> Any:
    """List calibrations, newest first."""
    jobs = only_of_loop(all_jobs().filter(kind=Job.CALIBRATION), loop)
    return paging.paginate(jobs, lambda rows: map(_serialise, rows))


@router.get("/calibrations/{id:calibration_id}", response=CalibrationDetail, auth=READER)
def get_calibration(request: HttpRequest, calibration_id: int) -> Any:
    """Return a calibration, with the texts that got no verdict."""
    job = _find_job(calibration_id)
    unjudged = unjudged_texts(Outcomes(job)) if job.ended else []
    return _serialise(job) | {"no_verdict": [text.to_dict() for text in unjudged]}


@router.post("/calibrations/{id:calibration_id}/cancel", response=Calibration, auth=EDITOR)
def cancel_calibration(request: HttpRequest, calibration_id: int) -> Any:
    """Cancel a calibration. Calls in flight finish, and their verdicts are kept."""
    cancel_batch(_find_job(calibration_id).pk)
    return _serialise(_find_job(calibration_id))


@router.post("/calibrations/{id:calibration_id}/resume", response=Calibration, auth=EDITOR)
def resume_calibration(request: HttpRequest, calibration_id: int, body: Budgets) -> Any:
    """Judge the texts that have no verdict. A budget in the body replaces the old one."""
    resume_batch(_find_job(calibration_id).pk, body.overrides())
    enqueue_batch(calibration_id)
    return _serialise(_find_job(calibration_id))
