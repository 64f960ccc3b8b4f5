"""The Run dialog: the inputs, a model if none is chosen, the worst-case cost, then the run."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from canvas.components import first_model, run_dialog
from canvas.errors import error_page
from canvas.models import Board
from canvas.studio.advice import editor_warnings
from canvas.studio.to_document import to_document
from canvas.studio.views.save import STALE
from loopcraft.database.transactions import writing
from loopcraft.errors import UsageError
from loopcraft.runs.config import model_setup
from loopcraft.runs.launch.create import run_setup
from loopcraft.runs.launch.preflight import check_runnable, with_warnings
from loopcraft.runs.launch.versions import save_version
from loopcraft.runs.queries.calibration_status import calibration_statuses, refuse_uncalibrated
from loopcraft.spec.loop import Loop
from loopcraft.spec.problems import InvalidLoopError
from loopcraft.spec.validation.outline import Outline


@require_safe
def dialog(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, loop = _load_runnable(loop_id)
    setup = run_setup(loop, run_dialog.suggested_inputs(board.loop, loop.inputs))
    refuse_uncalibrated(loop, calibration_statuses(loop_id, loop))
    context = run_dialog.dialog_context(loop, setup, loop_id)
    context["advice"] = list(editor_warnings(Outline(loop.document())))
    if first_model.is_pending(request, loop.nodes.values()):
        context |= first_model.context(request) | {"awaits_choice": True}
    return render(request, "runs/_launch.html", context)


@require_POST
def estimate(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, loop = _load_runnable(loop_id)
    inputs = run_dialog.typed_inputs(request, loop.inputs)
    if not first_model.is_pending(request, loop.nodes.values()):
        context = run_dialog.dialog_context(loop, run_setup(loop, inputs), loop_id)
    elif "choice" in request.POST:
        context = _estimate_with_choice(request, board, inputs)
    else:
        context = {"awaits_choice": True}
    return render(request, "runs/_estimate.html", context)


@require_POST
def start(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, loop = _load_runnable(loop_id)
    if request.POST.get("revision") != str(board.revision):
        return error_page(request, 409, "Not started", f"{STALE} Reload to see what would run.")
    setup = run_setup(loop, run_dialog.typed_inputs(request, loop.inputs))
    run_dialog.check_inputs(loop, setup)
    choice = None
    if first_model.is_pending(request, loop.nodes.values()):
        choice = model_setup.verify(first_model.read_choice(request))
    elif "choice" in request.POST:
        message = "A model was chosen meanwhile. Open this dialog again to see what would run."
        return error_page(request, 409, "Not started", message)
    # One transaction, so that a run that is refused leaves no connection or default behind.
    with writing():
        if choice:
            first_model.apply(request, choice, board)
            loop = _revalidate(board)
            setup = run_setup(loop, setup.inputs)
        setup = with_warnings(setup, to_document(board).source)
        run = run_dialog.create_watched_run(request, save_version(board.loop, loop), setup)
    return run_dialog.redirect_to_trace(run_dialog.enqueue_run(run))


def _estimate_with_choice(
    request: HttpRequest, board: Board, inputs: dict[str, str]
) -> dict[str, Any]:
    try:
        choice = first_model.read_choice(request)
        with first_model.preview_choice(request, choice, board) as is_budget_adjusted:
            loop = _revalidate(board)
            context = run_dialog.dialog_context(loop, run_setup(loop, inputs))
    except UsageError as error:
        return {"error": str(error)}
    if choice.kind != "built-in" and not choice.model:
        context |= {"used_models": [], "uses_first_model": True}
    if choice.kind == "built-in":
        # The option itself states the download.
        context["downloads"] = []
    return context | {"is_budget_adjusted": is_budget_adjusted}


def _load_runnable(loop_id: int) -> tuple[Board, Loop]:
    board = get_object_or_404(Board, pk=loop_id)
    return board, check_runnable(to_document(board).source)


def _revalidate(board: Board) -> Loop:
    """Return the loop once a model is chosen, or raise UsageError with its first problem."""
    try:
        return check_runnable(to_document(board).source)
    except InvalidLoopError as error:
        first = error.problems[0]
        raise UsageError(f"{first.message} {first.hint}") from None
