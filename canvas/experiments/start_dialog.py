"""The dialogs that start an experiment or the optimizer.

Each view's `step` says whether to render the dialog, refresh its cost estimate, or start the work.
"""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from canvas.access.visitors import visitor_of
from canvas.components import first_model
from canvas.components.run_dialog import BUDGETS, downloads, suggested_inputs, typed_limits
from canvas.components.whole_numbers import whole_number
from canvas.models import Board
from canvas.studio.boards import open_board
from canvas.studio.to_document import to_document
from canvas.studio.views.save import STALE
from loopcraft.errors import UsageError
from loopcraft.experiments.control import create_experiment, version_as_rival
from loopcraft.experiments.datasets import (
    SINGLE_INPUT_NAME,
    SINGLE_INPUT_PLACE,
    LocatedCase,
    offered_datasets,
    rows_of,
    save_dataset,
)
from loopcraft.experiments.design import Case
from loopcraft.experiments.empty_rubric import check_for_experiment
from loopcraft.experiments.estimate import estimate_best_of_n, estimate_worst_case
from loopcraft.experiments.optimizer import goal
from loopcraft.experiments.planning import (
    MAX_RIVALS,
    ExperimentOptions,
    Plan,
    plan_experiment,
)
from loopcraft.runs.batches.limits import DEFAULT_CONCURRENCY
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.config.model_defaults import nodes_that_call_a_model
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.launch.versions import save_version
from loopcraft.spec.loop import Loop


def experiment(request: HttpRequest, loop_id: int, step: str) -> HttpResponse:
    board = _load_board(request, loop_id, step)
    loop = check_for_experiment(to_document(board).source)
    datasets = offered_datasets(loop_id)
    dataset = _get_selected(request, "dataset", datasets) or datasets.first()
    if not dataset:
        raise UsageError("Add a dataset first.")
    if first_model.is_pending(request, loop.nodes.values()):
        return first_model.offer(request, loop_id)
    versions, form = board.loop.versions.order_by("-number"), request.POST
    context: dict[str, Any] = {
        "dataset": dataset,
        "versions": versions.only("number", "loop"),
        "rival_slots": range(1, MAX_RIVALS + 1),
    }
    try:
        rivals = [_find_chosen(key, versions) for key in form.getlist("rival") if key]
        with typed_limits(request, BUDGETS) as budgets:
            choices = ExperimentOptions(
                best_of_n=step == "dialog" or "best_of_n" in form,
                first=_parse_number(request, "first", "rows", dataset.size),
                rivals=list(map(version_as_rival, dict.fromkeys(rivals))),
                rival_models=[m.strip() for m in form.getlist("rival_model") if m.strip()],
                held_out_model=form.get("held_out_model", "").strip(),
                held_out_questions=[q for q in form.get("questions", "").splitlines() if q.strip()],
                budgets=budgets,
                at_once=_parse_number(request, "at_once", "calls at once", DEFAULT_CONCURRENCY),
            )
            plan = plan_experiment(loop, rows_of(dataset), choices)
        _refuse_unchosen_model(request, loop, plan)
    except UsageError as error:
        return _render_step(request, board, step, "_start", context, error)
    if step != "start":
        context |= {"worst": estimate_worst_case(plan), "best_of_n": estimate_best_of_n(plan)}
        return _render_step(request, board, step, "_start", context, plan)
    started = create_experiment(
        save_version(board.loop, loop), dataset, plan, visitor_of(request).name
    )
    enqueue_batch(started.batch_id)
    return HttpResponse(headers={"HX-Redirect": reverse("experiment", args=[started.pk])})


