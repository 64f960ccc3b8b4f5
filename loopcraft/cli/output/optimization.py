"""Print an optimization's attempts and report, write its prompt, and set the exit status."""

from pathlib import Path

import click

from loopcraft.cli.output.scheduled import resume_hint
from loopcraft.cli.output.terminal import EXIT_ERROR, EXIT_NOT_PASSED, print_json, print_text, say
from loopcraft.experiments.optimizer.attempts import Attempt
from loopcraft.experiments.optimizer.report import OptimizationReport
from loopcraft.runs.batches.work import DONE, RUNNING


class AttemptPrinter:
    """Prints the optimization's number, and then each attempt that is new or has a new score."""

    def __init__(self) -> None:
        self._shown: list[Attempt] | None = None

    def __call__(self, report: OptimizationReport) -> None:
        if self._shown is None:
            say(f"Optimization {report.optimization}")
            self._shown = []
        for attempt in report.attempts:
            if attempt not in self._shown:
                score = "not run" if attempt.score is None else f"{attempt.score:.1f} of 10"
                say(f"  {attempt.number}: {score}. {attempt.note}")
                self._shown.append(attempt)


def print_and_exit(
    report: OptimizationReport, write: bool, output: Path | None, as_json: bool
) -> None:
    if as_json:
        print_json(report.to_dict())
    else:
        print_text(f"{report.summary} {report.reason}\n{report.diff}".strip())
    if report.improved and (write or output):
        report.write(output)
        say(f"The new prompt is in {output or report.file}.")
    elif report.improved:
        command = f"loopcraft optimizations show {report.optimization} --write"
        say(f"No file has changed. `{command}` writes the new prompt.")
    if report.status not in (DONE, RUNNING):
        say(resume_hint("optimizations", report.optimization, report.status))
    click.get_current_context().exit(
        {"done": 0, "error": EXIT_ERROR}.get(report.status, EXIT_NOT_PASSED)
    )
