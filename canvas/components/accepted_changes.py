"""Accept a change that an alignment or an optimization has proposed into the loop."""

from collections.abc import Callable
from typing import Any

from canvas.studio import backups
from canvas.studio.boards import editing, open_board, record_change
from canvas.studio.to_document import to_document
from loopcraft.calibration.models import Job
from loopcraft.experiments.models import Optimization
from loopcraft.runs.launch.versions import save_version
from loopcraft.spec.loop import Loop
from loopcraft.spec.source import Source
from loopcraft.spec.validation import validate


def accept_change(proposer: Job | Optimization, change: Callable[[Loop], dict[str, Any]]) -> None:
    """Apply `change` to the loop on the canvas, and save it as a new version. Raises UsageError.

    Other edits to the loop are kept. A change that was accepted already is not applied again.
    """
    with editing(open_board(proposer.version.loop_id).pk) as board:
        proposer.refresh_from_db()
        if proposer.accepted is None:
            changed = validate(Source(change(validate(to_document(board).source))))
            proposer.accepted = save_version(board.loop, changed)
            proposer.save(update_fields=["accepted"])
            backups.restore(board, proposer.accepted)
            record_change(board)
