"""Describe a loop document, valid or not, as the nodes and edges that the canvas draws."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from canvas.studio.forms.node_forms import NODE_FORMS
from canvas.studio.layout import edge_tones, positions
from judges.checks.base import shortened
from loopcraft.engine.calibration_status import Standing
from loopcraft.gateway.names import agent_as_model, short_name
from loopcraft.spec.conditions import ALWAYS, tree, try_parse_condition
from loopcraft.spec.graph import ENDS
from loopcraft.spec.problems import Place
from loopcraft.spec.validation.outline import Outline

_NEVER_TAKEN = "never"
_VARIABLE_PREFIX = re.compile(r"\b(?:judge|inputs|nodes\.[\w-]+\.output)\.")


def drawing(
    outline: Outline,
    models: Mapping[str, Sequence[str]],
    statuses: Mapping[str, Standing],
    keys: Mapping[Place, str] | None = None,
) -> dict[str, Any]:
    """Return the nodes and edges to draw.

    `models` holds each node's model names. `keys` maps places in the document to row keys, which
    become the cells' ids. Without a key, a node's id is its name and an edge's is `edge_id()`.
    """
    graph, keys = outline.graph, keys or {}
    places = positions(graph, outline.data["layout"])
    tones = edge_tones(graph) | dict.fromkeys(graph.shadowed, _NEVER_TAKEN)
    ids = {name: keys.get(("nodes", name), name) for name in places}
    nodes = []
    for name, place in places.items():
        node = {"id": ids[name], "name": name, **place}
        node |= _card_fields(outline, name, models.get(name, ()))
        if name in graph.evaluators:
            node |= _calibration_fields(statuses.get(name, Standing()))
        nodes.append(node)
    return {
        "nodes": nodes,
        "edges": [
            {
                "id": keys.get(("edges", index), edge_id(index)),
                "source": ids[edge.source],
                "target": ids[edge.target],
                "when": edge.when,
                "label": _edge_label(edge.when, is_never_taken=tones.get(index) == _NEVER_TAKEN),
                "tone": tones.get(index, ALWAYS),
            }
            for index, edge in enumerate(graph.edges)
        ],
    }


def edge_id(index: int) -> str:
    return f"edge {index}"


def _edge_label(when: str, *, is_never_taken: bool) -> str:
    label = _condition_label(when)
    return f"{label or 'otherwise'}: never taken" if is_never_taken else label


def _condition_label(when: str) -> str:
    match try_parse_condition(when):
        case tree.Word(word):
            return "" if word == ALWAYS else word
        case tree.Comparison(left, "==", str(route)) if left.name in tree.ROUTES:
            return shortened(route, 20)
    return shortened(" ".join(_VARIABLE_PREFIX.sub("", when).split()), 26)


def _calibration_fields(status: Standing) -> dict[str, str]:
    return {"calibration_state": status.state, "calibration": status.title, "why": status.sentence}


def _card_fields(outline: Outline, name: str, models: Sequence[str]) -> dict[str, Any]:
    if name in ENDS:
        return {"kind": "end"}
    node, kind = outline.nodes[name], outline.kinds[name]
    form = NODE_FORMS[kind]
    model = ", ".join(dict.fromkeys(map(short_name, models)))
    if agent := outline.agent(name):
        model = short_name(agent_as_model(agent))
    return {
        "kind": kind,
        "ports": form.ports,
        "summary": form.summary(outline, name),
        "model": model if agent or outline.calls_a_model(name) else form.no_model_label,
        "extra": _option_label(node),
        "entry": name == outline.graph.entry,
    }


def _option_label(node: Mapping[str, Any]) -> str:
    """Return a short label for the node's most notable option, or an empty string."""
    drafts = str(node.get("drafts", "1"))
    labels = [
        node.get("artifact"),
        drafts != "1" and f"best of {drafts}",
        node.get("plan") and "plans",
    ]
    return str(next(filter(None, labels), ""))
