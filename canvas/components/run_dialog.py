"""Code shared by the dialogs that start a run: reading inputs, estimating the cost, starting."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from canvas.access.visitors import visitor_of
from canvas.components import first_model
from canvas.studio.forms.fields import with_unix_newlines
from loopcraft.database.transactions import writing
from loopcraft.engine.decide import first_shortfall
from loopcraft.engine.events import RunQueued
from loopcraft.engine.state import Spend, State, initial_state
from loopcraft.engine.worst_case import within_budgets, worst_case
from loopcraft.errors import UsageError
from loopcraft.gateway.local.store import is_stored
from loopcraft.gateway.names import DOWNLOAD_SIZES, agent_as_model, local_source
from loopcraft.runs import models
from loopcraft.runs.budget.monthly_limit import monthly_budget
from loopcraft.runs.config.available_models import format_price
from loopcraft.runs.config.model_defaults import nodes_that_call_a_model
from loopcraft.runs.execution.control import watch
from loopcraft.runs.launch.create import create_run
from loopcraft.runs.queries.history import newest_runs, setup_of
from loopcraft.runs.queries.typical_spend import typical_spend
from loopcraft.runs.tasks import advance_run, enqueue
from loopcraft.spec.inputs import text_of
from loopcraft.spec.loop import Input, Loop
from loopcraft.spec.problems import InvalidLoopError

BUDGETS = {"budget_usd": "Budget, in dollars", "max_tokens": "Budget, in tokens"}


def suggested_inputs(owner: models.Loop, needed: Mapping[str, Input]) -> dict[str, str]:
    """Return the last run's inputs, using the default for any whose default has changed since."""
    inputs = {name: item.default or "" for name, item in needed.items()}
    if last := newest_runs().filter(version__loop=owner).first():
        previous = last.version.spec.inputs
        for name, value in setup_of(last.id).inputs.items():
            if name in inputs and previous[name].default == needed[name].default:
                inputs[name] = value
    return inputs


def typed_inputs(request: HttpRequest, needed: Mapping[str, Input]) -> dict[str, str]:
    posted = {name: with_unix_newlines(request.POST.get(f"input-{name}", "")) for name in needed}
    return {name: text_of(name, text) for name, text in posted.items()}


@contextmanager
def typed_limits(
    request: HttpRequest, labels: Mapping[str, str]
) -> Iterator[dict[str, str | None]]:
    """Yield the limits posted in a dialog. A blank field gives None, which removes the limit.

    An InvalidLoopError inside the block becomes a UsageError that names the field by its label.
    """
    is_post = request.method == "POST"
    try:
        yield {key: request.POST.get(key, "").strip() or None for key in labels if is_post}
    except InvalidLoopError as error:
        message = " ".join(f"{problem.message} {problem.hint}" for problem in error.problems)
        for key, label in labels.items():
            message = message.replace(f"“{key}”", f"“{label}”")
        raise UsageError(message) from None


def launch(request: HttpRequest, version: models.LoopVersion, setup: RunQueued) -> models.Run:
    """Start a run. Raises UsageError if it would use a model that nobody chose."""
    if first_model.is_pending(request, nodes_that_call_a_model(version.spec, setup)):
        raise UsageError("No model has been chosen yet. Press Run on the loop's canvas to choose.")
    return enqueue_run(create_watched_run(request, version, setup))


def create_watched_run(
    request: HttpRequest, version: models.LoopVersion, setup: RunQueued
) -> models.Run:
    with writing():
        run = create_run(version, setup, visitor_of(request).name)
        watch(run)
    return run


def enqueue_run(run: models.Run) -> models.Run:
    enqueue(advance_run, run.id)
    return run


def check_inputs(loop: Loop, setup: RunQueued) -> None:
    for name, text in setup.inputs.items():
        if not text and loop.inputs[name].default is None:
            raise UsageError(f"The input “{name}” is missing.")


def redirect_to_trace(run: models.Run) -> HttpResponse:
    return HttpResponse(headers={"HX-Redirect": reverse("run", args=[run.id])})


def dialog_context(loop: Loop, setup: RunQueued, loop_id: int | None = None) -> dict[str, Any]:
    """Build the estimate's context. With `loop_id`, it has the typical cost of that loop's runs."""
    state = initial_state(setup)
    worst = worst_case(loop, state)
    planned, with_retries = (
        within_budgets(spend, loop.settings, setup.prices.values())
        for spend in (worst.planned, worst.with_retries)
    )
    return {
        "loop": loop,
        "inputs": [(name, loop.inputs[name], text) for name, text in setup.inputs.items()],
        "worst": worst,
        "max_cost": planned.cost_usd,
        "max_tokens": planned.tokens,
        "max_cost_with_retries": with_retries.cost_usd,
        "typical": typical_spend(loop_id, setup.prices) if loop_id else None,
        "shortfall": first_shortfall(loop, state, (loop.settings, Spend())),
        "monthly": _monthly_warning(loop, state, planned.cost_usd),
        "all_local": bool(setup.prices) and all(map(local_source, setup.prices)),
        "has_agents": bool(setup.agents),
        "agent_without_ceiling": next(
            (name for name in setup.agents if not setup.prices[agent_as_model(name)]), None
        ),
        "downloads": downloads(setup.prices),
        "used_models": [(model, format_price(price)) for model, price in setup.prices.items()],
    }


def _monthly_warning(loop: Loop, state: State, max_cost: Decimal | None) -> dict[str, Any] | None:
    """Return what is left of the monthly limit, if that could stop the run."""
    for settings, spent in monthly_budget():
        assert settings.budget_usd is not None and spent.cost_usd is not None
        left = max(settings.budget_usd - spent.cost_usd, Decimal(0))
        if max_cost and max_cost > left:
            is_used_up = bool(first_shortfall(loop, state, (settings, spent)))
            return {"limit": settings.budget_usd, "left": left, "is_used_up": is_used_up}
    return None


def downloads(names: Iterable[str]) -> list[tuple[str, str | None]]:
    """Return the local models in `names` that need downloading, each with its size if known."""
    return [
        (source, DOWNLOAD_SIZES.get(source))
        for source in sorted(filter(None, map(local_source, names)))
        if not is_stored(source)
    ]
