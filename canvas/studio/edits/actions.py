"""Dispatch the edits that the studio page sends, by name."""

import json
import math
from collections.abc import Callable, Container, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from django.http import Http404, QueryDict

from canvas.models import Board, Criterion, Edge, Node, Row, SavedRubric
from canvas.studio import snapshots
from canvas.studio.backups import archive_yaml_text
from canvas.studio.edits import edge_edits, graph_edits, rubric_edits, saved_rubrics
from canvas.studio.edits.paste import paste
from canvas.studio.edits.renames import Rewritten, carry_renames
from canvas.studio.forms.criterion_forms import criterion_forms
from canvas.studio.forms.fields import with_unix_newlines
from canvas.studio.forms.node_forms import NODE_FORMS
from canvas.studio.forms.row_forms import build_form
from canvas.studio.rows import find_evaluator, find_node, find_row
from canvas.studio.yaml_text import apply_text
from loopcraft.base.textfile import check_size
from loopcraft.errors import UsageError
from loopcraft.spec.conditions import try_parse_condition
from loopcraft.spec.conditions.tree import WORDS
from loopcraft.spec.graph import BLOCK
from loopcraft.spec.loop import MAX_COORDINATE

CreatedRows = Sequence[Row] | None


@dataclass(frozen=True)
class EditResult:
    created: Sequence[Row] = ()
    # The values that were changed because they refer to something that the edit renamed.
    rewritten: Sequence[Rewritten] = ()
    # What the user should know about the edit's effects.
    notice: str = ""


def apply_edit(board: Board, action: str, data: QueryDict) -> EditResult:
    if action not in _ACTIONS:
        raise Http404
    if action not in ("yaml", "restore"):
        archive_yaml_text(board)
    # Deleting a row can free the name that another one is waiting for.
    may_rename = action in ("change", "delete")
    with carry_renames(board) if may_rename else nullcontext(()) as rewritten:
        result = _ACTIONS[action](board, data)
    return result if isinstance(result, EditResult) else EditResult(result or (), rewritten)


def _read_choice(data: QueryDict, name: str, allowed: Container[str]) -> str:
    value = data.get(name, "")
    if value not in allowed:
        raise UsageError(f"There is no {name} “{value}”.")
    return value


def _parse_coordinate(typed: str) -> float:
    try:
        value = float(typed)
    except ValueError:
        value = math.inf
    if not abs(value) <= MAX_COORDINATE:
        raise UsageError("That position is not on the canvas.")
    return value


def _row_keys(data: QueryDict) -> list[str]:
    return data.get("row", "").split(" ")


def _evaluator(board: Board, data: QueryDict) -> Node:
    return find_evaluator(board, data.get("row", ""))


def _change(board: Board, data: QueryDict) -> None:
    row = find_row(board, data.get("row", ""))
    build_form(row, data).save()
    if isinstance(row, Edge):
        edge_edits.move_up_if_shadowed(row)


def _add_node(board: Board, data: QueryDict) -> CreatedRows:
    kind = _read_choice(data, "kind", (*NODE_FORMS, BLOCK))
    place = [_parse_coordinate(data.get(axis, "")) for axis in "xy"] if "x" in data else None
    if kind != BLOCK:
        x, y = place or graph_edits.find_free_position(board)
        return [graph_edits.add_node(board, kind, x, y)]
    if place:
        graph_edits.move(board, BLOCK, *place)
    graph_edits.show_block(board)
    return None


def _connect(board: Board, data: QueryDict) -> None:
    """Connect two nodes, by a condition (`when`) or by the `port` the edge was dragged from.

    A condition with no target removes the edge.
    """
    source, target = data.get("source", ""), data.get("target", "")
    if "port" in data:
        edge_edits.connect_port(board, source, _read_choice(data, "port", WORDS), target)
    elif try_parse_condition(when := data.get("when", "")) is None:
        raise UsageError(f"There is no condition “{when[:100]}”.")
    elif target:
        edge_edits.connect(board, source, when, target)
    else:
        edge_edits.disconnect(board, source, when)
    if target == BLOCK:
        graph_edits.show_block(board)


