"""Stage two: check that every name in use exists, and that none is defined twice."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from judges.fields import suggest
from judges.text.filenames import names_clash
from loopcraft.spec.fields import parse_field
from loopcraft.spec.graph import ENDS
from loopcraft.spec.problems import Place, Problem
from loopcraft.spec.validation.fields import template_field_problems
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.validation.sources import source_problems
from loopcraft.spec.variables import ARTIFACTS, only_variable, output_variable, variables


def structure_problems(outline: Outline) -> Iterator[Problem]:
    if outline.data.get("nodes") == {}:
        yield Problem("NO_ENTRY_NODE", "The loop has no nodes.", "Add a generator.", ("nodes",))
    yield from _duplicate_names(
        [(("inputs", i), name) for i, name in enumerate(outline.inputs)], "input"
    )
    yield from _unknown_nodes(outline)
    known = dict.fromkeys([*outline.inputs, *map(output_variable, outline.nodes), ARTIFACTS])
    yield from _clashing_artifacts(outline)
    for name in outline.nodes:
        for place, template in outline.templates(name):
            fields = {v: field for v in variables(template) if (field := parse_field(v))}
            yield from _unknown_variables(template, known | fields, place)
            for field in fields.values():
                yield from template_field_problems(outline, field, place)
        for place, template in outline.judge_templates(name):
            # Inputs only: a judge never sees what other nodes wrote.
            yield from _unknown_variables(template, outline.inputs, place)
        criteria = list(outline.criteria(name))
        yield from _duplicate_names([((*at, "id"), c.get("id")) for at, c in criteria], "criterion")
        for place, criterion in outline.commands(name):
            if only_variable(tests := str(criterion.get("tests"))):
                yield from _unknown_variables(tests, outline.inputs, (*place, "tests"))
        yield from _duplicate_names(list(outline.references(name)), "reference")
        yield from source_problems(outline, name)


def _duplicate_names(names: list[tuple[Place, Any]], noun: str) -> Iterator[Problem]:
    seen = set()
    for place, name in names:
        if isinstance(name, str):
            if name in seen:
                message = f"Another {noun} is already called “{name}”."
                yield Problem("DUPLICATE_ID", message, "Rename one of them.", place)
            seen.add(name)


def _clashing_artifacts(outline: Outline) -> Iterator[Problem]:
    places: dict[str, Place] = {str(outline.settings.get("output_artifact") or ""): ()}
    for name, node in outline.nodes.items():
        places.setdefault(str(node.get("artifact") or ""), ("nodes", name, "artifact"))
    # In this sort order, a folder comes just before its contents.
    for first, second in pairwise(
        sorted(filter(None, places), key=lambda n: n.casefold().split("/"))
    ):
        if names_clash(first, second):
            message = f"The artifacts “{first}” and “{second}” cannot both be saved in one folder."
            yield Problem("DUPLICATE_ID", message, "Rename one.", places[second] or places[first])


def _unknown_nodes(outline: Outline) -> Iterator[Problem]:
    allowed = {"from": dict.fromkeys(outline.nodes), "to": dict.fromkeys([*outline.nodes, *ENDS])}
    for index, edge in enumerate(outline.edges):
        for key, known in allowed.items():
            name = edge.get(key)
            if isinstance(name, str) and name not in known:
                message = f"There is no node “{name}”."
                yield Problem("UNKNOWN_NODE", message, suggest(name, known), ("edges", index, key))


def _unknown_variables(template: str, known: Collection[str], place: Place) -> Iterator[Problem]:
    for name in dict.fromkeys(variables(template)):
        if name not in known:
            hint = suggest(name, known) if known else ""
            if name.isidentifier():
                hint = f"Add it to the loop's inputs, or change it. {hint}".strip()
            yield Problem("UNKNOWN_VARIABLE", f"There is no variable “{name}”.", hint, place)
