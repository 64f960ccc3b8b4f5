"""REST endpoints to improve a judge from its stored examples, and to accept the result."""

import json
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Status
from pydantic import BaseModel, Field

from canvas.access.rules import job_is_guarded
from canvas.api.auth import EDITOR, READER, require_right
from canvas.api.idempotency import Idempotency
from canvas.api.loops import find_version
from canvas.api.schemas import Budgets, IdempotencyKey
from canvas.calibration.alignment import accept_alignment as accept
from loopcraft.auth.accounts import Right
from loopcraft.calibration.alignment.plan import plan_alignment
from loopcraft.calibration.alignment.report import alignment_as_json
from loopcraft.calibration.alignment.result import Comparison
from loopcraft.calibration.examples import examples_of
from loopcraft.calibration.jobs import all_jobs, create_job
from loopcraft.calibration.models import Job
from loopcraft.calibration.plans import with_budgets
from loopcraft.runs.batches.control import cancel_batch, resume_batch
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.spec.inputs import evaluator_named
from loopcraft.spec.source import Source

router = Router(tags=["Alignments"])


class NewAlignment(Budgets):
    node: str | None = Field(None, description="The evaluator. By default, the first.")
    escalate: str = Field("", max_length=500, description="A model to try sending doubts to.")


class HeldOutAgreement(BaseModel):
    """Agreement with the labels that no change was fitted on, and its 95% interval."""

    agreement: float | None
    low: float | None
    high: float | None
    labels: int


class Alignment(BaseModel):
    id: int
    loop: int
    version: int
    node: str
    created: datetime
    status: str = Field(description="running, done, cancelled, out_of_budget or error.")
    reason: str
    before: HeldOutAgreement
    after: HeldOutAgreement
    improved: bool
    diff: str
    comparisons: list[Comparison]
    accepted_version: int | None
    cost_usd: float | None
    tokens: int


def _find_job(alignment_id: int) -> Job:
    return get_object_or_404(all_jobs(), pk=alignment_id, kind=Job.ALIGNMENT)


def _serialise(job: Job) -> dict[str, Any]:
    return alignment_as_json(job) | {
        "id": job.pk,
        "loop": job.version.loop_id,
        "version": job.version.number,
        "created": job.created,
        "accepted_version": job.accepted and job.accepted.number,
    }


@router.post("/loops/{id:loop_id}/alignments", response={202: Alignment}, auth=EDITOR)
def start_alignment(
    request: HttpRequest, loop_id: int, body: NewAlignment, key: IdempotencyKey = None
) -> Any:
    """Start improving the latest version's judge from its stored examples."""
    idempotency = Idempotency.by_key(request, key)
    if (alignment_id := idempotency.previous_id()) is None:
        version = find_version(loop_id, latest=True)
        loop = check_runnable(Source(json.loads(version.document)), judging=True)
        node = evaluator_named(loop, body.node)
        examples = (row.example for row in examples_of(loop_id, node))
        budgeted_loop = with_budgets(loop, body.overrides(), None)
        plan = plan_alignment(budgeted_loop, node, examples, body.escalate.strip(), None, loop_id)
        alignment_id = idempotency.start_once(lambda: str(create_job(version, plan).pk))
        enqueue_batch(int(alignment_id))
    return Status(202, _serialise(_find_job(int(alignment_id))))


@router.get("/alignments/{id:alignment_id}", response=Alignment, auth=READER)
def get_alignment(request: HttpRequest, alignment_id: int) -> Any:
    """Return an alignment. A viewer is refused if one of its examples is a withheld draft."""
    if job_is_guarded(alignment_id):
        require_right(request, Right.INSPECT)
    return _serialise(_find_job(alignment_id))


@router.post("/alignments/{id:alignment_id}/accept", response=Alignment, auth=EDITOR)
def accept_alignment(request: HttpRequest, alignment_id: int) -> Any:
    """Save the changes as a new version of the loop."""
    accept(_find_job(alignment_id))
    return _serialise(_find_job(alignment_id))


@router.post("/alignments/{id:alignment_id}/cancel", response=Alignment, auth=EDITOR)
def cancel_alignment(request: HttpRequest, alignment_id: int) -> Any:
    """Cancel an alignment. Calls in flight finish, and their verdicts are kept."""
    cancel_batch(_find_job(alignment_id).pk)
    return _serialise(_find_job(alignment_id))


@router.post("/alignments/{id:alignment_id}/resume", response=Alignment, auth=EDITOR)
def resume_alignment(request: HttpRequest, alignment_id: int, body: Budgets) -> Any:
    """Resume where it stopped. A budget in the body replaces the old one."""
    resume_batch(_find_job(alignment_id).pk, body.overrides())
    enqueue_batch(alignment_id)
    return _serialise(_find_job(alignment_id))
