"""Warn about things that are valid in a loop but probably not what its author meant."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Protocol

from judges.rubric.lint import lint
from judges.rubric.rubric import read_criterion
from loopcraft.spec.conditions import tree
from loopcraft.spec.conditions.coverage import exit_coverage
from loopcraft.spec.problems import Place, Problem
from loopcraft.spec.source import Source
from loopcraft.spec.validation.fields import optional_field_warnings, schemas_allow
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.validation.paths import exits_to_cover, find_edge_for_exit
from loopcraft.spec.validation.schema_references import reference_warnings
from loopcraft.spec.validation.size import size_problems
from loopcraft.spec.validation.template_warnings import template_warnings
from loopcraft.spec.variables import output_variable, variables


class Resolver(Protocol):
    def __call__(self, named: str | None, *, judge: bool) -> str: ...


def warnings_of(outline: Outline, resolve_model: Resolver) -> Iterator[Problem]:
    if any(size_problems(outline)):
        return
    # An EulerAgent pattern cannot name a model, so this warning is given at run time instead.
    if not outline.is_imported:
        yield from self_judging_warnings(outline, resolve_model)
    yield from _lost_artifacts(outline)
    yield from template_warnings(outline)
    yield from optional_field_warnings(outline)
    yield from _unused_retrievers(outline)
    for node in outline.nodes:
        yield from _lint_criteria(outline, node)
        yield from reference_warnings(outline, node)
        yield from _uncovered_case(outline, node)
        yield from _ignored_rejection(outline, node)
    for index in outline.graph.shadowed:
        edge = outline.graph.edges[index]
        message = "This edge is never taken: earlier ones take all its cases."
        hint = "Move it up, or remove it. An unsure round also counts as failed."
        alone = exit_coverage((edge.when,), tuple(outline.graph.exit_coverage[edge.source]))
        if not any(coverage.edges for coverage in alone.values()):
            message = "This edge is never taken: its condition cannot be true."
            hint = "Check that its parts agree, and that a score is from 0 to 1."
        yield Problem("SHADOWED_EDGE", message, hint, ("edges", index))


def unsupported(source: Source) -> list[Problem]:
    """Return warnings for the EulerAgent fields that could not be translated.

    They have positions if the source is the pattern itself. Otherwise they come from the imported
    loop's `unsupported` list.
    """
    messages = Outline(source.data).data.get("unsupported")
    hint = "It came from the EulerAgent pattern, and has no effect."
    stored = (
        [Problem("UNSUPPORTED_FIELD", str(m), hint) for m in messages]
        if isinstance(messages, list)
        else []
    )
    return source.warnings or stored


def _lost_artifacts(outline: Outline) -> Iterator[Problem]:
    graph, output = outline.graph, outline.settings.get("output_artifact")
    names = {
        name: str(node["artifact"]) for name, node in outline.nodes.items() if node.get("artifact")
    }
    if not isinstance(output, str):
        return
    if output not in names.values():
        for similar in get_close_matches(output, list(names.values()), 1, 0.8):
            message = f"No node writes “{output}”, so the last text gets that name."
            place: Place = ("settings", "output_artifact")
            yield Problem("LOST_ARTIFACT", message, f"Did you mean “{similar}”?", place)
    judges = graph.evaluators & {
        t for n, artifact in names.items() if artifact == output for t in graph.targets(n)
    }
    for node, artifact in names.items():
        if artifact != output and judges.intersection(graph.targets(node)):
            message = f"“{node}” is judged in place of “{output}”, but its text is not the output."
            place = ("nodes", node, "artifact")
            yield Problem("LOST_ARTIFACT", message, f"Name its artifact “{output}”.", place)


def _unused_retrievers(outline: Outline) -> Iterator[Problem]:
    used = {v for node in outline.nodes for _, t in outline.templates(node) for v in variables(t)}
    used.update(output_variable(name) for node in outline.nodes for name in outline.sources(node))
    for node, kind in outline.kinds.items():
        if kind == "retriever" and output_variable(node) not in used:
            message = f"No node reads the passages that “{node}” finds."
            hint = f"Put {{{{ {output_variable(node)} }}}} in a prompt."
            yield Problem("UNUSED_RETRIEVER", message, hint, ("nodes", node))


def _ignored_rejection(outline: Outline, node: str) -> Iterator[Problem]:
    graph = outline.graph
    if node in graph.approvals:
        approved, rejected = (
            set(coverage.edges) for coverage in graph.exit_coverage[node].values()
        )
        for index in sorted(approved & rejected):
            message = f"This edge is taken whether a person approves or rejects at “{node}”."
            yield Problem("IGNORED_REJECTION", message, "Add “approved” to it.", ("edges", index))


def _uncovered_case(outline: Outline, node: str) -> Iterator[Problem]:
    graph = outline.graph
    for node_exit in exits_to_cover(graph, node):
        gap = graph.exit_coverage[node][node_exit].gap
        has_an_edge = find_edge_for_exit(graph, node, node_exit) is not None
        if gap and has_an_edge and schemas_allow(outline, gap):
            parts = [f"the round {node_exit.outcome}"] if node in graph.evaluators else []
            parts += [
                f"{name} is {'missing' if value is None else str(value).strip()}"
                for name, value in gap.items()
                if name != tree.OUTCOME and (name, value) != (tree.JUDGE_ROUTE, None)
            ]
            message = f"No edge from “{node}” is true when {' and '.join(parts)}."
            hint = "The run would end in an error. Add a last edge with no condition."
            yield Problem("UNCOVERED_CASE", message, hint, ("nodes", node))
            return


def _lint_criteria(outline: Outline, node: str) -> Iterator[Problem]:
    criteria = {}
    for place, written in outline.criteria(node):
        # An invalid criterion is already reported as an error.
        with suppress(ValueError):
            criteria[place] = read_criterion(written)
    places = list(criteria)
    for index, warning in lint(list(criteria.values())):
        yield Problem(*warning, places[index])


def self_judging_warnings(outline: Outline, resolve_model: Resolver) -> Iterator[Problem]:
    """Warn when a model judges drafts that it wrote itself."""
    graph, generators = outline.graph, outline.graph.of_kind("generator")
    writers: dict[str, list[str]] = defaultdict(list)
    for node in filter(generators.__contains__, graph.kinds):
        for _, model_name in outline.models(node):
            writers[resolve_model(model_name, judge=False)].append(node)
    gets_drafts = {
        model: graph.after(nodes, stop_at=generators) for model, nodes in writers.items()
    }
    for node in filter(graph.evaluators.__contains__, graph.kinds):
        for place, model_name in outline.models(node):
            if node in gets_drafts.get(model := resolve_model(model_name, judge=True), ()):
                writer = next((n for n in graph.sources(node) if n in writers[model]), None)
                subject = f"The model of “{writer or writers[model][0]}”"
                message = f"{subject} judges its own drafts, and tends to favour them."
                yield Problem("SAME_MODEL_JUDGE", message, "Name another one if you can.", place)
