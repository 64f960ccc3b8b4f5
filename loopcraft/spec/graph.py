"""The shape of a loop: which node leads to which. It works on a faulty loop too."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from heapq import heappop, heappush
from typing import NamedTuple

from loopcraft.spec.conditions import ALWAYS, Facts, Outcome, readable, tree
from loopcraft.spec.conditions.cases import Exit, Fate, fates
from loopcraft.spec.nodes import KEEP_THE_DRAFT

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
        elif kinds[node] == "approval":
            arrows += [Arrow(node, following, "approved"), Arrow(node, BLOCK, "rejected")]
        else:
            arrows.append(Arrow(node, following, ALWAYS))
            generator = generator if kinds[node] in KEEP_THE_DRAFT else node
    return arrows


def exits_of(kind: str, routes: Sequence[str]) -> tuple[Exit, ...]:
    if kind == "approval":
        return Exit(Outcome.APPROVED), Exit(Outcome.REJECTED)
    if kind != "evaluator":
        return tuple(Exit(Outcome.DONE, tree.ROUTE, r) for r in routes) or (Exit(Outcome.DONE),)
    passing, *others = routes if len(routes) > 1 else (None, None)
    return (
        Exit(Outcome.PASSED, tree.JUDGE_ROUTE, passing),
        *(Exit(Outcome.FAILED, tree.JUDGE_ROUTE, route) for route in others),
        Exit(Outcome.UNSURE, tree.JUDGE_ROUTE, others[0]),
    )


def misplaced_word(when: str, exits: Iterable[Exit]) -> tree.Word | None:
    """One for an outcome that the node never has."""
    condition, outcomes = readable(when), {way.outcome for way in exits}
    words = (t for t in (condition.terms() if condition else ()) if isinstance(t, tree.Word))
    return next((word for word in words if not tree.WORDS[word.word] & outcomes), None)


class Graph:
    """`routes` are those of each router and holistic evaluator. An edge that the `known` facts
    make false is left out, and so is one that earlier edges leave no case for."""

    def __init__(
        self,
        kinds: Mapping[str, str],
        arrows: Sequence[Arrow],
        routes: Mapping[str, Sequence[str]],
        known: Facts | None = None,
    ) -> None:
        self.kinds, self.arrows, self.routes = kinds, arrows, routes
        # Edges are named by their places in `arrows`.
        self.leaving: dict[str, list[int]] = defaultdict(list)
        for index, arrow in enumerate(arrows):
            self.leaving[arrow.source].append(index)
        self.fates = {node: self._fates(node, known) for node in kinds}
        taken = {i for own in self.fates.values() for fate in own.values() for i in fate.edges}
        self.shadowed = [i for i, a in enumerate(arrows) if i not in taken and a.source in kinds]
        self._out: dict[str, list[Arrow]] = defaultdict(list)
        self._sources: dict[str, list[str]] = defaultdict(list)
        for arrow in (arrows[index] for index in sorted(taken)):
            self._out[arrow.source].append(arrow)
            self._sources[arrow.target].append(arrow.source)

    def _fates(self, node: str, known: Facts | None) -> dict[Exit, Fate]:
        exits, own = exits_of(self.kinds[node], self.routes.get(node, ())), self.leaving[node]
        whens = tuple(_to_go_by(self.arrows[index].when, exits, known) for index in own)
        return {
            way: Fate(tuple(own[place] for place in fate.edges), fate.gap)
            for way, fate in fates(whens, exits).items()
        }

    def given(self, inputs: Mapping[str, str]) -> "Graph":
        """As it is for a run with these inputs."""
        if not self.comparisons_of_inputs:
            return self
        return Graph(self.kinds, self.arrows, self.routes, tree.input_facts(inputs))

    @cached_property
    def comparisons_of_inputs(self) -> list[tree.Comparison]:
        found = (c for arrow in self.arrows for c in tree.comparisons(readable(arrow.when)))
        return [c for c in found if any(v.name.startswith(tree.INPUTS) for v in c.variables)]

    @property
    def entry(self) -> str:
        return next(iter(self.kinds))

    def of_kind(self, kind: str) -> frozenset[str]:
        return frozenset(node for node in self.kinds if self.kinds[node] == kind)

    @cached_property
    def evaluators(self) -> frozenset[str]:
        return self.of_kind("evaluator")

    @cached_property
    def approvals(self) -> frozenset[str]:
        return self.of_kind("approval")

    @cached_property
    def gates(self) -> frozenset[str]:
        """The nodes whose visits are counted. Every cycle needs one."""
        return self.evaluators | self.approvals

    @cached_property
    def before_a_gate(self) -> set[str]:
        return self.leading_to(self.gates)

    @cached_property
    def progress(self) -> dict[str, tuple[int, int]]:
        """Each evaluator's rank, higher where fewer others stand between its pass and `finish`."""
        ahead: dict[str, int] = {}
        queue = [(0, FINISH)]
        while queue:
            count, node = heappop(queue)
            if node not in ahead:
                ahead[node] = count
                for source in self.sources(node):
                    is_a_judge = source in self.evaluators
                    if not is_a_judge or node in self.targets_on(source, Outcome.PASSED):
                        heappush(queue, (count + is_a_judge, source))
        unranked = len(self.kinds) + 1
        return {n: (-ahead.get(n, unranked), self.order.get(n, 0)) for n in self.evaluators}

    def targets_on(self, node: str, outcome: Outcome) -> list[str]:
        ways = (fate for way, fate in self.fates[node].items() if way.outcome == outcome)
        return [self.arrows[edge].target for fate in ways for edge in fate.edges]

    def allowed_by(self, approval: str) -> set[str]:
        """What can run once it has approved, until the text changes or a person is asked again."""
        stops = self.approvals | self.of_kind("generator")
        return self.onward_from(self.targets_on(approval, Outcome.APPROVED), stops) - stops

    def arrows_from(self, node: str) -> Sequence[Arrow]:
        return self._out.get(node, ())

    def targets(self, node: str) -> list[str]:
        return [arrow.target for arrow in self.arrows_from(node)]

    def sources(self, node: str) -> Sequence[str]:
        return self._sources.get(node, ())

    def reached_from(self, start: str, stop_at: Container[str] = ()) -> set[str]:
        """All that `start` leads to, itself included, going no further than `stop_at`."""
        return self.onward_from([start], stop_at)

    def onward_from(self, starts: Iterable[str], stop_at: Container[str] = ()) -> set[str]:
        return _flood(starts, lambda node: () if node in stop_at else self.targets(node))

    def after(self, nodes: Iterable[str], stop_at: Container[str] = ()) -> set[str]:
        """All that can run later than one of `nodes`, going no further than `stop_at`."""
        return self.onward_from([t for node in nodes for t in self.targets(node)], stop_at)

    def leading_to(self, ends: Iterable[str]) -> set[str]:
        return _flood(ends, self.sources)

    @cached_property
    def order(self) -> dict[str, int]:
        """Each reachable node's rank. Every edge leads to a higher rank, but for back edges."""
        finished, _ = _search([self.entry], self.targets)
        return {node: rank for rank, node in enumerate(reversed(finished))}

    def last_first(self, without: Container[str]) -> list[str]:
        """The other nodes and the ends, each after all that it leads to, if they have no cycle."""
        return self._search_without(without)[0]

    def cycles(self, without: Container[str] = ()) -> list[list[str]]:
        """One cycle for each back edge, from the edge's target round to its source."""
        return self._search_without(without)[1]

    def _search_without(self, without: Container[str]) -> tuple[list[str], list[list[str]]]:
        starts = [node for node in self.kinds if node not in without]
        return _search(starts, lambda node: [t for t in self.targets(node) if t not in without])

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


def _to_go_by(when: str, exits: Iterable[Exit], known: Facts | None) -> str:
    """A faulty condition counts as open, so that its one error brings no others after it."""
    condition = readable(when)
    if condition is None or misplaced_word(when, exits):
        return ""
    truth = condition.truth(known) if known else None
    return when if truth is None else ALWAYS if truth else f"not {ALWAYS}"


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
