"""Stage three: every node can run, every outcome has a way on, and every run ends."""

from collections.abc import Iterator

from loopcraft.spec.conditions import CONDITIONS, holds
from loopcraft.spec.graph import ENDS, Graph
from loopcraft.spec.loop import NODE_KINDS
from loopcraft.spec.problems import Problem
from loopcraft.spec.validation.outline import Outline


def path_problems(outline: Outline) -> Iterator[Problem]:
    if not outline.nodes:
        return
    graph = outline.graph
    if graph.entry in graph.evaluators:
        message = f"“{graph.entry}” comes first, so it has no draft to judge."
        yield Problem("NO_DRAFT", message, "Start with a generator.", ("nodes", graph.entry))
    for node in graph.kinds:
        if node not in graph.order:
            message = f"No path leads from “{graph.entry}” to “{node}”."
            hint = "Add an edge to it, or remove it."
            yield Problem("UNREACHABLE_NODE", message, hint, ("nodes", node))
    yield from _impossible_conditions(outline)
    gaps = list(_missing_edges(graph))
    yield from gaps
    # With a gap or a misspelt target, this would only repeat that fault for every node before it.
    if not gaps and all(a.target in graph.kinds or a.target in ENDS for a in graph.arrows):
        yield from _traps(graph)
    yield from _unbounded_cycles(graph, capped=outline.settings.get("max_rounds") is not None)


def _impossible_conditions(outline: Outline) -> Iterator[Problem]:
    for index, edge in enumerate(outline.edges):
        source, when = str(edge.get("from")), str(edge.get("when"))
        kind = NODE_KINDS.get(outline.kinds.get(source, ""))
        if kind and when in CONDITIONS and not any(holds(when, o) for o in kind.outcomes):
            message = f"“{source}” is not an evaluator, so “{when}” is never true after it."
            hint = "Remove “when” from this edge."
            yield Problem("IMPOSSIBLE_CONDITION", message, hint, ("edges", index, "when"))


def _missing_edges(graph: Graph) -> Iterator[Problem]:
    for node, kind in graph.kinds.items():
        whens = [arrow.when for arrow in graph.arrows_from(node)]
        if node in graph.evaluators and all(when in CONDITIONS for when in whens):
            for outcome in NODE_KINDS[kind].outcomes[:2]:
                if not any(holds(when, outcome) for when in whens):
                    message = f"“{node}” has no edge for a round that {outcome}."
                    hint = f"Add an edge from it for “{outcome}”."
                    yield Problem("JUDGE_ROUTE_COVERAGE_ERROR", message, hint, ("nodes", node))
        elif not whens:
            hint = "Add an edge from it to another node, or to “finish”."
            yield Problem("DEAD_END", f"No edge leaves “{node}”.", hint, ("nodes", node))


def _traps(graph: Graph) -> Iterator[Problem]:
    free = graph.leading_to_an_end()
    if trapped := [node for node in graph.order if node not in free]:
        message = f"No path leads from “{trapped[0]}” to an end."
        yield Problem("DEAD_END", message, "Add an edge to “finish”.", ("nodes", trapped[0]))


def _unbounded_cycles(graph: Graph, *, capped: bool) -> Iterator[Problem]:
    for cycle in graph.cycles(without=graph.evaluators):
        message = f"The cycle {_path(cycle)} has no evaluator, so nothing can end it."
        hint = "Put an evaluator in it, or remove an edge."
        yield Problem("UNBOUNDED_CYCLE", message, hint, ("nodes", cycle[0]))
    for cycle in [] if capped else graph.cycles():
        if graph.evaluators.intersection(cycle):
            message = f"The cycle {_path(cycle)} has no round cap."
            hint = "Set the round cap, “settings.max_rounds”."
            yield Problem("UNBOUNDED_CYCLE", message, hint, ("settings", "max_rounds"))


def _path(cycle: list[str]) -> str:
    return " → ".join([*cycle, cycle[0]])
