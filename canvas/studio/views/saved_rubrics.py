"""Save rubrics for reuse in any loop. A loop that uses one gets its own copy."""

import json

from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods

from canvas.models import Board, Node, SavedRubric
from canvas.studio.rows import find_evaluator
from canvas.studio.to_document import node_data
from judges.rubric.rubric import STORED, Rubric
from loopcraft.database.transactions import writing
from loopcraft.errors import UsageError


@require_http_methods(["GET", "HEAD", "POST"])
def dialog(request: HttpRequest, loop_id: int, key: str) -> HttpResponse:
    board = get_object_or_404(Board, pk=loop_id)
    node, name, error_message = find_evaluator(board, key), request.POST.get("name", ""), None
    if request.method == "POST":
        try:
            with writing():
                if "delete" in request.POST:
                    SavedRubric.objects.filter(name=request.POST["delete"]).delete()
                else:
                    _save(node, name.strip())
        except UsageError as error:
            error_message = str(error)
    saved = [
        (row.name, Rubric.model_validate(json.loads(row.rubric), context=STORED))
        for row in SavedRubric.objects.order_by(Lower("name"))
    ]
    context = {
        "board": board,
        "row": node,
        "saved": saved,
        "error_message": error_message,
        "typed": name if error_message else "",
    }
    return render(request, "studio/_rubrics.html", context, status=400 if error_message else 200)


def _save(node: Node, name: str) -> None:
    if not name or not name.isprintable() or len(name) > 200:
        raise UsageError("Give it a name: one line of up to 200 characters.")
    try:
        rubric = Rubric.model_validate(node_data(node).get("rubric"))
    except ValueError:
        raise UsageError("The rubric is empty or has a problem. Fix that first.") from None
    stored = {"rubric": rubric.model_dump_json(exclude_defaults=True)}
    if not SavedRubric.objects.get_or_create(name=name, defaults=stored)[1]:
        raise UsageError(f"There is already a rubric “{name}”. Delete it, or choose another name.")
