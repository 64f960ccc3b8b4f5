"""The panel that shows one row of a batch, and takes a person's review of it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods

from canvas.access.visitors import visitor_of
from canvas.batches.grid import grid_row
from canvas.batches.page import find_or_404
from canvas.components.grid import worded_verdicts
from canvas.components.whole_numbers import whole_number
from canvas.errors import error_page
from canvas.studio.forms.fields import with_unix_newlines
from loopcraft.base.money import from_nanos
from loopcraft.batches.models import INVALID, Row, Setup
from loopcraft.batches.results import read_sources
from loopcraft.batches.review import Review, RowChanged
from loopcraft.engine.visibility import Audience
from loopcraft.errors import UsageError
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.queries.history import read_result


@require_http_methods(["GET", "HEAD", "POST"])
def panel(request: HttpRequest, batch_id: int, number: int) -> HttpResponse:
    rows = find_or_404(batch_id).rows
    if request.method == "POST":
        try:
            _act(request, Review(get_object_or_404(rows, number=number)))
        except RowChanged as error:
            return error_page(request, 409, "Nothing was changed", str(error))
        return HttpResponse(status=204)
    row, audience = get_object_or_404(rows, number=number), visitor_of(request).audience
    review, shown = Review(row), grid_row(row, row.setup, {}, audience)
    has_sources = bool(row.setup.version.spec.retrievers)
    context = {
        "row": row,
        "review": review,
        "trace": row.run_id,
        "shown": shown,
        "output_title": "Why it cannot run" if row.status == INVALID and not shown.output else "",
        "cost": from_nanos(row.cost_nanos),
        "sources": read_sources(row, shown.output or "", audience) if has_sources else [],
        **_cells(row),
        **_correctable_inputs(row, review.next_setup),
        **_result(review, audience),
    }
    return render(request, "batches/_row.html", context)


def _act(request: HttpRequest, review: Review) -> None:
    person, revision = visitor_of(request).name, whole_number(request.POST.get("revision", ""))
    review.require_revision(-1 if revision is None else revision)
    text = with_unix_newlines(request.POST.get("text", ""))
    match request.POST.get("action"):
        case "accept":
            return review.accept(person)
        case "withdraw":
            return review.withdraw_acceptance()
        case "revert":
            return review.revert()
        case "edit":
            review.edit(text, person)
        case "rerun":
            review.rerun(text, person)
        case "correct":
            review.correct(_posted_inputs(request, review.next_setup), person)
        case _:
            raise UsageError("Choose to accept, edit, rerun, revert or correct the row.")
    return enqueue_batch(review.row.batch.batch_id)


def _posted_inputs(request: HttpRequest, setup: Setup) -> dict[str, str]:
    return {
        name: with_unix_newlines(request.POST[f"input:{name}"])
        for name in setup.columns
        if f"input:{name}" in request.POST
    }


def _cells(row: Row) -> dict[str, Any]:
    batch, columns = row.batch, row.setup.columns
    headers = dict(enumerate(batch.headers))
    others = sorted(set(range(batch.width)) - {*columns.values(), batch.text_column})
    return {
        "inputs": [(name, row.cell(column)) for name, column in columns.items()],
        "others": [
            (headers.get(n) or f"Column {n + 1}", row.cell(n)) for n in others if row.cell(n)
        ],
    }


def _correctable_inputs(row: Row, setup: Setup) -> dict[str, Any]:
    images = setup.version.spec.image_inputs
    columns = {name: column for name, column in setup.columns.items() if name not in images}
    return {
        "correctable": [(name, row.cell(column)) for name, column in columns.items()],
        "has_nested_inputs": any(column >= row.batch.width for column in columns.values()),
    }


def _result(review: Review, audience: Audience) -> dict[str, Any]:
    """Return the verdicts, as far as the audience may read them."""
    row, judged, state = review.row, review.judged, review.state
    found: dict[str, Any] = {"verdicts": [], "example_round": None}
    # An edit that no evaluator judges has no score, and its run is about the earlier text.
    if not (row.run and state and judged and row.score is not None):
        return found
    shown = read_result(row.run.id, audience).rounds[judged.number - 1]
    verdicts = worded_verdicts(review.loop, judged.node, state.setup.inputs, shown.verdicts)
    return found | {
        "verdicts": verdicts,
        "hides_reasons": shown.output is None or row.run.is_forgotten,
        "judge_passed": judged.passed,
        "example_round": review.example_round,
    }
