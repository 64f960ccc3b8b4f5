"""Before any other stage: a loop too large to look at closely is refused at once."""

from collections.abc import Iterator, Sized

from loopcraft.spec import limits
from loopcraft.spec.problems import Place, Problem
from loopcraft.spec.validation.outline import Outline


def size_problems(outline: Outline) -> Iterator[Problem]:
    parts: list[tuple[Place, object, int]] = [
        (("nodes",), outline.nodes, limits.NODES),
        (("edges",), outline.edges, limits.EDGES),
        (("inputs",), outline.inputs, limits.INPUTS),
    ]
    for node in outline.nodes:
        key, method = outline.method(node)
        for part in ("criteria", "references", "rules"):
            parts.append((("nodes", node, key, part), method.get(part), limits.CRITERIA))
    for place, items, most in parts:
        if isinstance(items, Sized) and not isinstance(items, str) and len(items) > most:
            message = f"There are {len(items):,} {place[-1]}; the limit is {most:,}."
            yield Problem("TOO_LARGE", message, "Remove some, or split the loop.", place)
