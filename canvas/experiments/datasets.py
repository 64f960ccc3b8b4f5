"""Views that list a loop's experiments and datasets, and add, show and remove datasets."""

from contextlib import suppress

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from canvas.calibration.current_evaluator import current_loop
from canvas.components.grid import GridQuery
from canvas.components.uploads import upload_dialog
from canvas.experiments.dataset_rows import build_grid
from canvas.experiments.dataset_upload import DatasetUpload
from canvas.models import Board
from canvas.studio.boards import open_board
from canvas.studio.to_document import to_document
from loopcraft.errors import UsageError
from loopcraft.experiments.control import experiments
from loopcraft.experiments.datasets import (
    collect_past_inputs,
    offered_datasets,
    remove_dataset,
    save_dataset,
)
from loopcraft.experiments.design import LOOP
from loopcraft.experiments.empty_rubric import allowing_empty_rubrics
from loopcraft.experiments.models import Dataset, Optimization, Outcome
from loopcraft.spec.loop import Loop
from loopcraft.spec.problems import InvalidLoopError
from loopcraft.spec.validation import validate

PER_PAGE = 50
MAX_OPTIMIZATIONS_SHOWN = 10


@require_safe
def index(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    loop_experiments = experiments().filter(version__loop=loop_id).defer("design_json")
    optimizations = Optimization.objects.filter(version__loop=loop_id).select_related(
        "version", "dataset"
    )
    current_page = Paginator(loop_experiments, PER_PAGE).get_page(request.GET.get("page"))
    outcomes = Outcome.objects.filter(
        experiment__in=[experiment.pk for experiment in current_page], arm=LOOP, is_held_out=False
    )
    counts = {
        (number, state): rows
        for number, state, rows in outcomes.values_list("experiment", "state").annotate(Count("pk"))
    }
    context = {
        "loop": board.loop,
        "board": board,
        "datasets": offered_datasets(loop_id),
        "page": current_page,
        "experiments": [
            (one, counts.get((one.pk, Outcome.PASSED), 0), counts.get((one.pk, Outcome.ERROR), 0))
            for one in current_page
        ],
        "optimizations": optimizations.defer("brief", "attempts").order_by("-pk")[
            :MAX_OPTIMIZATIONS_SHOWN
        ],
    }
    return render(request, "experiments/index.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    return upload_dialog(request, DatasetUpload(request, board, _require_loop(board)))


@require_POST
def collect(request: HttpRequest, loop_id: int) -> HttpResponse:
    """Create a dataset from the inputs of the loop's past runs."""
    board = open_board(loop_id)
    if not (rows := collect_past_inputs(loop_id, _require_loop(board))):
        return redirect(reverse("experiments", args=[loop_id]) + "?none")
    return redirect("dataset", save_dataset(board.loop, "Inputs of past runs", rows).pk)


@require_safe
def page(request: HttpRequest, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset.objects.select_related("loop"), pk=dataset_id)
    context = {
        "loop": dataset.loop,
        "dataset": dataset,
        "is_offered": offered_datasets(dataset.loop_id).filter(pk=dataset.pk).exists(),
        "grid": build_grid(dataset, GridQuery.of(request)),
    }
    return render(request, "experiments/dataset.html", context)


@require_POST
def remove(request: HttpRequest, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=dataset_id)
    remove_dataset(dataset)
    messages.info(request, f"Removed “{dataset.title}”.")
    index_url = reverse("experiments", args=[dataset.loop_id])
    if "HX-Request" in request.headers:
        return HttpResponse(headers={"HX-Redirect": index_url})
    return redirect(index_url)


def _require_loop(board: Board) -> Loop:
    with suppress(InvalidLoopError):
        return allowing_empty_rubrics(to_document(board).source, validate)
    if (loop := current_loop(board)) is None:
        raise UsageError("The loop is unfinished. Fix it on the canvas first.")
    return loop
