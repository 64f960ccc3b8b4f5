"""What can be done to a board."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Any

from django.db.models import Max, Min, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from canvas.drawing import COLUMN_WIDTH, ROW_HEIGHT
from canvas.models import Board, Criterion, Edge, Input, Node, Reference, Row, Rule
from canvas.studio.converter import criterion_row
from judges.drafting import as_criterion
from loopcraft.runs.models import Document
from loopcraft.spec.conditions import CONDITIONS
from loopcraft.spec.graph import ENDS, implied_arrows

_FIRST_NAMES = {"generator": "write", "evaluator": "review", "ask": "question"}


def find_row(board: Board, key: str) -> Row:
    """The board's own row of that key, never another board's."""
    tables: dict[str, QuerySet[Any]] = {
        "board": Board.objects.filter(pk=board.pk),
        "input": board.inputs.all(),
        "node": board.nodes.all(),
        "edge": board.edges.all(),
        "criterion": Criterion.objects.filter(node__board=board),
        "reference": Reference.objects.filter(node__board=board),
        "rule": Rule.objects.filter(node__board=board),
    }
    table, _, number = key.partition("-")
    if table not in tables or not number.isdecimal() or len(number) > 18:
        raise Http404
    row: Row = get_object_or_404(tables[table], pk=int(number))
    return row


def find_node(board: Board, key: str) -> Node:
    row = find_row(board, key)
    if not isinstance(row, Node):
        raise Http404
    return row


def find_evaluator(board: Board, key: str) -> Node:
    node = find_node(board, key)
    if node.kind != "evaluator":
        raise Http404
    return node


def add_input(board: Board) -> Input:
    name = _free_name("input", board.inputs.all(), "name")
    return board.inputs.create(order=_next_order(board.inputs.all()), values={"name": name})


def add_criterion(node: Node, kind: str, values: dict[str, Any] | None = None) -> Criterion:
    rows = node.criteria.all()
    values = {"id": _free_name(kind, rows, "id"), **(values or {})}
    return node.criteria.create(order=_next_order(rows), kind=kind, values=values)


def add_drafted(node: Node, question: str) -> Criterion:
    """A question is named by its longest word, which mostly says what it is about."""
    criterion = as_criterion(question)
    if "ask" in criterion and (words := re.findall(r"\w{1,30}", question.lower())):
        criterion["id"] = _free_name(max(words, key=len), node.criteria.all(), "id")
    return add_criterion(node, **criterion_row(criterion))


def add_reference(node: Node) -> Reference:
    """To the newest document that the node does not have yet."""
    rows = node.references.all()
    unused = Document.objects.exclude(name__in=[row.values.get("path", "") for row in rows])
    newest = unused.order_by("-changed").values_list("name", flat=True).first()
    return node.references.create(
        order=_next_order(rows), values={"path": newest} if newest else {}
    )


def add_rule(node: Node) -> Rule:
    return node.rules.create(order=_next_order(node.rules.all()))


def free_place(board: Board) -> tuple[float, float]:
    """In columns of two, above the place where a new loop has its end."""
    cells = [*board.nodes.values("x", "y"), *board.ends.values()]

    def is_free(x: float, y: float) -> bool:
        gaps = (max(abs(c["x"] - x) / COLUMN_WIDTH, abs(c["y"] - y) / ROW_HEIGHT) for c in cells)
        return all(gap > 0.7 for gap in gaps)

    places = ((n // 2 * COLUMN_WIDTH, n % 2 * ROW_HEIGHT) for n in count())
    return next(place for place in places if is_free(*place))


def add_node(board: Board, kind: str, x: float, y: float) -> Node:
    rows = board.nodes.all()
    values = {"name": _free_name(kind, rows, "name")}
    node = board.nodes.create(order=_next_order(rows), kind=kind, x=x, y=y, values=values)
    if kind == "generator" and board.nodes.filter(kind=kind).count() == 1:
        make_entry(node)
    _wire_the_first_pair(board)
    return node


def make_entry(node: Node) -> None:
    node.order = node.board.nodes.aggregate(first=Min("order"))["first"] - 1
    node.save()


def _wire_the_first_pair(board: Board) -> None:
    """A generator and an evaluator, alone on a board, can hardly be wired in any other way."""
    kinds = {node.key: node.kind for node in board.nodes.all()}
    if list(kinds.values()) == ["generator", "evaluator"] and not board.edges.exists():
        for arrow in implied_arrows(kinds):
            connect(board, arrow.source, arrow.when, arrow.target)


def connect(board: Board, source: str, when: str, target: str) -> Edge:
    order = _next_order(board.edges.all())
    edge = Edge(board=board, source=find_node(board, source), order=order, values={"when": when})
    edge.target, edge.end = (None, target) if target in ENDS else (find_node(board, target), "")
    edge.save()
    fit_in(edge)
    return edge


def fit_in(edge: Edge) -> None:
    """The canvas cannot show an order, so it must never matter.

    An edge replaces its node's other one of the same condition, and narrower ones are tried first.
    """
    edge.board.edges.filter(source=edge.source, values=edge.values).exclude(pk=edge.pk).delete()
    siblings = list(edge.board.edges.filter(source=edge.source))
    orders = [sibling.order for sibling in siblings]
    siblings.sort(key=lambda sibling: len(CONDITIONS.get(sibling.values.get("when"), CONDITIONS)))
    for sibling, order in zip(siblings, orders, strict=True):
        sibling.order = order
    Edge.objects.bulk_update(siblings, ["order"])


def move(board: Board, cell: str, x: float, y: float) -> None:
    if cell in ENDS:
        Board.objects.filter(pk=board.pk).update(ends=board.ends | {cell: {"x": x, "y": y}})
    else:
        board.nodes.filter(pk=find_node(board, cell).pk).update(x=x, y=y)


def _next_order(rows: QuerySet[Any]) -> int:
    return int(rows.aggregate(last=Max("order", default=-1))["last"]) + 1


def _free_name(kind: str, rows: Iterable[Row], key: str) -> str:
    stem, taken = _FIRST_NAMES.get(kind, kind), {row.values.get(key) for row in rows}
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
