"""As much of a loop as can be made out, whatever is wrong with it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from loopcraft.spec.conditions import ALWAYS
from loopcraft.spec.graph import ENDS, Arrow, Graph, implied_arrows
from loopcraft.spec.problems import Place


def _map(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class Outline:
    def __init__(self, data: Any) -> None:
        self.data = _map(data)
        self.settings = _map(self.data.get("settings"))
        nodes = _map(self.data.get("nodes"))
        self.nodes = {name: _map(node) for name, node in nodes.items() if name not in ENDS}
        self.kinds = {name: str(node.get("kind")) for name, node in self.nodes.items()}
        inputs = self.data.get("inputs")
        self.inputs = [name for name in [*_list(inputs), *_map(inputs)] if isinstance(name, str)]
        self.edges = [_map(edge) for edge in _list(self.data.get("edges"))]

    @cached_property
    def graph(self) -> Graph:
        if self.data.get("edges") is None:
            return Graph(self.kinds, implied_arrows(self.kinds))
        arrows = [
            Arrow(str(edge.get("from")), str(edge.get("to")), str(edge.get("when") or ALWAYS))
            for edge in self.edges
        ]
        return Graph(self.kinds, arrows)

    def asks_a_model(self, node: str) -> bool:
        if self.kinds[node] != "evaluator":
            return True
        return any("check" not in criterion for _, criterion in self.criteria(node))

    def criteria(self, node: str) -> Iterator[tuple[Place, dict[str, Any]]]:
        rubric = _map(self.nodes[node].get("rubric"))
        for index, criterion in enumerate(_list(rubric.get("criteria"))):
            yield ("nodes", node, "rubric", "criteria", index), _map(criterion)
