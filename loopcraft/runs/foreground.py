"""Running a loop while the caller waits, as the command line and Python do."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from loopcraft.engine.events import RunQueued, Trial
from loopcraft.engine.result import Result
from loopcraft.runs.history import find_run, read_result
from loopcraft.runs.leases import LOOK_SECONDS, Lease, claim
from loopcraft.runs.preflight import runnable
from loopcraft.runs.references import folder_of
from loopcraft.runs.runner import advance
from loopcraft.runs.starting import create_run, run_setup
from loopcraft.runs.versions import loop_of_file, save_version
from loopcraft.runs.writing import writing
from loopcraft.spec.inputs import bind_inputs, evaluator_named
from loopcraft.spec.loop import Loop
from loopcraft.spec.source import parse
from loopcraft.textfile import read_text

OnChange = Callable[[str], None]


def run_file(
    path: Path, inputs: Mapping[str, object], stop: threading.Event, on_change: OnChange
) -> Result:
    loop = runnable(parse(read_text(path)), folder_of(path))
    setup = run_setup(loop, bind_inputs(loop, inputs), folder_of(path))
    return _start(path, loop, setup, stop, on_change)


def judge_text(
    path: Path,
    node: str | None,
    text: str,
    inputs: Mapping[str, object],
    stop: threading.Event,
    on_change: OnChange,
) -> Result:
    loop = runnable(parse(read_text(path)), folder_of(path))
    trial = Trial(evaluator_named(loop, node), text)
    setup = run_setup(loop, bind_inputs(loop, inputs, trial.node), folder_of(path), trial)
    return _start(path, loop, setup, stop, on_change)


def _start(
    path: Path, loop: Loop, setup: RunQueued, stop: threading.Event, on_change: OnChange
) -> Result:
    # One transaction, or a server could take the run, and use its own keys in place of ours.
    with writing():
        run = create_run(save_version(loop_of_file(path), loop), setup)
        lease = claim(run.id)
    return carry_to_the_end(run.id, stop, on_change, lease)


def carry_to_the_end(
    run_id: str, stop: threading.Event, on_change: OnChange, lease: Lease | None = None
) -> Result:
    """Waits out a dead holder's lease, and follows a live holder to the end."""
    while True:
        if lease := lease or claim(run_id):
            advance(lease, stop, on_change)
            lease = None
        ended = find_run(run_id).ended
        on_change(run_id)
        if ended or stop.wait(LOOK_SECONDS):
            return read_result(run_id)
