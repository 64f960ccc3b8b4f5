"""The dialog that turns a pasted list into criteria."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from canvas.models import Board
from canvas.studio.edits.rubric_edits import read_list
from canvas.studio.rows import find_evaluator
from judges.rubric.pasted_lists import as_criterion
from judges.rubric.rubric import read_criterion


@require_safe
def dialog(request: HttpRequest, loop_id: int, key: str) -> HttpResponse:
    board = get_object_or_404(Board, pk=loop_id)
    return render(request, "studio/_list.html", {"board": board, "row": find_evaluator(board, key)})


@require_POST
def preview(request: HttpRequest, loop_id: int) -> HttpResponse:
    """Show what each line of a pasted list would become."""
    items = read_list(request.POST.get("text", ""))
    criteria = [read_criterion({"id": "new", **as_criterion(item)}) for item in items]
    return render(request, "studio/_criteria_preview.html", {"criteria": criteria})
