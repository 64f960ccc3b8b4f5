"""`loopcraft.run`."""

import os
from collections.abc import Mapping
from pathlib import Path

from loopcraft.attend import run_here
from loopcraft.elsewhere import run_in_a_child
from loopcraft.engine.result import Result
from loopcraft.workspace import can_open_here


def run(file: str | os.PathLike[str], inputs: Mapping[str, object] | None = None) -> Result:
    """Run the loop in `file` to its end, and store the run in the workspace.

    A provider's or a judge's failure is a result with the status `error`. An invalid loop raises
    InvalidLoopError, and anything else that keeps the run from starting raises LoopCraftError.
    """
    run_it = run_here if can_open_here() else run_in_a_child
    return run_it(Path(file), dict(inputs or {}))
