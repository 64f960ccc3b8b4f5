"""The one join between a board's rows and the loop document, in both directions."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Any

from canvas.drawing import positions
from canvas.models import Board, Criterion, Edge, Input, Node, Row
from loopcraft.spec.graph import ENDS
from loopcraft.spec.loop import FORMAT, Loop
from loopcraft.spec.problems import Place, Problem
from loopcraft.spec.source import Source

_TOP_KEYS = ("name", "description")
# An evaluator's row is flat, and its part of the document is not.
_METHOD_KEYS = {
    "rubric": ("threshold", "min_confidence", "require_evidence"),
    "holistic": ("instructions", "routes"),
}
_PANEL_KEYS = ("models", "samples", "vote")
_NESTED_KEYS = (*_METHOD_KEYS["rubric"], *_METHOD_KEYS["holistic"], *_PANEL_KEYS)
# A scale with no levels yet must not pass for a plain question.
_QUESTION_MARKS: dict[str, dict[str, Any]] = {"ask": {}, "scale": {"scale": []}}


@dataclass(frozen=True)
class Document:
    source: Source
    # The row that each part of the document came from.
    rows: dict[Place, Row]


def to_document(board: Board) -> Document:
    settings = {key: value for key, value in board.values.items() if key not in _TOP_KEYS}
    data: dict[str, Any] = {
        "loopcraft": FORMAT,
        **{key: board.values[key] for key in _TOP_KEYS if key in board.values},
        "inputs": {},
        "settings": settings,
        "nodes": {},
        "edges": [],
        "layout": dict(board.ends),
    }
    document = Document(Source(data), {(): board})
    for item in board.inputs.all():
        data["inputs"][_name(document, "inputs", item, data["inputs"])] = _without(item, "name")
    names = {}
    for node in board.nodes.prefetch_related("criteria", "references", "rules"):
        name = names[node.pk] = _name(document, "nodes", node, {*data["nodes"], *ENDS})
        data["nodes"][name] = _node(document, name, node)
        data["layout"][name] = {"x": node.x, "y": node.y}
    for index, edge in enumerate(board.edges.all()):
        target = edge.end if edge.target_id is None else names[edge.target_id]
        data["edges"].append({"from": names[edge.source_id], "to": target, **edge.values})
        document.rows["edges", index] = edge
    return document


def _without(row: Row, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in row.values.items() if key not in keys}


def _name(document: Document, section: str, row: Row, taken: Container[str]) -> str:
    """Two rows can have one name, but two keys cannot: the second gets a stand-in and a problem."""
    name = typed = str(row.values.get("name", ""))
    while not name or name in taken:
        name = f"{name or 'unnamed'}-{row.pk}"
    if name != typed:
        code, message = "DUPLICATE_ID", f"The name “{typed}” is taken."
        if not typed:
            code, message = "MISSING_VALUE", "The name is missing."
        document.source.problems.append(
            Problem(code, message, "Give it a name of its own.", (section, name, "name"))
        )
    document.rows[section, name] = row
    return name


def _only(row: Row, keys: Container[str]) -> dict[str, Any]:
    return {key: value for key, value in row.values.items() if key in keys}


def _node(document: Document, name: str, node: Node) -> dict[str, Any]:
    data = {"kind": node.kind, **_without(node, "name", "method", *_NESTED_KEYS)}
    if node.kind != "evaluator":
        return data
    # The other method's rows stay on the board, so that switching back loses nothing.
    key = "holistic" if node.values.get("method") == "holistic" else "rubric"
    method = data[key] = _only(node, _METHOD_KEYS[key])
    data["panel"] = _only(node, _PANEL_KEYS)
    parts: dict[str, Iterable[Row]] = {"references": node.references.all()}
    if key == "rubric":
        parts |= {"criteria": node.criteria.all(), "rules": node.rules.all()}
    for part, rows in parts.items():
        method[part] = []
        for index, row in enumerate(rows):
            method[part].append(_marks(row) | row.values)
            document.rows["nodes", name, key, part, index] = row
    return data


def _marks(row: Row) -> dict[str, Any]:
    return _QUESTION_MARKS.get(row.kind, {"check": row.kind}) if isinstance(row, Criterion) else {}


def fill_board(board: Board, loop: Loop, layout: dict[str, Any]) -> None:
    """Replaces the board's rows with the loop's."""
    data, places = loop.document(), positions(loop.graph, layout)
    board.values = {key: data[key] for key in _TOP_KEYS if key in data} | data.get("settings", {})
    board.ends = {end: places[end] for end in ENDS if end in places}
    board.save()
    board.inputs.all().delete()
    board.nodes.all().delete()
    Input.objects.bulk_create(
        Input(board=board, order=order, values={"name": name, **details})
        for order, (name, details) in enumerate(data.get("inputs", {}).items())
    )
    nodes = {
        name: _node_rows(Node(board=board, order=order, **places[name]), {"name": name, **details})
        for order, (name, details) in enumerate(data["nodes"].items())
    }
    Edge.objects.bulk_create(
        Edge(
            board=board,
            order=order,
            source=nodes[arrow.source],
            target=nodes.get(arrow.target),
            end=arrow.target if arrow.target in ENDS else "",
            values={"when": arrow.when},
        )
        for order, arrow in enumerate(loop.graph.arrows)
    )


def _node_rows(node: Node, values: dict[str, Any]) -> Node:
    if "holistic" in values:
        values["method"] = "holistic"
    node.kind, panel = values.pop("kind"), values.pop("panel", {})
    method = values.pop(values.get("method", "rubric"), {})
    criteria, references, rules = (method.pop(k, []) for k in ("criteria", "references", "rules"))
    node.values = values | method | panel
    node.save()
    for order, criterion in enumerate(criteria):
        node.criteria.create(order=order, **criterion_row(criterion))
    for order, reference in enumerate(references):
        in_full = {"path": reference} if isinstance(reference, str) else reference
        node.references.create(order=order, values=in_full)
    for order, rule in enumerate(rules):
        node.rules.create(order=order, values=rule)
    return node


def criterion_row(criterion: dict[str, Any]) -> dict[str, Any]:
    kind = criterion.get("check", "scale" if "scale" in criterion else "ask")
    return {"kind": kind, "values": {k: value for k, value in criterion.items() if k != "check"}}
