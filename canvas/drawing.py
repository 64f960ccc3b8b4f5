"""What the canvas draws of a loop document, valid or not."""

from collections.abc import Mapping, Sequence
from typing import Any

from loopcraft.gateway.names import resolve_model, short_name
from loopcraft.spec.graph import BLOCK, ENDS, FINISH, Graph
from loopcraft.spec.problems import Place
from loopcraft.spec.validation.outline import Outline
from loopcraft.words import counted

ROW_HEIGHT, COLUMN_WIDTH = 180, 400
# An end is narrower than a card, by twice this.
END_INSET = 60


def positions(graph: Graph, layout: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """A place for every node and end. Those with none go below the rest, in running order."""
    ranked = sorted(graph.kinds, key=lambda node: graph.order.get(node, len(graph.order)))
    cells = [*ranked, FINISH, *([BLOCK] if any(a.target == BLOCK for a in graph.arrows) else [])]
    places = {cell: layout[cell] for cell in cells if cell in layout}
    y = max((place["y"] for place in places.values()), default=-ROW_HEIGHT)
    for cell in cells:
        if cell not in places:
            y += 0 if cell == BLOCK else ROW_HEIGHT
            places[cell] = {"x": {FINISH: END_INSET, BLOCK: 6 * END_INSET}.get(cell, 0), "y": y}
    return places


def drawing(
    data: dict[str, Any],
    keys: Mapping[Place, str] | None = None,
    models: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, Any]:
    """`keys` are the ids of cells that stand for rows. `models` are those that a run used."""
    outline, keys = Outline(data), keys or {}
    graph = outline.graph
    places = positions(graph, data["layout"])
    ids = {name: keys.get(("nodes", name), name) for name in places}
    return {
        "nodes": [
            {"id": ids[name], "name": name, **place, **_card(outline, name, models or {})}
            for name, place in places.items()
        ],
        "edges": [
            {
                "id": keys.get(("edges", index), f"edge {index}"),
                "source": ids[arrow.source],
                "target": ids[arrow.target],
                "when": arrow.when,
            }
            for index, arrow in enumerate(graph.arrows)
        ],
    }


def _card(outline: Outline, name: str, models: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    if name in ENDS:
        return {"kind": "end"}
    node, kind = outline.nodes[name], outline.kinds[name]
    used = models.get(name) or [
        resolve_model(named, judge=kind == "evaluator") for _, named in outline.models(name)
    ]
    model = ", ".join(dict.fromkeys(map(short_name, used))) or "checks only"
    if kind == "evaluator" and outline.method(name)[0] == "holistic":
        summary = "One overall verdict"
    elif kind == "evaluator":
        summary = counted(len(list(outline.criteria(name))), "criterion", "criteria")
    else:
        summary = " ".join(node.get("prompt", "")[:200].split()) or "No prompt yet"
    return {"kind": kind, "summary": summary, "model": model, "entry": name == outline.graph.entry}
