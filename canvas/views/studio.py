from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from canvas.models import Board, Edge, Node, Row
from canvas.studio.boards import board_state, open_board
from canvas.studio.edits import find_row
from canvas.studio.forms import form_of
from canvas.views.edits import STALE
from canvas.views.errors import error_page
from judges.checks import catalogue
from judges.checks.manual import summary
from loopcraft.gateway.names import resolve_model, short_name


@require_safe
def page(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    context = {"state": board_state(board), **_panel(board, board)}
    return render(request, "studio/page.html", context)


@require_safe
def panel(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = get_object_or_404(Board, pk=loop_id)
    try:
        context = _panel(board, find_row(board, request.GET.get("row", "")))
    except Http404:
        return error_page(request, 409, "It is gone", f"{STALE} Reload to see it as it is now.")
    return render(request, context["panel"], context)


def _panel(board: Board, row: Row) -> dict[str, Any]:
    if not isinstance(row, Node | Edge):
        inputs = list(map(form_of, board.inputs.all()))
        return {
            "panel": "studio/_loop.html",
            "board": board,
            "form": form_of(board),
            "items": inputs,
        }
    context: dict[str, Any] = {"board": board, "form": form_of(row), "row": row}
    if isinstance(row, Edge):
        return context | {"panel": "studio/_edge.html"}
    default = short_name(resolve_model(None, judge=row.kind == "evaluator"))
    context["form"].fields["model"].widget.attrs["placeholder"] = default
    return context | {
        "panel": "studio/_node.html",
        "is_entry": board.nodes.first() == row,
        "items": list(map(form_of, row.criteria.all())),
        "references": list(map(form_of, row.references.all())),
        "rules": list(map(form_of, row.rules.all())),
        "checks": [(name, check.title, summary(check)) for name, check in catalogue().items()],
    }
