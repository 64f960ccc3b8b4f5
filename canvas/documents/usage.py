"""Find the loops that read a document, as a reference or through a retriever."""

import json
from collections import defaultdict
from typing import NamedTuple

from django.db.models import Max, QuerySet

from canvas.models import Node, Reference
from judges.fields import as_list
from loopcraft.retrieval.patterns import matcher
from loopcraft.runs.models import Loop, LoopVersion, Publication
from loopcraft.spec.validation.outline import Outline


class Usage(NamedTuple):
    by_name: list[Loop]
    # The others, in which only a folder or a pattern matches it.
    by_pattern: list[Loop]


def loops_using(name: str) -> Usage:
    """Return the loops that read the document on their canvas, or in a latest or live version."""
    paths = _paths_by_loop()
    matching = [pk for pk, written in paths.items() if name in written or matcher(written)(name)]
    loops = Loop.objects.filter(pk__in=matching).order_by("pk")
    return Usage(
        [loop for loop in loops if name in paths[loop.pk]],
        [loop for loop in loops if name not in paths[loop.pk]],
    )


def paths_in(version: LoopVersion) -> set[str]:
    """Return the names and patterns of the documents that a version reads."""
    outline = Outline(json.loads(version.document))
    return {p for n in outline.nodes for _, p in (*outline.references(n), *outline.documents(n))}


def live_versions() -> QuerySet[LoopVersion]:
    """Return the published version of each loop that has one and is not deleted."""
    in_force = Publication.objects.values("loop").annotate(last=Max("pk")).values("last")
    live = Publication.objects.filter(pk__in=in_force, loop__deleted=None)
    return LoopVersion.objects.filter(pk__in=live.values("version"))


def _paths_by_loop() -> dict[int, set[str]]:
    paths = defaultdict(set)
    for reference in Reference.objects.select_related("node"):
        paths[reference.node.board_id].add(str(reference.values.get("path") or ""))
    for node in Node.objects.filter(kind="retriever"):
        paths[node.board_id].update(map(str, as_list(node.values.get("documents") or [])))
    latest = LoopVersion.objects.values("loop").annotate(last=Max("pk")).values("last")
    for version in LoopVersion.objects.filter(pk__in=latest) | live_versions():
        paths[version.loop_id] |= paths_in(version)
    # A blank pattern would match everything.
    return {pk: set(filter(str.strip, written)) for pk, written in paths.items()}
