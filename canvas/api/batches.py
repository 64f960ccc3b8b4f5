"""REST endpoints to start, follow and download batches."""

import json
from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest, StreamingHttpResponse
from ninja import File, Query, Router, Status, UploadedFile
from pydantic import BaseModel, Field

from canvas.access.visitors import visitor_of
from canvas.api.auth import EDITOR, READER
from canvas.api.idempotency import Idempotency
from canvas.api.loops import find_version, only_of_loop
from canvas.api.schemas import Body, Budgets, Id, IdempotencyKey, Page, Paging
from canvas.batches.page import download_table, find_or_404
from loopcraft.batches import control, models
from loopcraft.batches.columns import BatchColumns, parse_column_choices
from loopcraft.batches.estimate import estimate_rest
from loopcraft.batches.planning import plan_batch
from loopcraft.batches.queries import count_rows, matching_rows, summarise
from loopcraft.batches.reruns import rerun_failed
from loopcraft.runs.batches import control as scheduling
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.spec.source import Source
from loopcraft.tables import MAX_BYTES, read_table
from loopcraft.tables.export import FORMATS

router = Router(tags=["Batches"])


class BatchOptions(Budgets):
    version: Id | None = Field(None, description="By default, the published one, or the latest.")
    text_column: str = Field("", description="Only judge the text in the column with this header.")
    node: str | None = Field(None, description="The evaluator for `text_column`.")
    try_rows: Id | None = Field(
        None, description="Run only this many rows, until it is resumed. 0 only checks the rows."
    )
    at_once: int | None = None


class NewBatch(BatchOptions):
    name: str = Field("rows", min_length=1, max_length=200)
    rows: list[dict[str, Any]]
    columns: dict[str, str] = Field(
        default_factory=dict,
        description="The key in `rows` of each input, if not its name.",
    )


class UploadOptions(BatchOptions):
    column: list[str] = Field(
        default_factory=list,
        description="`INPUT=HEADER` for each input whose column is not named after it.",
    )
    encoding: str = ""


class MeasuredEstimate(BaseModel):
    measured_rows: int
    rows: int
    tokens: int
    seconds: float
    cost_usd: float | None
    low_usd: float | None = Field(description="If every row cost as little as the cheapest did.")
    high_usd: float | None = Field(description="If every row cost as much as the dearest did.")


class Batch(BaseModel):
    id: int
    loop: int
    version: int
    name: str
    created: datetime
    status: str = Field(
        description="running, paused, waiting, done, cancelled, out_of_budget or error."
    )
    reason: str
    rows: int
    rows_left: int
    counts: dict[str, int] = Field(description="The number of rows with each status.")
    seconds_left: float | None
    cost_usd: float | None
    tokens: int
    estimate: MeasuredEstimate | None = Field(description="For the rows that resuming would run.")


class FailedRerun(Body):
    version: Id | None = Field(None, description="By default, the one that rows last ran on.")
    criterion: str = Field("", description="Only the rows that fail this criterion.")


def _serialise_batch(batch: models.TableBatch) -> Batch:
    estimate = estimate_rest(batch, count_rows(batch).held)
    measured = MeasuredEstimate(**estimate.to_dict()) if estimate else None
    return Batch(id=batch.pk, created=batch.created, estimate=measured, **summarise(batch))


def _start(
    request: HttpRequest,
    loop_id: int,
    options: BatchOptions,
    idempotency: Idempotency,
    name: str,
    content: bytes,
    headers: dict[str, str],
    encoding: str = "",
) -> Any:
    if (number := idempotency.previous_id()) is None:
        version, only_judges = find_version(loop_id, options.version), bool(options.text_column)
        columns = BatchColumns(
            check_runnable(Source(json.loads(version.document)), judging=only_judges),
            only_judges=only_judges,
            node=options.node,
            headers=headers,
            text_header=options.text_column,
        )
        table = read_table(content, f"“{name}”", columns.wanted, encoding)
        reader = columns.reader(table, columns.match(table))
        plan = plan_batch(table, reader, options.overrides(), options.at_once)
        person = visitor_of(request).name
        stored = control.store_batch(version, plan, name, person, options.try_rows)
        number = idempotency.start_once(lambda: str(control.start_batch(stored).pk))
        enqueue_batch(find_or_404(int(number)).batch_id)
    return Status(202, _serialise_batch(find_or_404(int(number))))


