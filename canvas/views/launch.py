"""The Run dialog: the inputs and the worst-case cost, then the run."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from canvas import launching
from canvas.models import Board
from canvas.studio.converter import to_document
from canvas.studio.unseen import blind_generator
from canvas.views.edits import STALE
from canvas.views.errors import error_page
from loopcraft.runs.preflight import runnable, with_notices
from loopcraft.runs.standings import refuse_uncalibrated, standings
from loopcraft.runs.starting import run_setup
from loopcraft.runs.versions import save_version
from loopcraft.spec.loop import Loop
from loopcraft.spec.validation.outline import Outline


@require_safe
def dialog(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, loop = _runnable(loop_id)
    setup = run_setup(loop, launching.suggested_inputs(board.loop, loop.inputs))
    refuse_uncalibrated(loop, standings(loop_id, loop))
    advice = {"advice": list(blind_generator(Outline(loop.document())))}
    return render(request, "runs/_launch.html", launching.dialog_context(loop, setup) | advice)


@require_POST
def estimate(request: HttpRequest, loop_id: int) -> HttpResponse:
    _, loop = _runnable(loop_id)
    setup = run_setup(loop, launching.typed_inputs(request, loop.inputs))
    return render(request, "runs/_estimate.html", launching.dialog_context(loop, setup))


@require_POST
def start(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, loop = _runnable(loop_id)
    if request.POST.get("revision") != str(board.revision):
        return error_page(request, 409, "Not started", f"{STALE} Reload to see what would run.")
    setup = run_setup(loop, launching.typed_inputs(request, loop.inputs))
    launching.check_inputs(loop, setup)
    setup = with_notices(setup, to_document(board).source)
    return launching.to_the_trace(launching.launch(request, save_version(board.loop, loop), setup))


def _runnable(loop_id: int) -> tuple[Board, Loop]:
    board = get_object_or_404(Board, pk=loop_id)
    return board, runnable(to_document(board).source)
