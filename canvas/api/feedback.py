"""REST endpoints for people's feedback on runs."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from canvas.access.rules import required_trace_right
from canvas.access.visitors import visitor_of
from canvas.api.auth import EDITOR, READER, require_right
from canvas.api.run_results import find_run_or_404
from canvas.api.schemas import Body, Page, Paging
from canvas.chat.answers import run_id_in
from loopcraft.production import models
from loopcraft.production.feedback import describe_outcome, give_feedback

router = Router(tags=["Production"])


class NewFeedback(Body):
    label: str | bool | int = Field(
        description="good, borderline or bad. Also pass or fail, yes or no, true or false, 1 or 0."
    )
    comment: str | None = None
    output: str | None = Field(None, description="The text as it should have been.")


class Feedback(BaseModel):
    run: str
    person: str
    label: str
    comment: str
    output: str | None
    created: datetime
    queued: bool = Field(description="Whether the run's text is among its evaluator's examples.")
    note: str


def _serialise_feedback(row: models.Feedback) -> Feedback:
    return Feedback(
        run=row.run_id,
        person=row.person,
        label=row.label,
        comment=row.texts.get("comment", ""),
        output=row.texts.get("output"),
        created=row.created,
        queued=row.example_id is not None,
        note=describe_outcome(row),
    )


@router.post("/runs/{slug:run_id}/feedback", response={201: Feedback}, auth=EDITOR)
def add_feedback(request: HttpRequest, run_id: str, body: NewFeedback) -> Any:
    """Give a person's verdict on an ended run. It replaces this caller's earlier one.

    The id of an answer from /v1 also names its run, since some clients keep nothing else.
    """
    run, person = find_run_or_404(run_id_in(run_id)), visitor_of(request).name
    row = give_feedback(run, person, str(body.label), body.comment or "", body.output)
    return Status(201, _serialise_feedback(row))


@router.get("/runs/{slug:run_id}/feedback", response=Page[Feedback], auth=READER)
def list_feedback(request: HttpRequest, run_id: str, paging: Query[Paging]) -> Any:
    """List the feedback on a run. A viewer is refused if the run may withhold a text."""
    run = find_run_or_404(run_id_in(run_id))
    require_right(request, required_trace_right(run.id))
    return paging.paginate(run.feedback.order_by("pk"), lambda rows: map(_serialise_feedback, rows))
