"""Have the evaluator's model draft criteria, for the user to review."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from canvas.components import first_model
from canvas.components.run_dialog import downloads
from canvas.errors import error_page
from canvas.models import Board, Node
from canvas.studio.forms.fields import with_unix_newlines
from canvas.studio.rows import find_evaluator
from canvas.studio.to_document import to_document
from judges.checks import find_check
from judges.rubric.pasted_lists import as_criterion
from loopcraft.errors import JudgeError, UsageError
from loopcraft.runs.budget.monthly_limit import side_call
from loopcraft.runs.config.model_defaults import has_default
from loopcraft.runs.config.workspace_models import read_workspace_models
from loopcraft.sdk.draft_checklist import draft_checklist
from loopcraft.sdk.workspace_target import workspace_target
from loopcraft.spec.loop import Settings


@require_safe
def dialog(request: HttpRequest, loop_id: int, key: str) -> HttpResponse:
    board = get_object_or_404(Board, pk=loop_id)
    node = find_evaluator(board, key)
    if _needs_model_choice(request, node):
        return first_model.offer(request, loop_id)
    model = _resolve_model(node)
    generator = board.nodes.filter(kind="generator").first()
    context = {
        "board": board,
        "row": node,
        "model": model,
        "brief": generator.values.get("prompt", "") if generator else "",
        "downloads": downloads([model]),
    }
    return render(request, "studio/_checklist.html", context)


@require_POST
def draft(request: HttpRequest, loop_id: int, key: str) -> HttpResponse:
    board = get_object_or_404(Board, pk=loop_id)
    node = find_evaluator(board, key)
    if _needs_model_choice(request, node):
        return first_model.offer(request, loop_id)
    model = _resolve_model(node)
    brief = with_unix_newlines(request.POST.get("brief", ""))
    if not brief.strip():
        raise UsageError("Write the task, or paste a rubric, first.")
    target = workspace_target(model)
    try:
        questions, spent = draft_checklist(brief, model, _loop_settings(board), target, side_call)
    except JudgeError as error:
        return error_page(request, 502, "No checklist was drafted", str(error))
    drafted = [
        (question, _check_title(as_criterion(question).get("check"))) for question in questions
    ]
    return render(request, "studio/_drafted_criteria.html", {"drafted": drafted, "spent": spent})


def _configured_model(node: Node) -> str:
    return str(node.values.get("model") or next(iter(node.values.get("models", ())), "")).strip()


def _resolve_model(node: Node) -> str:
    workspace_models, named = read_workspace_models(), _configured_model(node)
    workspace_models.refuse_path(named)
    return workspace_models.resolve(named, judge=True)


def _needs_model_choice(request: HttpRequest, node: Node) -> bool:
    """Return whether the user must choose a model before the checklist can be drafted."""
    return not (
        _configured_model(node) or has_default("judge") or first_model.accepts_built_in(request)
    )


def _loop_settings(board: Board) -> Settings:
    """Return the loop's settings. Its budget applies here even if the rest is unfinished."""
    try:
        return Settings.model_validate(to_document(board).source.data["settings"])
    except ValueError:
        raise UsageError("Fix the loop's settings first, since its budget applies.") from None


def _check_title(check: str | None) -> str | None:
    return find_check(check).title if check else None
