"""Views that start a new run from an ended one: again, with a higher budget, or as a fork.

A fork starts from a round of the earlier run. Each new run uses the earlier run's version. `step`
is "dialog", "estimate" or "start".
"""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from canvas.access.visitors import visitor_of
from canvas.components import run_dialog
from canvas.components.whole_numbers import whole_number_or_404
from canvas.studio.forms.fields import with_unix_newlines
from loopcraft.engine.events import RunQueued
from loopcraft.engine.higher_budget import higher_budgets
from loopcraft.engine.state import fold
from loopcraft.runs.launch.create import run_setup
from loopcraft.runs.launch.fork import Continuation, continuation_setup
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.models import Run
from loopcraft.runs.queries.history import events_after, setup_of
from loopcraft.spec.source import Source

_LIMIT_LABELS = {
    "max_rounds": "More rounds",
    "budget_usd": "Budget, in dollars",
    "max_tokens": "Budget, in tokens",
}


def run_again(request: HttpRequest, run_id: str, step: str) -> HttpResponse:
    run = get_object_or_404(Run, id=run_id, is_trial=False, batch=None)
    loop = check_runnable(Source(run.version.spec.document()))
    posted = run_dialog.typed_inputs(request, loop.inputs)
    earlier = setup_of(run.id)
    setup = run_setup(loop, earlier.inputs if step == "dialog" else posted)
    setup = setup if run.is_forgotten else setup.for_the_chat_of(earlier)
    if step == "start":
        run_dialog.check_inputs(loop, setup)
    return _respond(request, run, setup, step, {})


def run_with_higher_budget(request: HttpRequest, run_id: str, step: str) -> HttpResponse:
    run = get_object_or_404(Run, id=run_id, is_trial=False, batch=None)
    state = fold(row.event for row in events_after(run.id))
    document = run.version.spec.document()
    earlier_loop = state.setup.limited_loop(run.version.spec)
    offered = higher_budgets(earlier_loop, state).model_dump(mode="json")
    with run_dialog.typed_limits(request, run_dialog.BUDGETS) as posted:
        settings = check_runnable(Source(document | {"settings": offered | posted})).settings
    setup = run_setup(run.version.spec, state.setup.inputs)
    setup = setup.model_copy(update={"settings": settings})
    setup = setup if run.is_forgotten else setup.for_the_chat_of(state.setup)
    limits = [(key, label, offered[key]) for key, label in run_dialog.BUDGETS.items()]
    return _respond(request, run, setup, step, {"limits": limits})


def continue_as_new_run(request: HttpRequest, run_id: str, step: str) -> HttpResponse:
    run = get_object_or_404(Run, id=run_id)
    values = request.GET if step == "dialog" else request.POST
    number = whole_number_or_404(typed) if (typed := values.get("round")) else None
    with run_dialog.typed_limits(request, _LIMIT_LABELS) as posted:
        how = Continuation(
            round=number,
            edited=with_unix_newlines(request.POST["edited"]) if "edited" in request.POST else None,
            note=with_unix_newlines(request.POST["note"]) if "note" in request.POST else None,
            person=visitor_of(request).name,
            limits=posted,
        )
        setup = continuation_setup(run, how, is_preview=step != "start")
    assert setup.carried
    current = setup.carried.settings.model_dump(mode="json")
    limits = [(key, label, current[key]) for key, label in _LIMIT_LABELS.items()]
    return _respond(request, run, setup, step, {"carried": setup.carried, "limits": limits})


def _respond(
    request: HttpRequest, run: Run, setup: RunQueued, step: str, extra_context: dict[str, Any]
) -> HttpResponse:
    if step == "start":
        return run_dialog.redirect_to_trace(run_dialog.launch(request, run.version, setup))
    # A fork starts part of the way through, so the cost of whole runs is not typical of it.
    loop_id = None if setup.carried else run.version.loop_id
    context = run_dialog.dialog_context(setup.limited_loop(run.version.spec), setup, loop_id)
    template = "runs/_launch.html" if step == "dialog" else "runs/_estimate.html"
    return render(request, template, context | extra_context | {"earlier": run})
