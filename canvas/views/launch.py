"""The Run dialog: the inputs and the worst-case cost, then the run."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from canvas.models import Board
from canvas.studio.converter import to_document
from canvas.studio.fields import with_unix_newlines
from canvas.views.edits import STALE
from canvas.views.errors import error_page
from loopcraft.engine.decide import first_shortfall
from loopcraft.engine.state import State
from loopcraft.engine.worst_case import worst_case
from loopcraft.gateway.local.store import is_stored
from loopcraft.gateway.names import DEFAULT_LOCAL_DOWNLOAD, DEFAULT_LOCAL_MODEL, local_source
from loopcraft.runs.control import watch
from loopcraft.runs.history import newest_runs, setup_of
from loopcraft.runs.preflight import runnable
from loopcraft.runs.starting import create_run, run_setup
from loopcraft.runs.tasks import advance_run
from loopcraft.runs.versions import save_version
from loopcraft.runs.writing import writing
from loopcraft.spec.loop import Loop


@require_safe
def dialog(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, loop = _runnable(loop_id)
    return render(request, "studio/_launch.html", _context(board, loop, _suggested(board, loop)))


@require_POST
def estimate(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, loop = _runnable(loop_id)
    return render(request, "studio/_estimate.html", _context(board, loop, _typed(request, loop)))


@require_POST
def start(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, loop = _runnable(loop_id)
    if request.POST.get("revision") != str(board.revision):
        return error_page(request, 409, "Not started", f"{STALE} Reload to see what would run.")
    inputs = _typed(request, loop)
    if missing := [n for n, item in loop.inputs.items() if item.default is None and not inputs[n]]:
        return error_page(request, 400, "Not started", f"The input “{missing[0]}” is missing.")
    setup = run_setup(loop, inputs)
    with writing():
        run = create_run(save_version(board.loop, loop), setup)
        watch(run)
    advance_run.delay(run.id)
    return HttpResponse(headers={"HX-Redirect": reverse("run", args=[run.id])})


def _runnable(loop_id: int) -> tuple[Board, Loop]:
    board = get_object_or_404(Board, pk=loop_id)
    return board, runnable(to_document(board).source)


def _suggested(board: Board, loop: Loop) -> dict[str, str]:
    """The last run's inputs, but for those whose default has changed since."""
    inputs = {name: item.default or "" for name, item in loop.inputs.items()}
    if last := newest_runs().filter(version__loop=board.loop).first():
        then = last.version.spec.inputs
        for name, value in setup_of(last.id).inputs.items():
            if name in inputs and then[name].default == loop.inputs[name].default:
                inputs[name] = value
    return inputs


def _typed(request: HttpRequest, loop: Loop) -> dict[str, str]:
    return {name: with_unix_newlines(request.POST.get(f"input-{name}", "")) for name in loop.inputs}


def _context(board: Board, loop: Loop, inputs: dict[str, str]) -> dict[str, Any]:
    state = State(run_setup(loop, inputs))
    sources = sorted(filter(None, map(local_source, state.setup.prices)))
    worst = worst_case(loop, state)
    most, budget = worst.planned.cost_usd, loop.settings.budget_usd
    return {
        "board": board,
        "loop": loop,
        "inputs": [(name, item, inputs[name]) for name, item in loop.inputs.items()],
        "worst": worst,
        "most": most if most is None or budget is None else min(most, budget),
        "shortfall": first_shortfall(loop, state),
        "all_local": len(sources) == len(state.setup.prices),
        "downloads": [
            (source, DEFAULT_LOCAL_DOWNLOAD if source == DEFAULT_LOCAL_MODEL else None)
            for source in sources
            if not is_stored(source)
        ],
    }
