"""A loop's datasets and experiments, and the ways to add a dataset."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from canvas.lab.subjects import current_loop
from canvas.models import Board
from canvas.studio.boards import open_board
from canvas.uploads import uploaded
from loopcraft.errors import UsageError
from loopcraft.experiments.control import experiments
from loopcraft.experiments.datasets import DatasetColumns, past_inputs, remove_dataset, save_dataset
from loopcraft.experiments.models import Dataset, Optimization
from loopcraft.lab.matching import first_faults
from loopcraft.spec.loop import Loop

PER_PAGE = 50
MOST_OPTIMIZATIONS = 10


def datasets_of(loop_id: int) -> QuerySet[Dataset]:
    return Dataset.objects.filter(loop=loop_id, is_removed=False).order_by("-pk")


@require_safe
def index(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    own = experiments().filter(version__loop=loop_id).defer("design_json")
    tried = Optimization.objects.filter(version__loop=loop_id).select_related("version", "dataset")
    context = {
        "loop": board.loop,
        "board": board,
        "datasets": datasets_of(loop_id),
        "page": Paginator(own, PER_PAGE).get_page(request.GET.get("page")),
        "optimizations": tried.defer("brief", "attempts").order_by("-pk")[:MOST_OPTIMIZATIONS],
    }
    return render(request, "experiments/index.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: HttpRequest, loop_id: int) -> HttpResponse:
    """The page keeps the file, and sends it anew with each choice."""
    board = open_board(loop_id)
    columns = DatasetColumns(_loop_of(board))
    if request.method != "POST":
        return render(request, "experiments/_upload.html")
    context: dict[str, Any] = {}
    try:
        rows, faults = columns.read(*uploaded(request, columns, context))
        if not rows:
            raise UsageError(first_faults(faults))
        if "add" in request.POST:
            save_dataset(board.loop, context["file_name"], rows)
            return HttpResponse(headers={"HX-Redirect": reverse("experiments", args=[loop_id])})
        context |= {"good": len(rows), "bad": len(faults), "faults": first_faults(faults)}
    except UsageError as error:
        context["fault"] = str(error)
    return render(request, "experiments/_table.html", context)


@require_POST
def collect(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    if not (rows := past_inputs(loop_id, _loop_of(board))):
        return redirect(reverse("experiments", args=[loop_id]) + "?none")
    return redirect("dataset", save_dataset(board.loop, "Inputs of past runs", rows).pk)


@require_safe
def page(request: HttpRequest, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset.objects.select_related("loop"), pk=dataset_id)
    rows = Paginator(dataset.rows.order_by("number"), PER_PAGE).get_page(request.GET.get("page"))
    names = list(dict.fromkeys(name for row in rows for name in row.case.inputs))
    context = {
        "loop": dataset.loop,
        "dataset": dataset,
        "page": rows,
        "names": names,
        "rows": [(row, [row.case.inputs.get(name, "") for name in names]) for row in rows],
        "has_criteria": any(row.case.extra_criteria for row in rows),
        "has_expected": any(row.case.expected for row in rows),
    }
    return render(request, "experiments/dataset.html", context)


@require_POST
def remove(request: HttpRequest, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=dataset_id)
    remove_dataset(dataset)
    return redirect("experiments", dataset.loop_id)


def _loop_of(board: Board) -> Loop:
    if (loop := current_loop(board)) is None:
        raise UsageError("The loop is unfinished. Mend it on the canvas first.")
    return loop
