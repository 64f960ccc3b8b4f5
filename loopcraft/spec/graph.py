"""Analyse a loop's graph: which node leads to which. It also works on an invalid loop."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from heapq import heappop, heappush
from typing import NamedTuple

from loopcraft.spec.conditions import ALWAYS, Facts, Outcome, tree, try_parse_condition
from loopcraft.spec.conditions.coverage import Exit, ExitCoverage, exit_coverage
from loopcraft.spec.fields import FieldName, parse_field
from loopcraft.spec.nodes import PASS_THROUGH_KINDS

FINISH, BLOCK = "finish", "block"
ENDS = (FINISH, BLOCK)


class GraphEdge(NamedTuple):
    """An edge of the graph, whether written in the loop file or implied by the node order."""

    source: str
    target: str
    when: str


def implied_edges(kinds: Mapping[str, str]) -> list[GraphEdge]:
    """Return the edges of a loop that lists none.

    Nodes run in the order written. A failed evaluation goes back to the preceding generator, and a
    rejection blocks the run.
    """
    edges = []
    generator = None
    for node, following in zip(kinds, [*kinds, FINISH][1:], strict=True):
        if kinds[node] == "evaluator":
            edges += [
                GraphEdge(node, following, "passed"),
                GraphEdge(node, generator or FINISH, "failed"),
            ]
        elif kinds[node] == "approval":
            edges += [GraphEdge(node, following, "approved"), GraphEdge(node, BLOCK, "rejected")]
        else:
            edges.append(GraphEdge(node, following, ALWAYS))
            generator = generator if kinds[node] in PASS_THROUGH_KINDS else node
    return edges


def exits_of(kind: str, routes: Sequence[str]) -> tuple[Exit, ...]:
    """Return every outcome and route with which a node of this kind can end."""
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


def find_impossible_word(when: str, exits: Iterable[Exit]) -> tree.Word | None:
    """Return the first word in the condition that names an outcome the node never has."""
    condition, outcomes = try_parse_condition(when), {node_exit.outcome for node_exit in exits}
    words = (t for t in (condition.terms() if condition else ()) if isinstance(t, tree.Word))
    return next((word for word in words if not tree.WORDS[word.word] & outcomes), None)


class Graph:
    """The nodes and edges of a loop, with reachability and cycle analysis.

    `routes` holds the routes of each router and holistic evaluator. The analysis ignores an edge
    that the `known` facts make false, and one whose cases are all taken by earlier edges.
    """

    def __init__(
        self,
        kinds: Mapping[str, str],
        edges: Sequence[GraphEdge],
        routes: Mapping[str, Sequence[str]],
        known: Facts | None = None,
    ) -> None:
        self.kinds, self.edges, self.routes = kinds, edges, routes
        # Edges are identified by their index in `edges`.
        self.leaving: dict[str, list[int]] = defaultdict(list)
        for index, edge in enumerate(edges):
            self.leaving[edge.source].append(index)
        self.exit_coverage = {node: self._analyse_node(node, known) for node in kinds}
        taken = {
            index
            for by_exit in self.exit_coverage.values()
            for coverage in by_exit.values()
            for index in coverage.edges
        }
        self.shadowed = [
            i for i, edge in enumerate(edges) if i not in taken and edge.source in kinds
        ]
        self._live_edges: dict[str, list[GraphEdge]] = defaultdict(list)
        self._sources: dict[str, list[str]] = defaultdict(list)
        for edge in (edges[index] for index in sorted(taken)):
            self._live_edges[edge.source].append(edge)
            self._sources[edge.target].append(edge.source)

    def _analyse_node(self, node: str, known: Facts | None) -> dict[Exit, ExitCoverage]:
        """Return the coverage of each of the node's exits, with edges as indexes into `edges`."""
        exits, outgoing = exits_of(self.kinds[node], self.routes.get(node, ())), self.leaving[node]
        whens = tuple(
            _simplify_condition(self.edges[index].when, exits, known) for index in outgoing
        )
        return {
            node_exit: ExitCoverage(
                tuple(outgoing[position] for position in coverage.edges), coverage.gap
            )
            for node_exit, coverage in exit_coverage(whens, exits).items()
        }

    def given(self, inputs: Mapping[str, str]) -> "Graph":
        """Return the graph without the edges that these inputs rule out."""
        if not self.comparisons_of_inputs:
            return self
        return Graph(self.kinds, self.edges, self.routes, tree.input_facts(inputs))

    @cached_property
    def comparisons(self) -> list[tree.Comparison]:
        return [c for edge in self.edges for c in tree.comparisons(try_parse_condition(edge.when))]

    @cached_property
    def comparisons_of_inputs(self) -> list[tree.Comparison]:
        return [
            c for c in self.comparisons if any(v.name.startswith(tree.INPUTS) for v in c.variables)
        ]

    @cached_property
    def compared_fields(self) -> set[FieldName]:
        names = (variable.name for c in self.comparisons for variable in c.variables)
        return set(filter(None, map(parse_field, names)))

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
        """Return the evaluators and approvals, whose visits are counted. Every cycle needs one."""
        return self.evaluators | self.approvals

    @cached_property
    def nodes_before_gates(self) -> set[str]:
        """Return the gates and every node that leads to one."""
        return self.leading_to(self.gates)

    @cached_property
    def progress(self) -> dict[str, tuple[int, int]]:
        """Rank evaluators: higher means fewer evaluators remain between its pass and `finish`."""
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
        """Return the nodes that can come next when `node` ends with this outcome."""
        matching = (
            coverage
            for node_exit, coverage in self.exit_coverage[node].items()
            if node_exit.outcome == outcome
        )
        return [self.edges[index].target for coverage in matching for index in coverage.edges]

    def allowed_by(self, approval: str) -> set[str]:
        """Return the nodes that can run once approved, before the next generator or approval."""
        stops = self.approvals | self.of_kind("generator")
        return self.reached_from_any(self.targets_on(approval, Outcome.APPROVED), stops) - stops

    def edges_from(self, node: str) -> Sequence[GraphEdge]:
        return self._live_edges.get(node, ())

    def targets(self, node: str) -> list[str]:
        return [edge.target for edge in self.edges_from(node)]

    def sources(self, node: str) -> Sequence[str]:
        return self._sources.get(node, ())

    def reached_from(self, start: str, stop_at: Container[str] = ()) -> set[str]:
        """Return `start` and every node that it leads to, going no further than `stop_at`."""
        return self.reached_from_any([start], stop_at)

    def reached_from_any(self, starts: Iterable[str], stop_at: Container[str] = ()) -> set[str]:
        return _reachable(starts, lambda node: () if node in stop_at else self.targets(node))

    def after(self, nodes: Iterable[str], stop_at: Container[str] = ()) -> set[str]:
        """Return every node that can run after one of `nodes`, going no further than `stop_at`."""
        return self.reached_from_any([t for node in nodes for t in self.targets(node)], stop_at)

    def leading_to(self, ends: Iterable[str]) -> set[str]:
        """Return `ends` and every node that leads to one of them."""
        return _reachable(ends, self.sources)

    @cached_property
    def order(self) -> dict[str, int]:
        """Return each reachable node's rank. Every edge but a back edge leads to a higher rank."""
        finished, _ = _depth_first_search([self.entry], self.targets)
        return {node: rank for rank, node in enumerate(reversed(finished))}

    def reverse_topological_order(self, without: Container[str]) -> list[str]:
        """Return the nodes and ends not in `without`, each after every node that it leads to.

        The order holds only if those nodes have no cycle.
        """
        return self._search_without(without)[0]

    def cycles(self, without: Container[str] = ()) -> list[list[str]]:
        """Return one cycle for each back edge, from the edge's target to its source."""
        return self._search_without(without)[1]

    def _search_without(self, without: Container[str]) -> tuple[list[str], list[list[str]]]:
        starts = [node for node in self.kinds if node not in without]
        return _depth_first_search(
            starts, lambda node: [t for t in self.targets(node) if t not in without]
        )

    @cached_property
    def nodes_on_cycles(self) -> frozenset[str]:
        """Return the reachable nodes that can run more than once, using Kosaraju's algorithm."""
        remaining = set(self.order)
        cyclic: set[str] = set()
        for node in self.order:
            if node in remaining:
                component = _reachable([node], lambda n: remaining.intersection(self.sources(n)))
                remaining.difference_update(component)
                if len(component) > 1 or node in self.targets(node):
                    cyclic |= component
        return frozenset(cyclic)


def _simplify_condition(when: str, exits: Iterable[Exit], known: Facts | None) -> str:
    """Return the condition to analyse, reduced to a constant if the `known` facts decide it.

    An invalid condition becomes "", which may be true or false, so that its error does not cause
    further errors.
    """
    condition = try_parse_condition(when)
    if condition is None or find_impossible_word(when, exits):
        return ""
    truth = condition.truth(known) if known else None
    if truth is None:
        return when
    return ALWAYS if truth else f"not {ALWAYS}"


def _depth_first_search(
    starts: Iterable[str], targets: Callable[[str], Iterable[str]]
) -> tuple[list[str], list[list[str]]]:
    """Search depth first, and return the nodes in finishing order and the cycles found."""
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


def _reachable(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    seen = set(starts)
    frontier = list(seen)
    while frontier:
        unseen = set(neighbours(frontier.pop())) - seen
        seen |= unseen
        frontier += unseen
    return seen
