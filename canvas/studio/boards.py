"""Create and open boards, and record their changes."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.shortcuts import get_object_or_404

from canvas.models import Board
from canvas.studio.from_document import fill_board
from canvas.studio.layout import END_INSET, ROW_HEIGHT
from canvas.studio.to_document import to_document
from loopcraft.database.transactions import lock_row, writing
from loopcraft.runs.config.default_budget import blank_loop_settings
from loopcraft.runs.config.local_paths import introduce_paths
from loopcraft.runs.launch.publishing import latest_version
from loopcraft.runs.models import Loop
from loopcraft.spec.graph import FINISH
from loopcraft.spec.loop import UNTITLED


def new_board() -> Board:
    settings = blank_loop_settings()
    with writing():
        board = Board.objects.create(
            loop=Loop.objects.create(name=UNTITLED),
            values=settings,
            ends={FINISH: {"x": END_INSET, "y": 2 * ROW_HEIGHT}},
        )
        board.inputs.create(values={"name": "task"})
    return board


def open_board(loop_id: int) -> Board:
    """Return the loop's board, creating it if the loop came from a file.

    Until it is edited, the board is refreshed from the loop's latest version.
    """
    loop = get_object_or_404(Loop, pk=loop_id)
    # Usually there is nothing to write, and so no reason to wait for an edit.
    board = Board.objects.filter(loop=loop).first()
    latest_id = loop.versions.order_by("number").values_list("pk", flat=True).last()
    if board and board.mirrors_id in (None, latest_id):
        board.loop = loop
        return board
    with writing():
        lock_row(Loop, loop_id)
        board, is_new = Board.objects.get_or_create(loop=loop)
        latest = latest_version(loop_id)
        if latest and (is_new or board.mirrors_id not in (None, latest.pk)):
            board.mirrors = latest
            board.revision += 1
            layout = latest.layout or to_document(board).source.data["layout"]
            fill_board(board, latest.spec.document(), layout)
    return board


@contextmanager
def editing(loop_id: int) -> Iterator[Board]:
    """Open a transaction in which nobody else can change the loop, and yield its current board."""
    with writing():
        lock_row(Loop, loop_id)
        yield get_object_or_404(Board, pk=loop_id)


def record_change(board: Board, save: str = "", *, only_moved: bool = False) -> None:
    """Advance the board's revision after an edit.

    `save` is stored as `Board.last_save`. An edit that only moved nodes does not count as a change
    to the loop, so the board keeps following its file.
    """
    board.refresh_from_db()
    board.revision += 1
    board.last_save = save
    if not only_moved:
        board.mirrors = None
        board.loop.name = board.name[:200]
        board.loop.save()
    board.save()


@contextmanager
def track_model_paths(board: Board) -> Iterator[None]:
    """Introduce the paths that an edit adds as models, but none that somebody else had typed."""
    before = _named_models(board)
    yield
    introduce_paths(_named_models(board) - before)


def _named_models(board: Board) -> set[str]:
    names = []
    for node in board.nodes.all():
        panel = node.values.get("models")
        names += [
            node.values.get("model"),
            node.values.get("escalate_to"),
            *(panel if isinstance(panel, list) else ()),
        ]
    return {name.strip() for name in names if isinstance(name, str)}
