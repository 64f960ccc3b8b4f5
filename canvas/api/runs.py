"""REST endpoints to start, list, read and cancel runs. Judging a text is a run too."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Query, Router, Status
from ninja.params import functions
from pydantic import BaseModel, Field, StrictFloat, StrictInt

from canvas.access.visitors import visitor_of
from canvas.api import run_requests, waiting
from canvas.api.auth import EDITOR, READER
from canvas.api.files import InputValue
from canvas.api.idempotency import Idempotency
from canvas.api.loops import find_version, only_of_loop
from canvas.api.run_results import Run, Wait, find_run_or_404, serialise_run
from canvas.api.run_tags import Tags
from canvas.api.schemas import Body, Id, IdempotencyKey, Page, Paging
from loopcraft.engine import events
from loopcraft.engine.result import as_number
from loopcraft.runs import models
from loopcraft.runs.execution import control
from loopcraft.runs.launch import fork
from loopcraft.runs.queries.history import (
    newest_runs,
    with_spend,
)
from loopcraft.runs.queries.tags import metadata_of, user_of, with_tags
from loopcraft.runs.tasks import advance_run, enqueue

router = Router(tags=["Runs"])

_LIMIT_DEFAULT = "By default, the earlier run's limit. Null removes it."
MetadataFilter = Annotated[
    list[str] | None,
    functions.Query(max_length=16, description="`KEY=VALUE` or `KEY`. All must match."),
]


class NewRun(Tags):
    inputs: dict[str, InputValue] = Field(default_factory=dict)
    version: Id | None = Field(None, description="By default, the published one, or the latest.")


class TextToJudge(NewRun):
    output: str = Field(description="The text to judge.")
    node: str | None = Field(None, description="The evaluator. By default, the first.")


class RunSummary(BaseModel):
    run: str
    loop: int
    version: int
    status: events.Status
    created: datetime
    cost_usd: float | None
    tokens: int
    user: str
    metadata: dict[str, str]


@router.post("/loops/{id:loop_id}/runs", response={200: Run, 202: Run}, auth=EDITOR)
def start_run(
    request: HttpRequest, loop_id: int, body: NewRun, wait: Wait = 0, key: IdempotencyKey = None
) -> Any:
    """Start a run. The status is 202 while it is queued or running, and otherwise 200.

    The same `Idempotency-Key` within 24 hours returns the same run.
    """

    def start(idempotency: Idempotency) -> str:
        version = find_version(loop_id, body.version)
        setup = run_requests.setup_for_run(version, body.inputs)
        return run_requests.start(request, version, body.added_to(setup), idempotency)

    return _start_and_wait(request, start, wait, key)


@router.post("/loops/{id:loop_id}/judge", response={200: Run, 202: Run}, auth=EDITOR)
def judge_text(
    request: HttpRequest,
    loop_id: int,
    body: TextToJudge,
    wait: Wait = 0,
    key: IdempotencyKey = None,
) -> Any:
    """Judge your own text with the loop's evaluator. It answers like a run with one round."""

    def start(idempotency: Idempotency) -> str:
        version = find_version(loop_id, body.version)
        setup = run_requests.setup_for_judging(version, body.output, body.inputs, body.node)
        return run_requests.start(request, version, body.added_to(setup), idempotency)

    return _start_and_wait(request, start, wait, key)


def _start_and_wait(
    request: HttpRequest, start: Callable[[Idempotency], str], wait: float, key: str | None
) -> Any:
    if (run_id := waiting.resumed_run(request)) is None:
        if wait:
            waiting.reserve_place(request)
        idempotency = Idempotency.by_key(request, key)
        run_id = idempotency.previous_id() or start(idempotency)
    run = serialise_run(request, run_id, wait)
    return Status(202 if run.status in events.ACTIVE else 200, run)


@router.get("/runs", response=Page[RunSummary], auth=READER)
def list_runs(
    request: HttpRequest,
    paging: Query[Paging],
    loop: Id | None = None,
    status: events.Status | None = None,
    user: str | None = None,
    metadata: MetadataFilter = None,
) -> Any:
    """List runs, newest first, without those of experiments and calibrations."""
    runs = only_of_loop(newest_runs(), loop)
    if status:
        runs = runs.filter(status=status)
    return paging.paginate(with_tags(runs, user, metadata or ()), _serialise_summaries)


def _serialise_summaries(runs: QuerySet[models.Run]) -> list[RunSummary]:
    return [
        RunSummary(
            run=run.id,
            loop=run.version.loop_id,
            version=run.version.number,
            status=events.Status(run.status),
            created=run.created,
            cost_usd=as_number(spend.cost_usd),
            tokens=spend.tokens,
            user=user_of(run),
            metadata=metadata_of(run),
        )
        for run, spend in with_spend(runs.prefetch_related("tags"))
    ]


@router.get("/runs/{slug:run_id}", response=Run, auth=READER)
def get_run(request: HttpRequest, run_id: str, wait: Wait = 0) -> Run:
    return serialise_run(request, run_id, wait)


@router.post("/runs/{slug:run_id}/cancel", response=Run, auth=EDITOR)
def cancel_run(request: HttpRequest, run_id: str, wait: Wait = 0) -> Run:
    """Cancel a run, so that no further call starts. A run that has ended is unchanged."""
    if waiting.resumed_run(request) is None:
        control.cancel(find_run_or_404(run_id).id, visitor_of(request).name)
    return serialise_run(request, run_id, wait)


class NewContinuation(Body):
    round: Id | None = Field(None, description="By default, the best.")
    text: str | None = Field(None, description="Your own text, to judge in place of the draft.")
    note: str | None = Field(
        None, description="What to change. By default, the note of a run that stopped short."
    )
    max_rounds: StrictInt | None = Field(None, description=f"An edit takes one. {_LIMIT_DEFAULT}")
    budget_usd: StrictFloat | None = Field(None, description=_LIMIT_DEFAULT)
    max_tokens: StrictInt | None = Field(None, description=_LIMIT_DEFAULT)


@router.post("/runs/{slug:run_id}/continue", response={200: Run, 202: Run}, auth=EDITOR)
def continue_run(
    request: HttpRequest,
    run_id: str,
    body: NewContinuation,
    wait: Wait = 0,
    key: IdempotencyKey = None,
) -> Any:
    """Continue from a round of an ended run as a new run. It answers like starting a run."""

    def start(idempotency: Idempotency) -> str:
        limits = body.model_dump(exclude={"round", "text", "note"}, exclude_unset=True)
        how = fork.Continuation(body.round, body.text, body.note, visitor_of(request).name, limits)
        earlier = find_run_or_404(run_id)
        started = idempotency.start_once(lambda: fork.continue_run(earlier, how).id)
        enqueue(advance_run, started)
        return started

    return _start_and_wait(request, start, wait, key)
