"""Print the progress and status of a batch, a calibration, an experiment or an optimization."""

from collections.abc import Callable

from loopcraft.cli.output.terminal import say
from loopcraft.runs.batches.control import cancel_batch
from loopcraft.runs.batches.progress import Progress

# Progress is printed in steps of 5%.
PROGRESS_STEPS = 20


def progress_printer(read_progress: Callable[[], Progress]) -> Callable[[], None]:
    """Return a function that prints a line whenever another 5% of the rows are done."""
    shown = 0

    def print_progress() -> None:
        nonlocal shown
        progress = read_progress()
        if progress.rows_done >= progress.rows:
            return
        if (step := PROGRESS_STEPS * progress.rows_done // progress.rows) > shown:
            shown = step
            say(f"  {progress.sentence}")

    return print_progress


def resume_hint(group: str, number: int, status: str) -> str:
    """Return a sentence that names the command that resumes a batch with this status."""
    command = f"`loopcraft {group} resume {number}`"
    if status == "out_of_budget":
        return f"It has stopped. {command} with a higher --budget or --max-tokens resumes it."
    if status in ("cancelled", "interrupted"):
        return f"It has stopped. {command} resumes it."
    return f"{command} retries what got no result."


def cancel_and_report(name: str, batch_id: int, status: str) -> None:
    if status == "running":
        cancel_batch(batch_id)
        say(f"{name} is cancelled.")
    else:
        say(f"{name} has already ended: {status}.")
