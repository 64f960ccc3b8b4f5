"""Saving the studio's edits. Each is one POST that names the revision it started from."""

import math
from collections.abc import Callable, Container
from functools import partial, wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from canvas.models import Board, Edge, Node, Row
from canvas.studio import edits
from canvas.studio.boards import board_state
from canvas.studio.criterion_forms import criterion_forms
from canvas.studio.forms import NODE_FORMS, form_of
from loopcraft.errors import UsageError
from loopcraft.runs.writing import writing
from loopcraft.spec.conditions import CONDITIONS
from loopcraft.spec.loop import MOST_COORDINATE

STALE = "This loop was changed in another tab, or by its file."


def _edit(
    change: Callable[[Board, QueryDict], Row | None], *, only_moves: bool = False
) -> Callable[[HttpRequest, int], HttpResponse]:
    """`change` returns the row that it made, if it made one. A move is no change to the loop."""

    @require_POST
    @wraps(change)
    def view(request: HttpRequest, loop_id: int) -> HttpResponse:
        save = request.headers.get("X-Save", "")[:64]
        with writing():
            board = get_object_or_404(Board, pk=loop_id)
            last, _, made = board.last_save.partition(" ")
            if not save or save != last:
                if request.headers.get("X-Revision") != str(board.revision):
                    return JsonResponse({"message": STALE, "revision": board.revision}, status=409)
                made = row.key if (row := change(board, request.POST)) else ""
                _record(board, f"{save} {made}", only_moved=only_moves)
            return JsonResponse(board_state(board) | _describe(board, made))

    return view


def _record(board: Board, save: str, *, only_moved: bool) -> None:
    board.refresh_from_db()
    board.revision += 1
    board.last_save = save
    if not only_moved:
        board.mirrors = None
        board.loop.name = board.name[:200]
        board.loop.save()
    board.save()


def _describe(board: Board, made: str) -> dict[str, Any]:
    if made and not isinstance(row := edits.find_row(board, made), Node | Edge):
        return {"made": made, "html": render_to_string("studio/_item.html", {"form": form_of(row)})}
    return {"made": made}


def _one_of(data: QueryDict, name: str, allowed: Container[str]) -> str:
    value = data.get(name, "")
    if value not in allowed:
        raise UsageError(f"There is no {name} “{value}”.")
    return value


def _point(data: QueryDict) -> tuple[float, float]:
    try:
        x, y = float(data.get("x", "")), float(data.get("y", ""))
    except ValueError:
        x = y = math.inf
    if not (abs(x) <= MOST_COORDINATE and abs(y) <= MOST_COORDINATE):
        raise UsageError("That position is not on the canvas.")
    return x, y


@_edit
def change(board: Board, data: QueryDict) -> None:
    row = edits.find_row(board, data.get("row", ""))
    form_of(row, data).save()
    if isinstance(row, Edge):
        edits.fit_in(row)


@_edit
def delete(board: Board, data: QueryDict) -> None:
    row = edits.find_row(board, data.get("row", ""))
    if isinstance(row, Board):
        raise Http404
    row.delete()


@_edit
def add_input(board: Board, data: QueryDict) -> Row:
    return edits.add_input(board)


@_edit
def add_criterion(board: Board, data: QueryDict) -> Row:
    node = edits.find_node(board, data.get("row", ""))
    return edits.add_criterion(node, _one_of(data, "kind", criterion_forms()))


@_edit
def add_drafted(board: Board, data: QueryDict) -> Row:
    return edits.add_drafted(
        edits.find_evaluator(board, data.get("row", "")), data.get("question", "")
    )


@_edit
def add_reference(board: Board, data: QueryDict) -> Row:
    return edits.add_reference(edits.find_evaluator(board, data.get("row", "")))


@_edit
def add_rule(board: Board, data: QueryDict) -> Row:
    return edits.add_rule(edits.find_evaluator(board, data.get("row", "")))


@_edit
def add_node(board: Board, data: QueryDict) -> Row:
    place = _point(data) if "x" in data else edits.free_place(board)
    return edits.add_node(board, _one_of(data, "kind", NODE_FORMS), *place)


@_edit
def make_entry(board: Board, data: QueryDict) -> None:
    edits.make_entry(edits.find_node(board, data.get("row", "")))


@_edit
def connect(board: Board, data: QueryDict) -> Row:
    when = _one_of(data, "when", CONDITIONS)
    return edits.connect(board, data.get("source", ""), when, data.get("target", ""))


@partial(_edit, only_moves=True)
def move(board: Board, data: QueryDict) -> None:
    edits.move(board, data.get("row", ""), *_point(data))
