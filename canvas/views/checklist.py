"""Draft a checklist: the evaluator's model proposes criteria, and the person picks from them."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from canvas.models import Board, Node
from canvas.studio.converter import to_document
from canvas.studio.edits import find_evaluator
from canvas.studio.fields import with_unix_newlines
from canvas.studio.launching import downloads
from canvas.views.errors import error_page
from judges.checks import find_check
from judges.countable import as_check
from loopcraft.checklist import draft_checklist
from loopcraft.errors import JudgeError, UsageError
from loopcraft.gateway.names import resolve_model
from loopcraft.runs.prices import price_of
from loopcraft.spec.loop import Settings


@require_safe
def dialog(request: HttpRequest, loop_id: int, key: str) -> HttpResponse:
    board = get_object_or_404(Board, pk=loop_id)
    model = _model(find_evaluator(board, key))
    writer = board.nodes.filter(kind="generator").first()
    context = {
        "board": board,
        "key": key,
        "model": model,
        "brief": writer.values.get("prompt", "") if writer else "",
        "downloads": downloads([model]),
    }
    return render(request, "studio/_checklist.html", context)


@require_POST
def draft(request: HttpRequest, loop_id: int, key: str) -> HttpResponse:
    board = get_object_or_404(Board, pk=loop_id)
    model = _model(find_evaluator(board, key))
    brief = with_unix_newlines(request.POST.get("brief", ""))
    if not brief.strip():
        raise UsageError("Write the task, or paste a rubric, first.")
    try:
        questions, spent = draft_checklist(brief, model, _limits(board), price_of(model))
    except JudgeError as error:
        return error_page(request, 502, "No checklist was drafted", str(error))
    drafted = [(question, _check_title(as_check(question))) for question in questions]
    return render(request, "studio/_drafted.html", {"key": key, "drafted": drafted, "spent": spent})


def _model(node: Node) -> str:
    named = node.values.get("model") or next(iter(node.values.get("models", ())), "")
    return resolve_model(named.strip(), judge=True)


def _limits(board: Board) -> Settings:
    """The rest of the loop may be unfinished, but its budget holds here too."""
    try:
        return Settings.model_validate(to_document(board).source.data["settings"])
    except ValueError:
        raise UsageError("Mend the loop's settings first, since its budget applies.") from None


def _check_title(check: dict[str, Any] | None) -> str | None:
    return find_check(check["check"]).title if check else None
