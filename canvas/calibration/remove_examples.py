"""Views that remove calibration examples: one, a selection, or those of the latest upload."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from canvas.calibration.current_evaluator import find_current_evaluator
from canvas.calibration.example_grid import ExampleGrid
from loopcraft.base.formatting import counted
from loopcraft.calibration import uploads
from loopcraft.calibration.examples import delete_examples
from loopcraft.errors import UsageError


@require_POST
def delete_one(request: HttpRequest, loop_id: int, node: str, example_id: int) -> HttpResponse:
    examples = find_current_evaluator(loop_id, node).examples
    delete_examples(loop_id, examples.filter(pk=example_id))
    return _reload()


@require_POST
def delete_selected(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    """Delete the selected examples, or else all that match the grid's filter and search.

    `up_to` then has the last example's id when the page was shown, so that no newer one is deleted.
    """
    grid = ExampleGrid(request, find_current_evaluator(loop_id, node))
    examples = grid.examples
    if last := _posted_ids(request, "up_to"):
        examples = examples.filter(pk__lte=last[0], pk__in=grid.matching_ids())
    elif selected := _posted_ids(request, "checked"):
        examples = examples.filter(pk__in=selected)
    else:
        raise UsageError("Select the examples to delete.")
    messages.info(request, f"Deleted {counted(delete_examples(loop_id, examples), 'example')}.")
    return _reload()


@require_POST
def undo_upload(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    find_current_evaluator(loop_id, node)
    file_name = request.POST.get("file_name", "")
    uploads.undo_upload(loop_id, node, file_name)
    messages.info(request, f"The upload of “{file_name}” is undone.")
    return _reload()


def _posted_ids(request: HttpRequest, name: str) -> list[int]:
    return [int(id_) for id_ in request.POST.getlist(name) if id_.isdecimal() and len(id_) < 18]


def _reload() -> HttpResponse:
    return HttpResponse(headers={"HX-Refresh": "true"})
