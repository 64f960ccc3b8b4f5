"""Where a loop's nodes stand on the canvas, when nobody has placed them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from loopcraft.spec.graph import BLOCK, ENDS, FINISH, Graph

ROW_HEIGHT, COLUMN_WIDTH = 180, 400
# An end is narrower than a card, by twice this.
END_INSET = 60

Places = dict[str, dict[str, float]]


def positions(graph: Graph, layout: Mapping[str, Any]) -> Places:
    """A place for every node and end. Those with none go below the rest."""
    tidied = tidy(graph, with_block=BLOCK in layout)
    placed = {cell: layout[cell] for cell in tidied if cell in layout}
    unplaced = {cell: place for cell, place in tidied.items() if cell not in placed}
    floor = max((place["y"] + ROW_HEIGHT for place in placed.values()), default=0)
    drop = floor - min((place["y"] for place in unplaced.values()), default=0)
    return {c: placed.get(c) or {"x": p["x"], "y": p["y"] + drop} for c, p in tidied.items()}


def tidy(graph: Graph, *, with_block: bool = False) -> Places:
    """In rows, so that every edge leads down but for those that close a cycle."""
    order = graph.order if graph.kinds else {}
    rows: dict[str, int] = {}
    for node in order:
        rows[node] = max((rows[s] + 1 for s in graph.sources(node) if s in rows), default=0)
    rows = {node: row for node, row in rows.items() if node in graph.kinds}
    strays = [node for node in graph.kinds if node not in rows]
    rows |= {node: row for row, node in enumerate(strays)}
    last = max(rows.values(), default=1) + 1
    with_block |= any(arrow.target == BLOCK for arrow in graph.arrows)
    rows |= dict.fromkeys([FINISH, BLOCK] if with_block else [FINISH], last)

    places: Places = {}
    taken: dict[int, int] = defaultdict(int)
    # What follows a pass stays in the first column, and what follows a failure steps aside.
    aside = _after_failures(graph)
    for cell in sorted(rows, key=lambda cell: (cell in strays, cell in aside)):
        inset = END_INSET if cell in ENDS else 0
        places[cell] = {"x": taken[rows[cell]] * COLUMN_WIDTH + inset, "y": rows[cell] * ROW_HEIGHT}
        taken[rows[cell]] += 1
    return {cell: places[cell] for cell in rows}


def tones_of(graph: Graph) -> dict[int, str]:
    """For each edge that only a pass, only a failure or only doubt can take: which."""
    outcomes: dict[int, set[str]] = defaultdict(set)
    for node in graph.evaluators:
        for way, fate in graph.fates[node].items():
            for edge in fate.edges:
                outcomes[edge].add(way.outcome.value)
    found = ((edge, own - {"unsure"} or own) for edge, own in outcomes.items())
    return {edge: own.pop() for edge, own in found if len(own) == 1}


def _after_failures(graph: Graph) -> set[str]:
    tones, ahead = tones_of(graph), {FINISH, *list(graph.kinds)[:1]}
    ahead |= {a.target for n, a in enumerate(graph.arrows) if tones.get(n, "passed") == "passed"}
    return {BLOCK, *(graph.kinds.keys() - ahead)}
