"""Say what each loop is for, and search loops by that and by their names."""

import json
from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from canvas.models import Board, Node
from loopcraft.runs.models import Loop, LoopVersion
from loopcraft.runs.queries.search import fold_case, query_words


class Purpose(NamedTuple):
    description: str = ""
    # The first generator's prompt, which stands in for a missing description.
    prompt: str = ""


def purposes(loop_ids: list[int]) -> dict[int, Purpose]:
    """Return each loop's purpose as its canvas shows it, in a fixed number of queries."""
    found = dict.fromkeys(loop_ids, Purpose())
    for loop_id, document in latest_versions(loop_ids).values_list("loop", "document"):
        data = json.loads(document)
        generators = (node for node in data["nodes"].values() if node["kind"] == "generator")
        found[loop_id] = _purpose(data, next(generators, {}))
    boards = edited_boards(loop_ids)
    rows = Node.objects.filter(board__in=boards, kind="generator").reverse()
    first_generators = {row.board_id: row.values for row in rows}
    for board in boards:
        found[board.pk] = _purpose(board.values, first_generators.get(board.pk, {}))
    return found


def matching_loops(loops: QuerySet[Any], query: str) -> QuerySet[Any]:
    """Return the loops that have every word of the query in their name, id or purpose."""
    words = [fold_case(word) for word in query_words(query)]
    if not words:
        return loops
    names = {
        pk: f"{name} {handle}" for pk, name, handle in loops.values_list("pk", "name", "handle")
    }
    found = []
    for pk, purpose in purposes(list(names)).items():
        text = fold_case(f"{names[pk]} {purpose.description or purpose.prompt}")
        if all(word in text for word in words):
            found.append(pk)
    return loops.filter(pk__in=found)


def latest_versions(loop_ids: list[int]) -> QuerySet[LoopVersion]:
    newest = LoopVersion.objects.filter(loop=OuterRef("pk")).order_by("-number").values("pk")[:1]
    latest = Loop.objects.filter(pk__in=loop_ids).values(latest=Subquery(newest))
    return LoopVersion.objects.filter(pk__in=latest)


def edited_boards(loop_ids: list[int]) -> QuerySet[Board]:
    """Return the boards that no longer follow their loop's latest version."""
    return Board.objects.filter(loop__in=loop_ids, mirrors=None).defer("text")


def _purpose(loop: dict[str, Any], generator: dict[str, Any]) -> Purpose:
    description, prompt = loop.get("description") or "", generator.get("prompt") or ""
    return Purpose(str(description).strip(), str(prompt).strip())
