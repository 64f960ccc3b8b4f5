"""`loopcraft.run`."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from loopcraft.attend import in_workspace
from loopcraft.engine.result import Result
from loopcraft.errors import LoopCraftError
from loopcraft.spec.inputs import text_of
from loopcraft.workspace import can_open_here


def run(file: str | os.PathLike[str], inputs: Mapping[str, object] | None = None) -> Result:
    """Run the loop in `file` to its end, and store the run in the workspace.

    A provider's or a judge's failure is a result with the status `error`. An invalid loop raises
    InvalidLoopError, and anything else that keeps the run from starting raises LoopCraftError.
    """
    run_it = _run_here if can_open_here() else _run_in_a_child
    return run_it(Path(file), dict(inputs or {}))


def _run_here(path: Path, inputs: dict[str, object]) -> Result:
    def work(stop: threading.Event) -> Result:
        from loopcraft.runs.foreground import run_file

        return run_file(path, inputs, stop, on_change=lambda run_id: None)

    return in_workspace(work)


def _run_in_a_child(path: Path, inputs: dict[str, object]) -> Result:
    """Django has one set of settings in a process, and here they are not ours."""
    # Only plain values cross, since the child cannot import the host's classes.
    plain = {name: text_of(name, value) for name, value in inputs.items()}
    command = [sys.executable, "-P", "-m", "loopcraft.api"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as child:
        try:
            answer, _ = child.communicate(pickle.dumps((path, plain)))
        except KeyboardInterrupt:
            child.send_signal(signal.SIGINT)
            child.wait()
            raise
    if not answer:
        raise LoopCraftError(
            f"The run's process ended with status {child.returncode}. "
            "`loopcraft runs` lists the run, and `loopcraft resume` carries it on."
        )
    outcome: Result | LoopCraftError = pickle.loads(answer)
    if isinstance(outcome, LoopCraftError):
        raise outcome
    return outcome


def _be_the_child() -> None:
    # Whatever a library prints must not mix with the answer.
    to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with to_parent, suppress(KeyboardInterrupt):
        try:
            pickle.dump(_run_here(*pickle.load(sys.stdin.buffer)), to_parent)
        except LoopCraftError as error:
            pickle.dump(error, to_parent)


if __name__ == "__main__":
    _be_the_child()
