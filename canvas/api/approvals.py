"""REST endpoints to list the runs that wait for approval, and to approve or reject them."""

from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field, StrictBool

from canvas.access.visitors import visitor_of
from canvas.api import waiting
from canvas.api.auth import APPROVER, INSPECTOR
from canvas.api.run_results import Run, Wait, find_run_or_404, serialise_run
from canvas.api.schemas import Body, Page, Paging
from judges.guardrails.guardrails import Catch
from judges.verdicts import Verdict
from loopcraft.engine.events import Deed
from loopcraft.runs.governance import approvals
from loopcraft.runs.models import InboxItem
from loopcraft.runs.tasks import advance_run, enqueue

router = Router(tags=["Approvals"])


class Approval(BaseModel):
    run: str
    loop: int
    node: str | None
    since: datetime
    deadline: datetime | None
    about: Literal["text", "tools"]
    message: str
    text: str | None
    other_texts: dict[str, str]
    calls: list[Deed] = Field(description="The exact tool calls that approval allows.")
    verdicts: dict[str, list[Verdict]] = Field(description="Each evaluator's latest verdicts.")
    guardrails: list[Catch]
    edited_by: str | None = Field(description="The person who wrote the text, if a model did not.")
    rejection_warning: str | None = Field(description="Set if a rejection would end the run.")
    digest: str = Field(description="A hash of this approval. A decision must include it.")


class Decision(Body):
    approved: StrictBool
    digest: str = Field(description="The `digest` of the approval that was reviewed.")
    comment: str = ""
    text: str | None = Field(None, description="An edited text to approve instead of the draft.")


def _pending_items() -> QuerySet[InboxItem]:
    return approvals.items().filter(is_unknown=False)


def _serialise_approval(item: InboxItem) -> Approval:
    pending = approvals.Pending(item)
    requested = pending.request
    return Approval(
        run=item.run_id,
        loop=item.run.version.loop_id,
        since=item.since,
        deadline=item.deadline,
        **requested.model_dump(include={"node", "about", "message", "text", "other_texts"}),
        calls=list(requested.deeds),
        verdicts={judged.node: list(judged.judgement.verdicts) for judged in pending.latest_rounds},
        guardrails=list(requested.catches),
        edited_by=pending.edited_by,
        rejection_warning=pending.rejection_warning,
        digest=pending.digest,
    )


@router.get("/approvals", response=Page[Approval], auth=INSPECTOR)
def list_approvals(request: HttpRequest, paging: Query[Paging]) -> Any:
    """List the pending approvals, oldest first."""
    return paging.paginate(_pending_items(), lambda items: map(_serialise_approval, items))


@router.get("/approvals/{slug:run_id}", response=Approval, auth=INSPECTOR)
def get_approval(request: HttpRequest, run_id: str) -> Approval:
    return _serialise_approval(get_object_or_404(_pending_items(), run=run_id))


@router.post("/approvals/{slug:run_id}", response=Run, auth=APPROVER)
def decide(request: HttpRequest, run_id: str, body: Decision, wait: Wait = 0) -> Run:
    """Approve or reject a run. A second decision gets 409. The audit records the token's name."""
    if waiting.resumed_run(request):
        return serialise_run(request, run_id, wait)
    if wait:
        waiting.reserve_place(request)
    person, run = visitor_of(request).name, find_run_or_404(run_id)
    decision = approvals.Decision(body.approved, person, body.digest, body.comment, body.text)
    in_time = approvals.decide(run.id, decision)
    enqueue(advance_run, run.id)
    if not in_time:
        raise approvals.NotWaiting(approvals.TOO_LATE)
    return serialise_run(request, run.id, wait)
