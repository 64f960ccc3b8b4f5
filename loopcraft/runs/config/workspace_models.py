"""Read the workspace's connections, default models and prices, and set prices."""

import json
from collections.abc import Mapping
from functools import lru_cache

from loopcraft.base.money import NANO, from_nanos, to_nanos
from loopcraft.database.sql import select
from loopcraft.database.transactions import writing
from loopcraft.errors import UsageError
from loopcraft.gateway.prices import Price, Rates
from loopcraft.gateway.workspace_models import ConnectionSummary, WorkspaceModels
from loopcraft.runs import models
from loopcraft.runs.config.local_paths import may_look_up
from loopcraft.spec.nodes import Evaluator, ModelNode, Node


def read_workspace_models() -> WorkspaceModels:
    rows = select(models.Connection, "name, provider, model, is_free, options, listed_details", {})
    connections = {name: _parse_connection(*columns) for name, *columns in rows}
    free = {name for name, connection in connections.items() if connection.is_free}
    prices = select(models.Price, "model, input_nanos, output_nanos, cached_nanos", {})
    return WorkspaceModels(
        connections=connections,
        defaults=dict(select(models.DefaultModel, "role, model", {})),
        prices={
            model: _build_price(*nanos)
            for model, *nanos in sorted(prices)
            if model.partition("/")[0] not in free
        },
        needs_prices=bool(select(models.Allowance, "id", {})),
        may_look_up=may_look_up,
    )


@lru_cache(maxsize=32)
def _parse_connection(
    provider: str, model: str, is_free: int, options: str, details: str
) -> ConnectionSummary:
    """Parse a connection's columns. It is cached, since OpenRouter lists hundreds of models."""
    region, base_models = json.loads(options).get("region"), read_base_models(options, details)
    return ConnectionSummary(
        provider, model, bool(is_free), region, base_models, json.loads(details)
    )


@lru_cache(maxsize=32)
def read_base_models(options: str, details: str) -> Mapping[str, str]:
    """Return each deployment's model from two JSON columns. A user's entry overrides the list."""
    entries = json.loads(details).items()
    listed = {name: entry["base_model"] for name, entry in entries if "base_model" in entry}
    return {**listed, **json.loads(options).get("deployments", {})}


def resolve_node_models(
    nodes: Mapping[str, Node], workspace_models: WorkspaceModels
) -> dict[str, tuple[str, ...]]:
    """Return the resolved models of each node that calls one. A panel has one for each vote."""

    def resolve_node(node: ModelNode) -> tuple[str, ...]:
        if not isinstance(node, Evaluator):
            return (workspace_models.resolve(node.model, judge=False),)
        panel_models, samples = node.panel.models or (node.model,), range(node.panel.samples)
        return tuple(
            workspace_models.resolve(model, judge=True) for model in panel_models for _ in samples
        )

    model_nodes = ((name, node) for name, node in nodes.items() if isinstance(node, ModelNode))
    return {name: resolve_node(node) for name, node in model_nodes if node.calls_a_model}


def resolve_second_judges(
    nodes: Mapping[str, Node], workspace_models: WorkspaceModels
) -> dict[str, str]:
    """Return the resolved second model of each evaluator that escalates."""
    return {
        name: workspace_models.resolve(node.escalate.model, judge=True)
        for name, node in nodes.items()
        if isinstance(node, Evaluator) and node.escalate and node.calls_a_model
    }


def _build_price(input_nanos: int, output_nanos: int, cached_nanos: int | None) -> Price:
    return Price((Rates(input_nanos * NANO, output_nanos * NANO, from_nanos(cached_nanos)),))


def set_price(name: str, rates: Rates, *, even_if_unused: bool = False) -> str:
    """Store a price, and return the model's full name. Raises UsageError."""
    nanos = {
        "input_nanos": to_nanos(rates.input),
        "output_nanos": to_nanos(rates.output),
        "cached_nanos": to_nanos(rates.cached),
    }
    with writing():
        model = full_name(name)
        if not even_if_unused and (reason := unused_price_reason(model, rates)):
            raise UsageError(reason)
        models.Price.objects.update_or_create(model=model, defaults=nanos)
    return model


def unused_price_reason(model: str, rates: Rates) -> str | None:
    """Return why this price would not be charged, or None if it would."""
    workspace_models = read_workspace_models()
    is_paid = rates.input or rates.output or rates.cached
    if not (is_paid and workspace_models.is_on_free_connection(model)):
        return None
    connection = workspace_models.connection_of(model)
    return (
        f"This price has no effect while the connection “{connection}” is marked "
        "“Its calls cost nothing”. Untick that on the connection's page under Settings."
    )


def full_name(text: str) -> str:
    """Resolve a model name as a loop would. Raises UsageError if it names no model."""
    name = text.strip()
    if not name or not name.isprintable() or "://" in name or len(name) > 500:
        raise UsageError("Name a model as a loop does, such as openai/gpt-5.5.")
    workspace_models = read_workspace_models()
    model = workspace_models.resolve(name, judge=False)
    if model in workspace_models.connections:
        raise UsageError(f"The connection “{name}” has no model yet. Write {name}/MODEL.")
    return model
