"""The most that any run through a valid graph can add up to, found in one pass over its edges.

Every cycle crosses a gate with a cap. So a run is a series of stretches, each of which visits no
node twice and ends at such a gate, or at an end.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from decimal import Decimal

from loopcraft.spec.graph import ENDS, Graph

# What one visit to a node counts for.
Weight = Callable[[str], Decimal]
_NONE = Decimal(0)


def heaviest_run(
    graph: Graph, caps: Mapping[str, int], weight: Weight, *, from_anywhere: bool = False
) -> Decimal:
    """`from_anywhere` is for a run that may begin at any node."""
    capped = [node for node in caps if node in graph.order]
    first = _stretches(graph, [graph.entry], caps, weight)
    later = _stretches(graph, [t for node in capped for t in graph.targets(node)], caps, weight)
    if from_anywhere:
        later = {
            node: max(first.get(node, _NONE), later.get(node, _NONE)) for node in first | later
        }
    visits = {node: caps[node] if node in graph.on_a_cycle else 1 for node in capped}
    total = sum((later.get(node, _NONE) * visits[node] for node in capped), _NONE)
    total += max(later.get(end, _NONE) for end in ENDS)
    # One of those stretches starts at the entry instead.
    swapped = (total + first[node] - later.get(node, _NONE) for node in capped if node in first)
    straight = (first.get(end, _NONE) for end in ENDS)
    return max([*swapped, *straight, total if from_anywhere else _NONE])


def heaviest_until_judged(graph: Graph, node: str, weight: Weight) -> Decimal:
    """After `node`, up to and with the next evaluator or approval."""
    found = _stretches(graph, graph.targets(node), graph.gates, weight)
    return max(found.values(), default=_NONE)


def _stretches(
    graph: Graph, starts: Iterable[str], stops: Container[str], weight: Weight
) -> dict[str, Decimal]:
    """For each stop and end, the heaviest way to it from a start that crosses no other stop."""
    before = dict.fromkeys(starts, _NONE)
    for node in reversed(graph.last_first(without=stops)):
        if node in before and node not in ENDS:
            after = before.pop(node) + weight(node)
            for target in graph.targets(node):
                before[target] = max(before.get(target, after), after)
    return {node: so_far + (0 if node in ENDS else weight(node)) for node, so_far in before.items()}
