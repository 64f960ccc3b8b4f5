"""`loopcraft.run`, the Python API for running a loop."""

import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from loopcraft.agents.agent import Agent, as_functions
from loopcraft.engine.result import Result
from loopcraft.files.file import with_files
from loopcraft.sdk.blocking import in_workspace
from loopcraft.sdk.child_process import call_in_child_process, plain_inputs, refuse_functions
from loopcraft.tools.functions import Function, Functions, by_name
from loopcraft.workspace import can_open_in_process


def run(
    file: str | os.PathLike[str],
    inputs: Mapping[str, object] | None = None,
    *,
    tools: Functions | Iterable[Function] = (),
    agents: Mapping[str, Agent | Function] | None = None,
) -> Result:
    """Run the loop in `file`, or the stored one of that id, and store the run in the workspace.

    An input that is a `Path` or bytes is a file: a document, or the image of an image input.

    `tools` are functions that the loop's generators may name. They run without an approval, so
    pass only those that change nothing.

    `agents` are functions that write the drafts of the generators that name them. Passing one
    declares that it is safe to call again.

    A provider's or a judge's failure is a result with the status `error`. An invalid loop raises
    InvalidLoopError, and anything else that keeps the run from starting raises LoopCraftError.
    """
    functions = by_name(tools) | as_functions(agents or {})
    if can_open_in_process():
        return _run_file(Path(file), with_files(inputs), functions)
    refuse_functions(functions)
    return call_in_child_process(_run_file, Path(file), plain_inputs(with_files(inputs)))


def _run_file(path: Path, inputs: dict[str, object], functions: Functions | None = None) -> Result:
    def work(stop: threading.Event) -> Result:
        from loopcraft.runs.execution.inline import run_file

        return run_file(path, inputs, stop, lambda run_id: None, functions)

    return in_workspace(work)
