"""Back up a board before an edit or a restore overwrites content that is stored nowhere else."""

import json
import re

from canvas.models import Board, Copy
from canvas.studio import snapshots
from canvas.studio.from_document import fill_board
from canvas.studio.to_document import to_document
from canvas.studio.yaml_text import text_of
from loopcraft.runs.launch.publishing import latest_version
from loopcraft.runs.models import LoopVersion
from loopcraft.spec.export import to_yaml


def build_backup(board: Board, note: str) -> Copy:
    """Return an unsaved backup of the board as it is now."""
    snapshot = json.dumps(snapshots.take(board))
    return Copy(board=board, note=note, text=text_of(board, with_layout=False), snapshot=snapshot)


def save_backup(copy: Copy) -> None:
    """Save the backup, unless an identical one exists."""
    if not copy.board.copies.filter(
        note=copy.note, text=copy.text, snapshot=copy.snapshot
    ).exists():
        copy.save()


def archive_yaml_text(board: Board) -> None:
    """Clear the board's YAML text, which an edit to the rows is about to make stale.

    The text is backed up first if it cannot be generated again from the rows: if it has errors or
    comments, or is an imported EulerAgent pattern.
    """
    is_pattern = "imported_from" in board.values and board.text and "loopcraft:" not in board.text
    if board.text_has_errors or is_pattern or re.search(r"(^|\s)#", board.text):
        note = "The pattern" if is_pattern else "YAML with comments"
        note = "YAML with errors" if board.text_has_errors else note
        copy = build_backup(board, f"{note}, before an edit on the canvas")
        copy.text = board.text
        save_backup(copy)
    if board.text:
        board.text, board.text_has_errors = "", False
        board.save()


def version_text(version: LoopVersion) -> str:
    return to_yaml(json.loads(version.document), {})


def back_up_unversioned(board: Board, note: str) -> None:
    """Back up the board, unless its latest version holds all of it."""
    current = build_backup(board, note)
    latest = latest_version(board.pk)
    # A holistic evaluator keeps its criteria on the board, but versions leave them out.
    with_criteria = board.nodes.exclude(criteria=None)
    has_unused_checklist = any(node.values.get("method") == "holistic" for node in with_criteria)
    matches_latest = latest and version_text(latest) == current.text and not has_unused_checklist
    if not board.text_has_errors and not matches_latest:
        save_backup(current)


def restore(board: Board, earlier: LoopVersion | Copy) -> None:
    """Replace the board with an earlier version or backup, first backing up unversioned work."""
    back_up_unversioned(board, "The canvas, before a restore")
    load(board, earlier)


def load(board: Board, earlier: LoopVersion | Copy) -> None:
    archive_yaml_text(board)
    if isinstance(earlier, Copy):
        snapshots.restore(board, json.loads(earlier.snapshot))
    else:
        layout = earlier.layout or to_document(board).source.data["layout"]
        fill_board(board, earlier.spec.document(), layout)
