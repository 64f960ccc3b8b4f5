"""What the dialogs that start a run have in common: the inputs, the estimate, the start."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest

from canvas.models import Board
from canvas.studio.fields import with_unix_newlines
from loopcraft.engine.decide import first_shortfall
from loopcraft.engine.events import RunQueued
from loopcraft.engine.state import begin
from loopcraft.engine.worst_case import worst_case
from loopcraft.errors import UsageError
from loopcraft.gateway.local.store import is_stored
from loopcraft.gateway.names import DEFAULT_LOCAL_DOWNLOAD, DEFAULT_LOCAL_MODEL, local_source
from loopcraft.runs.control import watch
from loopcraft.runs.history import newest_runs, setup_of
from loopcraft.runs.models import Run
from loopcraft.runs.starting import create_run
from loopcraft.runs.tasks import advance_run
from loopcraft.runs.versions import save_version
from loopcraft.runs.writing import writing
from loopcraft.spec.loop import Input, Loop


def suggested_inputs(board: Board, loop: Loop) -> dict[str, str]:
    """The last run's inputs, but for those whose default has changed since."""
    inputs = {name: item.default or "" for name, item in loop.inputs.items()}
    if last := newest_runs().filter(version__loop=board.loop).first():
        then = last.version.spec.inputs
        for name, value in setup_of(last.id).inputs.items():
            if name in inputs and then[name].default == loop.inputs[name].default:
                inputs[name] = value
    return inputs


def typed_inputs(request: HttpRequest, needed: dict[str, Input]) -> dict[str, str]:
    return {name: with_unix_newlines(request.POST.get(f"input-{name}", "")) for name in needed}


def launch(board: Board, loop: Loop, setup: RunQueued) -> Run:
    for name, text in setup.inputs.items():
        if not text and loop.inputs[name].default is None:
            raise UsageError(f"The input “{name}” is missing.")
    with writing():
        run = create_run(save_version(board.loop, loop), setup)
        watch(run)
    advance_run.delay(run.id)
    return run


def dialog_context(board: Board, loop: Loop, setup: RunQueued) -> dict[str, Any]:
    state = begin(setup)
    worst = worst_case(loop, state)
    most, budget = worst.planned.cost_usd, loop.settings.budget_usd
    return {
        "board": board,
        "loop": loop,
        "inputs": [(name, loop.inputs[name], text) for name, text in setup.inputs.items()],
        "worst": worst,
        "most": most if most is None or budget is None else min(most, budget),
        "shortfall": None if setup.trial else first_shortfall(loop, state),
        "all_local": bool(setup.prices) and all(map(local_source, setup.prices)),
        "downloads": downloads(setup.prices),
    }


def downloads(models: Iterable[str]) -> list[tuple[str, str | None]]:
    """The local models among these that are not here yet, each with its size if known."""
    return [
        (source, DEFAULT_LOCAL_DOWNLOAD if source == DEFAULT_LOCAL_MODEL else None)
        for source in sorted(filter(None, map(local_source, models)))
        if not is_stored(source)
    ]