def _retarget(board: Board, data: QueryDict) -> None:
    if not isinstance(edge := find_row(board, data.get("row", "")), Edge):
        raise Http404
    edge_edits.set_target(edge, data.get("target", ""))
    if edge.end == BLOCK:
        graph_edits.show_block(board)


def _move(board: Board, data: QueryDict) -> None:
    keys, (xs, ys) = _row_keys(data), (data.get(axis, "").split(" ") for axis in "xy")
    if not len(keys) == len(xs) == len(ys):
        raise UsageError("Each node needs one position.")
    for key, x, y in zip(keys, xs, ys, strict=True):
        graph_edits.move(board, key, _parse_coordinate(x), _parse_coordinate(y))


def _add_criterion(board: Board, data: QueryDict) -> CreatedRows:
    kind = _read_choice(data, "kind", criterion_forms())
    return [rubric_edits.add_criterion(_evaluator(board, data), kind)]


def _add_list(board: Board, data: QueryDict) -> CreatedRows:
    """Add a criterion for each item of a pasted list.

    `instead` is the key of the empty question that the list was pasted into, which is deleted.
    """
    if not (items := rubric_edits.read_list(data.get("text", ""))):
        raise UsageError("The list is empty.")
    graph_edits.delete(board, data.getlist("instead"))
    return rubric_edits.add_criteria_from_text(_evaluator(board, data), items)


def _reorder(board: Board, data: QueryDict) -> None:
    row, index = find_row(board, data.get("row", "")), data.get("index", "")
    if not isinstance(row, Criterion | Edge) or not index.isdecimal() or len(index) > 6:
        raise Http404
    if isinstance(row, Edge):
        edge_edits.move_to_index(row, int(index))
    else:
        rubric_edits.reorder(row, int(index))


def _use_rubric(board: Board, data: QueryDict) -> EditResult:
    saved = SavedRubric.objects.filter(name=data.get("name", "")).first()
    if saved is None:
        raise UsageError("That rubric has been deleted.")
    use = saved_rubrics.add_rubric if "add" in data else saved_rubrics.replace_rubric
    return EditResult(notice=use(_evaluator(board, data), saved.name, json.loads(saved.rubric)))


def _apply_yaml(board: Board, data: QueryDict) -> None:
    text = with_unix_newlines(data.get("text", ""))
    check_size(text.encode(), "The text")
    apply_text(board, text)


def _read_snapshot(data: QueryDict) -> snapshots.Snapshot:
    return snapshots.unsign(data.get("snapshot", ""))


_ACTIONS: dict[str, Callable[[Board, QueryDict], CreatedRows | EditResult]] = {
    "change": _change,
    "delete": lambda board, data: graph_edits.delete(board, _row_keys(data)),
    "add-input": lambda board, data: [graph_edits.add_input(board, data.get("name", "input"))],
    "add-node": _add_node,
    "make-entry": lambda board, data: graph_edits.make_entry(find_node(board, data.get("row", ""))),
    "connect": _connect,
    "add-edge": lambda board, data: [edge_edits.add_edge(board, data.get("row", ""))],
    "lead": _retarget,
    "move": _move,
    "tidy": lambda board, data: graph_edits.tidy_up(board),
    "paste": lambda board, data: paste(board, _read_snapshot(data), _row_keys(data)),
    "restore": lambda board, data: snapshots.restore(board, _read_snapshot(data)),
    "add-criterion": _add_criterion,
    "add-drafted": lambda board, data: rubric_edits.add_criteria_from_text(
        _evaluator(board, data), data.getlist("question")
    ),
    "add-list": _add_list,
    "reorder": _reorder,
    "add-reference": lambda board, data: [rubric_edits.add_reference(_evaluator(board, data))],
    "add-rule": lambda board, data: [rubric_edits.add_rule(_evaluator(board, data))],
    "use-rubric": _use_rubric,
    "yaml": _apply_yaml,
    # `apply_edit` has already backed up and cleared the text.
    "discard-yaml": lambda board, data: None,
}
LAYOUT_ACTIONS = ("move", "tidy")
