"""The budget that a new loop starts with, sized for the models that it would use."""

from collections.abc import Iterator
from decimal import ROUND_UP, Decimal
from typing import Any

from judges.fields import plain_number
from loopcraft.engine.events import RunQueued
from loopcraft.engine.nodes.judge_material import material_for
from loopcraft.engine.nodes.judge_panel import possible_tasks
from loopcraft.engine.state import State
from loopcraft.gateway.calls import Request, Usage
from loopcraft.gateway.workspace_models import WorkspaceModels
from loopcraft.runs.config.workspace_models import (
    read_workspace_models,
    resolve_node_models,
    resolve_second_judges,
)
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Evaluator, Generator

ROUND_CAP = 4
BUDGET_STEP_USD = Decimal("0.25")
# What one call is assumed to use.
PROMPT_TOKENS, REPLY_TOKENS, THINKING_TOKENS = 4000, 2000, 4000

_Calls = list[tuple[str, Usage]]


def blank_loop_settings(writer: str | None = None) -> dict[str, Any]:
    """Return a round cap, and a budget for a generator and an evaluator on the default models.

    The budget is in dollars only for paid models. Otherwise it is in tokens, which works with any
    model that is chosen later. `writer` replaces the generator's default model.
    """
    workspace_models = read_workspace_models()
    models = [
        workspace_models.resolve(writer, judge=False),
        workspace_models.resolve(None, judge=True),
    ]
    usage = Usage(PROMPT_TOKENS, REPLY_TOKENS + THINKING_TOKENS)
    calls = _repeat_for_rounds([(model, usage) for model in models], ROUND_CAP)
    if cost := _total_cost(calls, workspace_models):
        return {"max_rounds": ROUND_CAP, "budget_usd": plain_number(cost)}
    return {"max_rounds": ROUND_CAP, "max_tokens": _total_tokens(calls)}


def fitted_settings(loop: Loop) -> dict[str, Any]:
    """Return a template's settings, with its budget adjusted to the models that it would use.

    A budget that is too small is raised. A dollar budget becomes a token budget if a model has no
    price.
    """
    workspace_models, original = read_workspace_models(), loop.settings
    settings = dict(loop.document().get("settings", {}))
    calls = _repeat_for_rounds(
        list(_estimate_round(loop, workspace_models)), original.max_rounds or ROUND_CAP
    )
    if original.budget_usd is not None:
        if (cost := _total_cost(calls, workspace_models)) is None:
            del settings["budget_usd"]
            settings["max_tokens"] = max(original.max_tokens or 0, _total_tokens(calls))
        elif cost > original.budget_usd:
            settings["budget_usd"] = plain_number(cost)
    if original.max_tokens is not None and any(
        _is_thinking_model(model, workspace_models) for model, _ in calls
    ):
        settings["max_tokens"] = max(original.max_tokens, _total_tokens(calls))
    return settings


def _estimate_round(loop: Loop, workspace_models: WorkspaceModels) -> Iterator[tuple[str, Usage]]:
    for model, reply_tokens in _calls_in_a_round(loop, workspace_models):
        # An unpriced model is in no table, so assume that it may be a thinking model.
        if _is_thinking_model(model, workspace_models) or workspace_models.price(model) is None:
            reply_tokens += THINKING_TOKENS
        yield model, Usage(PROMPT_TOKENS, reply_tokens)


def _calls_in_a_round(loop: Loop, workspace_models: WorkspaceModels) -> Iterator[tuple[str, int]]:
    """Yield the model and the token limit of each call."""
    drafts = max((node.drafts for node in loop.generators.values()), default=1)
    for name, models in resolve_node_models(loop.nodes, workspace_models).items():
        node = loop.nodes[name]
        if isinstance(node, Evaluator):
            requests = _judge_requests(loop, name, models, workspace_models)
            yield from [(request.model, request.max_output_tokens) for request in requests] * drafts
        else:
            calls = node.drafts + bool(node.plan) if isinstance(node, Generator) else 1
            yield from [(models[0], node.output_token_limit)] * calls


def _judge_requests(
    loop: Loop, name: str, panel: tuple[str, ...], workspace_models: WorkspaceModels
) -> list[Request]:
    """Return every request that an evaluator may send about one draft, without its texts."""
    node, inputs = loop.evaluators[name], dict.fromkeys(loop.inputs, "")
    setup = RunQueued(
        inputs=inputs,
        models={name: panel[0]},
        panels={name: panel},
        escalations=resolve_second_judges({name: node}, workspace_models),
        profiles={model: workspace_models.profile(model) for model in panel},
        prices={},
    )
    references = {reference.path: "" for reference in node.references}
    material = material_for("", inputs, references, dict.fromkeys(node.sources, ()))
    return [task.request(material) for task in possible_tasks(node, name, State(setup))]


def _repeat_for_rounds(one_round: _Calls, rounds: int) -> _Calls:
    """Repeat the calls for each round, plus one: a call starts only if its worst case fits."""
    return one_round * (rounds + 1)


def _is_thinking_model(model: str, workspace_models: WorkspaceModels) -> bool:
    return bool(workspace_models.profile(model).thinks)


def _total_cost(calls: _Calls, workspace_models: WorkspaceModels) -> Decimal | None:
    total = Decimal(0)
    for model, usage in calls:
        if (price := workspace_models.price(model)) is None:
            return None
        total += price.cost(usage)
    return _round_up(total, BUDGET_STEP_USD)


def _total_tokens(calls: _Calls) -> int:
    total = sum(usage.input_tokens + usage.output_tokens for _, usage in calls)
    return int(_round_up(Decimal(total), Decimal(10_000)))


def _round_up(amount: Decimal, step: Decimal) -> Decimal:
    return (amount / step).to_integral_value(ROUND_UP) * step
