"""The shape of a loop: which node leads to which. It works on a faulty loop too."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from loopcraft.spec.conditions import ALWAYS, CONDITIONS, ROUND_OUTCOMES, Outcome

FINISH, BLOCK = "finish", "block"
ENDS = (FINISH, BLOCK)


class Arrow(NamedTuple):
    source: str
    target: str
    when: str


def implied_arrows(kinds: Mapping[str, str]) -> list[Arrow]:
    """Nodes run in the order written; an evaluator fails back to the generator before it."""
    arrows = []
    generator = None
    for node, following in zip(kinds, [*kinds, FINISH][1:], strict=True):
        if kinds[node] == "evaluator":
            arrows += [Arrow(node, following, "passed"), Arrow(node, generator or FINISH, "failed")]
        else:
            arrows.append(Arrow(node, following, ALWAYS))
            generator = node
    return arrows


class Graph:
    def __init__(self, kinds: Mapping[str, str], arrows: Sequence[Arrow]) -> None:
        self.kinds = kinds
        self.arrows = arrows
        self._out: dict[str, list[Arrow]] = defaultdict(list)
        self._sources: dict[str, list[str]] = defaultdict(list)
        # The edges that can never be taken, since earlier ones take all their cases.
        self.shadowed: list[int] = []
        taken: dict[str, set[Outcome]] = defaultdict(set)
        for index, arrow in enumerate(arrows):
            cases = CONDITIONS.get(arrow.when, frozenset())
            if kinds.get(arrow.source) == "evaluator":
                cases = cases.intersection(ROUND_OUTCOMES)
            if cases and cases <= taken[arrow.source]:
                self.shadowed.append(index)
            else:
                taken[arrow.source] |= cases
                self._out[arrow.source].append(arrow)
                self._sources[arrow.target].append(arrow.source)

    @property
    def entry(self) -> str:
        return next(iter(self.kinds))

    @cached_property
    def evaluators(self) -> frozenset[str]:
        return frozenset(node for node, kind in self.kinds.items() if kind == "evaluator")

    def arrows_from(self, node: str) -> Sequence[Arrow]:
        return self._out.get(node, ())

    def targets(self, node: str) -> list[str]:
        return [arrow.target for arrow in self.arrows_from(node)]

    def sources(self, node: str) -> Sequence[str]:
        return self._sources.get(node, ())

    def reached_from(self, start: str, stop_at: Container[str] = ()) -> set[str]:
        """All that `start` leads to, itself included, going no further than `stop_at`."""
        return _flood([start], lambda node: () if node in stop_at else self.targets(node))

    def leading_to_an_end(self) -> set[str]:
        return _flood(ENDS, self.sources)

    @cached_property
    def order(self) -> dict[str, int]:
        """Each reachable node's rank. Every edge leads to a higher rank, but for back edges."""
        finished, _ = self._search([self.entry], self.targets)
        return {node: rank for rank, node in enumerate(reversed(finished))}

    def cycles(self, without: Container[str] = ()) -> list[list[str]]:
        """One cycle for each back edge, from the edge's target round to its source."""
        starts = [node for node in self.kinds if node not in without]
        return self._search(starts, lambda n: [t for t in self.targets(n) if t not in without])[1]

    @cached_property
    def on_a_cycle(self) -> frozenset[str]:
        """The reachable nodes that can run more than once (Kosaraju's method)."""
        left = set(self.order)
        cyclic: set[str] = set()
        for node in self.order:
            if node in left:
                component = _flood([node], lambda n: left.intersection(self.sources(n)))
                left.difference_update(component)
                if len(component) > 1 or node in self.targets(node):
                    cyclic |= component
        return frozenset(cyclic)

    @staticmethod
    def _search(
        starts: Iterable[str], targets: Callable[[str], Iterable[str]]
    ) -> tuple[list[str], list[list[str]]]:
        """Depth first: the nodes in the order that they finish, and the cycles met."""
        finished: dict[str, None] = {}
        cycles = []
        for start in starts:
            path = {} if start in finished else {start: iter(dict.fromkeys(targets(start)))}
            while path:
                node = next(reversed(path))
                target = next(path[node], None)
                if target is None:
                    finished[path.popitem()[0]] = None
                elif target in path:
                    nodes = list(path)
                    cycles.append(nodes[nodes.index(target) :])
                elif target not in finished:
                    path[target] = iter(dict.fromkeys(targets(target)))
        return list(finished), cycles


def _flood(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    seen = set(starts)
    frontier = list(seen)
    while frontier:
        fresh = set(neighbours(frontier.pop())) - seen
        seen |= fresh
        frontier += fresh
    return seen
