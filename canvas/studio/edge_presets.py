"""The preset conditions that are offered for a node's edges, and given to new ones."""

from itertools import count
from typing import Any

from canvas.studio.forms.node_forms import NODE_FORMS
from loopcraft.spec.conditions import ALWAYS, Condition, tree, try_parse_condition
from loopcraft.spec.conditions.parser import format_value
from loopcraft.spec.graph import BLOCK, Graph
from loopcraft.spec.validation.outline import Outline

_ROUND_LABELS = {
    "passed": "When the round passed",
    "failed": "When the round failed",
    "unsure": "When the judge was unsure",
}
_DECISION_LABELS = {"approved": "When it is approved", "rejected": "When it is rejected"}
_FALLBACK_LABELS = {"unsure": "As when it failed", "rejected": "The run is blocked"}


def _edge_conditions(graph: Graph, node: str) -> list[Condition | None]:
    return [try_parse_condition(graph.edges[index].when) for index in graph.leaving[node]]


def route_conditions(graph: Graph, node: str) -> dict[str, str]:
    """Map each of the node's routes to the condition that selects it.

    An evaluator with only two routes gets none, because they just mean pass and fail, unless one of
    its edges already tests the judge's route.
    """
    routes, variable = graph.routes[node], tree.ROUTE
    if node in graph.evaluators:
        variable = tree.JUDGE_ROUTE
        tested = {
            c.left.name
            for condition in _edge_conditions(graph, node)
            for c in tree.comparisons(condition)
        }
        routes = routes if len(routes) > 2 or variable in tested else ()
    return {route: f"{variable} == {format_value(route)}" for route in routes}


def edge_presets(graph: Graph, node: str) -> list[dict[str, Any]]:
    """Return the node's edge presets, such as “When the round passed”.

    Each has a condition (`when`), a `label`, the index of the `edge` that uses it or None, and a
    `fallback` that says what happens without an edge.
    """
    kind = graph.kinds[node]
    conditions = _edge_conditions(graph, node)
    by_route = route_conditions(graph, node)
    labels = {when: f"On the route “{route}”" for route, when in by_route.items()}
    outcomes = {"evaluator": _ROUND_LABELS, "approval": _DECISION_LABELS}.get(kind, {})
    labels |= outcomes
    labels[ALWAYS] = NODE_FORMS[kind].single_edge_label if len(conditions) < 2 else "Otherwise"
    offered = [*by_route.values()] or list(outcomes) or [ALWAYS]
    fallbacks = dict(_FALLBACK_LABELS)
    for position, when in enumerate(by_route.values() if kind == "evaluator" else ()):
        if try_parse_condition(outcome := "failed" if position else "passed") in conditions:
            fallbacks[when] = f"As when it {outcome}"
    presets = []
    for when, label in labels.items():
        preset = try_parse_condition(when)
        edge = graph.leaving[node][conditions.index(preset)] if preset in conditions else None
        if edge is not None or when in offered:
            fallback = fallbacks.get(when, "Nowhere yet")
            presets.append({"when": when, "label": label, "edge": edge, "fallback": fallback})
    return presets


def condition_for_port(outline: Outline, node: str, port: str, target: str) -> str:
    """Return the condition for a new edge that is dragged from `port` to `target`.

    For a node with routes, this is the condition of the next route that has no edge. A judge's
    routes go from best to worst, so an edge to Block gets the last such route.
    """
    graph = outline.graph
    conditions = _edge_conditions(graph, node)
    candidates = list(route_conditions(graph, node).values())
    if node in graph.evaluators:
        candidates = candidates[:1] if port == "passed" else candidates[1:]
    elif graph.kinds[node] == "router" and not candidates and conditions:
        return new_condition(outline, node)
    if free := [when for when in candidates if try_parse_condition(when) not in conditions]:
        return free[-1] if target == BLOCK and node in graph.evaluators else free[0]
    return candidates[-1] if candidates else port


def new_condition(outline: Outline, node: str) -> str:
    """Return a placeholder condition that none of the node's edges has yet."""
    conditions = _edge_conditions(outline.graph, node)
    prefix = f"inputs.{outline.inputs[0] if outline.inputs else 'NAME'} == "
    if node in outline.graph.gates:
        prefix = f"{'failed' if node in outline.graph.evaluators else 'rejected'} and round >= "
    return next(
        when for n in count(2) if try_parse_condition(when := f"{prefix}{n}") not in conditions
    )