@router.post("/loops/{id:loop_id}/batches", response={202: Batch}, auth=EDITOR)
def start_batch(
    request: HttpRequest, loop_id: int, body: NewBatch, key: IdempotencyKey = None
) -> Any:
    """Run a loop on each row. The same `Idempotency-Key` within 24 hours returns the same batch."""
    content = json.dumps(body.rows, ensure_ascii=False).encode()
    idempotency = Idempotency.by_key(request, key)
    return _start(request, loop_id, body, idempotency, body.name, content, body.columns)


@router.post("/loops/{id:loop_id}/batches/upload", response={202: Batch}, auth=EDITOR)
def upload_batch(
    request: HttpRequest,
    loop_id: int,
    file: File[UploadedFile],
    options: Query[UploadOptions],
    key: IdempotencyKey = None,
) -> Any:
    """Run a loop on each row of the form field `file`: CSV, TSV, JSON, JSON Lines or XLSX."""
    content = file.read(MAX_BYTES + 1)
    idempotency = Idempotency.by_key(request, key, content)
    name, headers = file.name or "upload", parse_column_choices(options.column)
    return _start(request, loop_id, options, idempotency, name, content, headers, options.encoding)


@router.get("/batches", response=Page[Batch], auth=READER)
def list_batches(request: HttpRequest, paging: Query[Paging], loop: Id | None = None) -> Any:
    """List batches, newest first."""
    batches = only_of_loop(control.batches(), loop)
    return paging.paginate(batches, lambda rows: map(_serialise_batch, rows))


@router.get("/batches/{id:batch_id}", response=Batch, auth=READER)
def get_batch(request: HttpRequest, batch_id: int) -> Batch:
    return _serialise_batch(find_or_404(batch_id))


@router.delete("/batches/{id:batch_id}", response={204: None}, auth=EDITOR)
def delete_batch(request: HttpRequest, batch_id: int) -> Any:
    """Delete a batch's table and reviews. Its runs are kept."""
    control.delete_batch(find_or_404(batch_id))
    return Status(204, None)


_FILES = {form.media_type: {"schema": {"type": "string"}} for form in FORMATS.values()}


@router.get(
    "/batches/{id:batch_id}/export",
    auth=READER,
    openapi_extra={"responses": {200: {"description": "The file", "content": _FILES}}},
)
def export_batch(
    request: HttpRequest, batch_id: int, format: Literal["xlsx", "csv", "jsonl"] = "jsonl"
) -> StreamingHttpResponse:
    """Download the table as it is now: every original column, and then the results."""
    return download_table(request, batch_id, format)


@router.post("/batches/{id:batch_id}/cancel", response=Batch, auth=EDITOR)
def cancel_batch(request: HttpRequest, batch_id: int) -> Batch:
    """Cancel a batch. Calls in flight finish, and their results are kept."""
    scheduling.cancel_batch(find_or_404(batch_id).batch_id)
    return get_batch(request, batch_id)


@router.post("/batches/{id:batch_id}/resume", response=Batch, auth=EDITOR)
def resume_batch(request: HttpRequest, batch_id: int, body: Budgets) -> Batch:
    """Run the rows that are left, and retry errors. A budget replaces the old one."""
    batch = find_or_404(batch_id)
    scheduling.resume_batch(batch.batch_id, body.overrides())
    enqueue_batch(batch.batch_id)
    return get_batch(request, batch_id)


@router.post("/batches/{id:batch_id}/rerun", response=Batch, auth=EDITOR)
def rerun_failed_rows(request: HttpRequest, batch_id: int, body: FailedRerun) -> Batch:
    """Run the failed rows afresh, except those that a person has accepted or edited."""
    batch = find_or_404(batch_id)
    version = None if body.version is None else find_version(batch.version.loop_id, body.version)
    rows = matching_rows(batch, criterion=body.criterion)
    rerun_failed(batch, rows, visitor_of(request).name, version)
    enqueue_batch(batch.batch_id)
    return get_batch(request, batch_id)
