"""REST endpoints to read and review the rows of a batch."""

from typing import Any, Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema
from pydantic import BaseModel, Field

from canvas.access.visitors import visitor_of
from canvas.api.auth import EDITOR, READER
from canvas.api.schemas import Body, Id, Page, Paging
from canvas.batches.page import find_or_404
from canvas.calibration.current_evaluator import current_loop
from canvas.studio.boards import open_board
from loopcraft.base.money import from_nanos
from loopcraft.batches import models
from loopcraft.batches.queries import matching_rows
from loopcraft.batches.results import read_output
from loopcraft.batches.review import Review
from loopcraft.engine.result import as_number
from loopcraft.runs.batches.tasks import enqueue_batch

router = Router(tags=["Batches"])


class BatchRow(BaseModel):
    number: int = Field(description="Its number in the file.")
    cells: list[str] = Field(description="The text of its original cells.")
    output: str | None
    status: str = Field(description="A run's status, or pending, invalid, accepted or edited.")
    reason: str
    score: float | None
    failed: list[str]
    cost_usd: float | None
    run: str | None
    edited_by: str | None
    accepted_by: str | None
    revision: int


class RowFilter(Schema):
    status: list[str] = Field(default_factory=list)
    criterion: str = Field("", description="Only the rows that fail this criterion.")
    q: str = Field("", description="Words to find in a row's cells and output.")


class RowChange(Body):
    revision: Id | None = Field(None, description="Answer 409 unless the row has this revision.")


class RowEdit(RowChange):
    text: str


class RowRerun(RowChange):
    note: str = Field("", description="What to change. Without one, the row starts afresh.")


class RowCorrection(RowChange):
    inputs: dict[str, str | int | float] = Field(description="The new values, by input.")


class RowLabel(RowChange):
    label: Literal["good", "borderline", "bad"]


class SavedExample(BaseModel):
    node: str = Field(description="The evaluator whose examples now hold the text.")
    label: str


def _serialise_row(request: HttpRequest, row: models.Row) -> BatchRow:
    return BatchRow(
        number=row.number,
        cells=[str(row.cell(column)) for column in range(row.batch.width)],
        output=read_output(row, visitor_of(request).audience),
        status=row.status,
        reason=row.reason,
        score=row.score,
        failed=row.failed,
        cost_usd=as_number(from_nanos(row.cost_nanos)),
        run=row.run_id,
        edited_by=row.edited_by or None,
        accepted_by=row.accepted_by or None,
        revision=row.revision,
    )


def _find_row(batch_id: int, number: int) -> models.Row:
    return get_object_or_404(find_or_404(batch_id).rows, number=number)


def _review(batch_id: int, number: int, body: RowChange) -> Review:
    review = Review(_find_row(batch_id, number))
    review.require_revision(body.revision)
    return review


def _enqueue_and_serialise(request: HttpRequest, row: models.Row) -> BatchRow:
    """Wake the row's batch, and return the row as it is then stored."""
    enqueue_batch(row.batch.batch_id)
    return _serialise_row(request, _find_row(row.batch_id, row.number))


@router.get("/batches/{id:batch_id}/rows", response=Page[BatchRow], auth=READER)
def list_batch_rows(
    request: HttpRequest, batch_id: int, paging: Query[Paging], only: Query[RowFilter]
) -> Any:
    """List a batch's rows in the table's order."""
    rows = matching_rows(find_or_404(batch_id), only.status, only.criterion, only.q)
    return paging.paginate(rows, lambda page: (_serialise_row(request, row) for row in page))


@router.get("/batches/{id:batch_id}/rows/{id:number}", response=BatchRow, auth=READER)
def get_batch_row(request: HttpRequest, batch_id: int, number: int) -> BatchRow:
    return _serialise_row(request, _find_row(batch_id, number))


@router.post("/batches/{id:batch_id}/rows/{id:number}/accept", response=BatchRow, auth=EDITOR)
def accept_batch_row(request: HttpRequest, batch_id: int, number: int, body: RowChange) -> BatchRow:
    """Accept a row's output as it is, in the token's name."""
    _review(batch_id, number, body).accept(visitor_of(request).name)
    return get_batch_row(request, batch_id, number)


@router.delete("/batches/{id:batch_id}/rows/{id:number}/accept", response=BatchRow, auth=EDITOR)
def withdraw_acceptance(request: HttpRequest, batch_id: int, number: int) -> BatchRow:
    Review(_find_row(batch_id, number)).withdraw_acceptance()
    return get_batch_row(request, batch_id, number)


@router.post("/batches/{id:batch_id}/rows/{id:number}/edit", response=BatchRow, auth=EDITOR)
def edit_batch_row(request: HttpRequest, batch_id: int, number: int, body: RowEdit) -> BatchRow:
    """Replace a row's output, and have the new text judged once."""
    review = _review(batch_id, number, body)
    review.edit(body.text, visitor_of(request).name)
    return _enqueue_and_serialise(request, review.row)


@router.post("/batches/{id:batch_id}/rows/{id:number}/rerun", response=BatchRow, auth=EDITOR)
def rerun_batch_row(request: HttpRequest, batch_id: int, number: int, body: RowRerun) -> BatchRow:
    """Run one row again, with a note for its writer if there is one."""
    review = _review(batch_id, number, body)
    review.rerun(body.note, visitor_of(request).name)
    return _enqueue_and_serialise(request, review.row)


@router.post("/batches/{id:batch_id}/rows/{id:number}/revert", response=BatchRow, auth=EDITOR)
def revert_batch_row(request: HttpRequest, batch_id: int, number: int, body: RowChange) -> BatchRow:
    """Give a row the result that it had before its latest note or edit."""
    _review(batch_id, number, body).revert()
    return get_batch_row(request, batch_id, number)


@router.post("/batches/{id:batch_id}/rows/{id:number}/correct", response=BatchRow, auth=EDITOR)
def correct_batch_row(
    request: HttpRequest, batch_id: int, number: int, body: RowCorrection
) -> BatchRow:
    """Change a row's inputs, and run it afresh."""
    review = _review(batch_id, number, body)
    review.correct(body.inputs, visitor_of(request).name)
    return _enqueue_and_serialise(request, review.row)


@router.post("/batches/{id:batch_id}/rows/{id:number}/label", response=SavedExample, auth=EDITOR)
def label_batch_row(
    request: HttpRequest, batch_id: int, number: int, body: RowLabel
) -> SavedExample:
    """Save a row's output as a calibration example with this label."""
    review = _review(batch_id, number, body)
    loop = current_loop(open_board(review.row.batch.version.loop_id))
    return SavedExample(node=review.save_as_example(body.label, loop), label=body.label)