def optimize(request: HttpRequest, loop_id: int, step: str) -> HttpResponse:
    board = _load_board(request, loop_id, step)
    loop = check_runnable(to_document(board).source)
    if first_model.is_pending(request, loop.nodes.values()):
        return first_model.offer(request, loop_id)
    datasets = offered_datasets(loop_id)
    dataset = datasets.first() if step == "dialog" else _get_selected(request, "dataset", datasets)
    node = _get_selected(request, "node", board.nodes.all())
    generator = (node.name or node.key) if node else request.POST.get("generator")
    context = {"dataset": dataset, "generators": list(loop.generators), "generator": generator}
    try:
        rows = list(rows_of(dataset)) if dataset else _single_row(board, loop)
        with typed_limits(request, BUDGETS) as budgets:
            options = goal.OptimizerOptions(
                max_iterations=_parse_number(
                    request, "attempts", "attempts", goal.DEFAULT_ITERATIONS
                ),
                criteria=request.POST.get("criteria", "").strip(),
                generator=generator,
                budgets=budgets,
            )
            search_spec, plan = goal.plan_search(loop, rows, options)
        _refuse_unchosen_model(request, loop, plan)
    except UsageError as error:
        return _render_step(request, board, step, "_optimize", context, error)
    if step != "start":
        estimate = {
            "search_spec": search_spec,
            "generator": search_spec.generator,
            "worst": goal.estimate_search(search_spec, plan),
        }
        return _render_step(request, board, step, "_optimize", context | estimate, plan)
    dataset, person = (
        dataset or save_dataset(board.loop, SINGLE_INPUT_NAME, rows),
        visitor_of(request).name,
    )
    started = goal.create_optimization(
        save_version(board.loop, loop), dataset, search_spec, plan, person
    )
    enqueue_batch(started.batch_id)
    return HttpResponse(headers={"HX-Redirect": reverse("optimization", args=[started.pk])})


def _load_board(request: HttpRequest, loop_id: int, step: str) -> Board:
    board = open_board(loop_id)
    if step == "start" and request.POST.get("revision") != str(board.revision):
        raise UsageError(f"{STALE} Open this dialog again.")
    return board


def _refuse_unchosen_model(request: HttpRequest, loop: Loop, plan: Plan) -> None:
    """Raise UsageError if an arm needs the default model and none has been chosen.

    A rival version or a held-out judge can need it even when the loop itself does not.
    """
    nodes = (
        node for arm in plan.design.all_arms for node in nodes_that_call_a_model(loop, arm.setup)
    )
    if first_model.is_pending(request, nodes):
        raise UsageError(
            "The rival or the held-out judge names no model, and no default has been chosen. "
            "Name one, or have an administrator choose a default under Settings."
        )


def _render_step(
    request: HttpRequest,
    board: Board,
    step: str,
    dialog: str,
    context: dict[str, Any],
    plan: Plan | UsageError,
) -> HttpResponse:
    """Render the dialog or its estimate.

    An error is shown in place of the estimate, so that the dialog stays open for fixing it.
    """
    if isinstance(plan, UsageError):
        if step == "start":
            raise plan
        context = context | {"error_message": str(plan)}
    else:
        context = context | {"plan": plan, "downloads": downloads(plan.design.models)}
    shared = {
        "board": board,
        "datasets": offered_datasets(board.pk),
        "limits": [(key, label, None) for key, label in BUDGETS.items()],
    }
    return render(
        request, f"experiments/{dialog if step == 'dialog' else '_estimate'}.html", context | shared
    )


def _get_selected(request: HttpRequest, name: str, candidates: QuerySet[Any]) -> Any:
    """Return the object whose id is in the request parameter `name`, or None if it is empty."""
    key = request.POST.get(name) or request.GET.get(name)
    return _find_chosen(key, candidates) if key else None


def _find_chosen(key: str, candidates: QuerySet[Any]) -> Any:
    if (selected := candidates.filter(pk=whole_number(key)).first()) is None:
        raise UsageError("What you chose is no longer there. Open this dialog again.")
    return selected


def _parse_number(request: HttpRequest, name: str, title: str, default: int) -> int:
    typed = request.POST.get(name, "").strip() or str(default)
    if (number := whole_number(typed)) is None:
        raise UsageError(f"The number of {title} must be a whole number, not “{typed[:20]}”.")
    return number


def _single_row(board: Board, loop: Loop) -> list[LocatedCase]:
    """Return a single row made of the loop's suggested inputs, for use without a dataset."""
    inputs = suggested_inputs(board.loop, loop.inputs)
    if missing := [
        name for name, text in inputs.items() if not text and loop.inputs[name].default is None
    ]:
        raise UsageError(
            f"The input “{missing[0]}” has no value yet. Add a dataset, or run the loop once."
        )
    return [(SINGLE_INPUT_PLACE, Case(inputs))]
