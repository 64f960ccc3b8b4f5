"""What is allowed in a loop, but is probably not what its author meant."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from judges.lint import lint
from judges.rubric import read_criterion
from loopcraft.spec.problems import Problem
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.validation.size import size_problems


class Resolver(Protocol):
    def __call__(self, named: str | None, *, judge: bool) -> str: ...


def warnings_of(outline: Outline, resolve_model: Resolver) -> Iterator[Problem]:
    if any(size_problems(outline)):
        return
    writers = _writers(outline, resolve_model)
    for node in outline.nodes:
        if node in outline.graph.evaluators:
            yield from _own_judge(outline, node, writers[node], resolve_model)
            yield from _on_criteria(outline, node)
    for index in outline.graph.shadowed:
        message = "This edge is never taken: earlier ones take all its cases."
        hint = "Move it up, or remove it. An unsure round also counts as failed."
        yield Problem("SHADOWED_EDGE", message, hint, ("edges", index))


def _on_criteria(outline: Outline, node: str) -> Iterator[Problem]:
    readable = {}
    for place, written in outline.criteria(node):
        # A criterion that cannot be read has an error of its own.
        with suppress(ValueError):
            readable[place] = read_criterion(written)
    places = list(readable)
    for index, remark in lint(list(readable.values())):
        yield Problem(*remark, places[index])


def _writers(outline: Outline, resolve_model: Resolver) -> dict[str, dict[str, str]]:
    """For each node, the generators whose drafts reach it, by their models."""
    graph = outline.graph
    generators = graph.kinds.keys() - graph.evaluators
    writers: dict[str, dict[str, str]] = defaultdict(dict)
    for writer in filter(generators.__contains__, graph.kinds):
        own = {resolve_model(named, judge=False): writer for _, named in outline.models(writer)}
        for after in graph.targets(writer):
            for node in graph.reached_from(after, generators):
                writers[node] |= own
    return writers


def _own_judge(
    outline: Outline, node: str, writers: dict[str, str], resolve_model: Resolver
) -> Iterator[Problem]:
    for place, named in outline.models(node):
        if writer := writers.get(resolve_model(named, judge=True)):
            message = f"The model of “{writer}” judges its own drafts, and tends to favour them."
            yield Problem("SAME_MODEL_JUDGE", message, "Name another one if you can.", place)
