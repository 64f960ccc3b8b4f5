"""REST endpoints for how a run got its result: its events, and the reasons for its verdicts."""

from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from ninja import Query, Router
from ninja.params import functions
from pydantic import BaseModel, ConfigDict, Field

from canvas.access.rules import required_trace_right
from canvas.api import waiting
from canvas.api.auth import EDITOR, READER, require_right
from canvas.api.errors import ApiError
from canvas.api.run_results import find_run_or_404
from canvas.api.schemas import MAX_ID, Body, Id, Page, Paging
from canvas.api.streams import event_stream, format_event
from loopcraft.errors import JudgeError
from loopcraft.runs import models
from loopcraft.runs.queries.history import (
    as_json,
    events_after,
)
from loopcraft.sdk import explain

router = Router(tags=["Runs"])

After = Annotated[int, functions.Query(ge=0, le=MAX_ID, description="The last `seq` seen.")]


class Event(BaseModel):
    """An event. It has further fields, which depend on its kind."""

    model_config = ConfigDict(extra="allow")

    ts: str
    seq: int
    event: str
    node: str | None
    round: int | None


@router.get("/runs/{slug:run_id}/events", response=Page[Event], auth=READER)
def list_events(request: HttpRequest, run_id: str, paging: Query[Paging], after: After = 0) -> Any:
    """List a run's events. A viewer is refused if the run may withhold a text."""
    rows = _find_traceable_run(request, run_id).events.filter(seq__gt=after).order_by("seq")
    return paging.paginate(rows, lambda page: map(as_json, page))


_STREAM_RESPONSES = {
    200: {"description": "Events", "content": {"text/event-stream": {}}},
    204: {"description": "The run has ended, and there is no later event."},
}


@router.get(
    "/runs/{slug:run_id}/stream", auth=READER, openapi_extra={"responses": _STREAM_RESPONSES}
)
def stream_events(
    request: HttpRequest,
    run_id: str,
    after: After = 0,
    last: Annotated[int, functions.Header(alias="Last-Event-ID", ge=0, le=MAX_ID)] = 0,
) -> HttpResponseBase:
    """Stream server-sent events until the run ends. Each has its `seq` as its id.

    If the stream breaks, reconnect with `Last-Event-ID`.
    """
    run, after = _find_traceable_run(request, run_id), max(after, last, waiting.seen_seq(request))
    if run.ended and after >= run.last_seq:
        return HttpResponse(status=204)
    # Leave later events for the next pass, which checks again that the caller may read them.
    rows = [row for row in events_after(run.id, after) if row.seq <= run.last_seq]
    if not run.ended:
        waiting.defer_until_next_event(request, run.id, max(after, run.last_seq))
    return event_stream("".join(f"id: {row.seq}\n{format_event(as_json(row))}" for row in rows))


def _find_traceable_run(request: HttpRequest, run_id: str) -> models.Run:
    """Return a run, or raise ApiError if the caller may not read its trace."""
    run = find_run_or_404(run_id)
    require_right(request, required_trace_right(run.id))
    return run


class VerdictToExplain(Body):
    criterion: str
    round: Id | None = Field(None, description="By default, the last.")


class Explanation(BaseModel):
    reason: str


@router.post("/runs/{slug:run_id}/explain", response=Explanation, auth=EDITOR)
def explain_verdict(request: HttpRequest, run_id: str, body: VerdictToExplain) -> Explanation:
    """Return the reason for a verdict. If the judge gave only a probability, it is asked once."""
    run = find_run_or_404(run_id)
    try:
        return Explanation(reason=explain.explain_verdict(run.id, body.criterion, body.round))
    except JudgeError as error:
        raise ApiError(502, error.code, str(error)) from None
