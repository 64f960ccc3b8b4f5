"""Opening a board, and telling the page where it stands."""

from typing import Any

from django.shortcuts import get_object_or_404

from canvas.drawing import END_INSET, ROW_HEIGHT, drawing
from canvas.models import Board, Criterion, Edge, Node, Reference, Row, Rule
from canvas.studio.converter import Document, fill_board, to_document
from canvas.studio.forms import form_of
from loopcraft.runs.models import Loop
from loopcraft.runs.preflight import runnable, warnings_here
from loopcraft.runs.writing import writing
from loopcraft.spec.graph import FINISH
from loopcraft.spec.loop import UNTITLED
from loopcraft.spec.problems import InvalidLoopError, Problem


def new_board() -> Board:
    with writing():
        board = Board.objects.create(
            loop=Loop.objects.create(name=UNTITLED),
            values={"max_rounds": 4},
            ends={FINISH: {"x": END_INSET, "y": 2 * ROW_HEIGHT}},
        )
        board.inputs.create(values={"name": "task", "description": "What to write about"})
    return board


def open_board(loop_id: int) -> Board:
    """A loop that came from a file gets its board here, and follows the file until edited."""
    loop = get_object_or_404(Loop, pk=loop_id)
    with writing():
        board, is_new = Board.objects.get_or_create(loop=loop)
        latest = loop.versions.order_by("number").last()
        if latest and (is_new or board.mirrors_id not in (None, latest.pk)):
            board.mirrors = latest
            board.revision += 1
            layout = latest.layout or to_document(board).source.data["layout"]
            fill_board(board, latest.spec, layout)
    return board


def board_state(board: Board) -> dict[str, Any]:
    document = to_document(board)
    keys = {place: row.key for place, row in document.rows.items()}
    try:
        runnable(document.source)
        problems = []
    except InvalidLoopError as error:
        problems = [_placed(problem, document) for problem in error.problems]
    return {
        "revision": board.revision,
        "name": board.name,
        "drawing": drawing(document.source.data, keys),
        "problems": problems,
        "warnings": [_placed(warning, document) for warning in warnings_here(document.source)],
        "inputs": list(document.source.data["inputs"]),
    }


def _by_label(message: str, row: Row, key: str) -> str:
    """The validator speaks of a file's keys, and the page of labels."""
    field = form_of(row).fields.get(key)
    if field and message.startswith(f"“{key}” "):
        return message.replace(key, str(field.label), 1)
    return message


def _placed(problem: Problem, document: Document) -> dict[str, str]:
    """The problem with the panel and the field in which it can be mended."""
    place = problem.place
    while place not in document.rows:
        place = place[:-1]
    row = document.rows[place]
    field = next((s for s in reversed(problem.place[len(place) :]) if isinstance(s, str)), "")
    if problem.code == "INVALID_NAME":
        field = "name"
    owner = row.node if isinstance(row, Criterion | Reference | Rule) else row
    label = "Loop"
    if isinstance(owner, Node):
        label = " › ".join(filter(None, [owner.name, row.values.get("id")])) or "Node"
    elif isinstance(owner, Edge):
        label = f"Edge from {owner.source.name}"
    return {
        **problem.to_dict(),
        "message": _by_label(problem.message, row, field),
        "label": label,
        "panel": owner.key if isinstance(owner, Node | Edge) else document.rows[()].key,
        "row": row.key,
        "field": f"{row.key}-{field}",
    }
