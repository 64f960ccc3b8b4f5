"""Print an alignment's result as text or JSON, and write its changes into the loop's file."""

from collections.abc import Iterator
from pathlib import Path

import click

from loopcraft.base.formatting import counted
from loopcraft.base.textfile import read_text
from loopcraft.calibration.alignment.report import alignment_as_json, alignment_of
from loopcraft.calibration.alignment.result import Alignment, Comparison
from loopcraft.calibration.jobs import find_job
from loopcraft.calibration.models import Job
from loopcraft.calibration.outcomes import spend_of
from loopcraft.cli.output.scheduled import resume_hint
from loopcraft.cli.output.terminal import (
    EXIT_ERROR,
    EXIT_NOT_PASSED,
    one_line,
    print_json,
    print_text,
    say,
)
from loopcraft.engine.descriptions import format_spend
from loopcraft.engine.events import Status
from loopcraft.errors import UsageError
from loopcraft.spec.file_edits import write_values
from loopcraft.spec.parsing import parse
from loopcraft.spec.validation import validate


def print_and_exit(job_id: int, *, as_json: bool, write: bool) -> None:
    job = find_job(job_id)
    result = alignment_of(job)
    if write and result and result.improved:
        _write_changes(job, result)
    if as_json:
        print_json(alignment_as_json(job) | {"job": job.pk})
    else:
        print_text("\n".join(_format_report(job, result)))
    if result and result.improved and not write:
        say(f"`loopcraft calibrations show {job.pk} --write` writes this into the loop's file.")
    if job.ended and not result:
        say(resume_hint("calibrations", job.pk, job.status))
    failure_status = EXIT_ERROR if job.status == Status.ERROR else EXIT_NOT_PASSED
    click.get_current_context().exit(0 if result else failure_status)


def _write_changes(job: Job, result: Alignment) -> None:
    if not job.version.loop.file:
        raise UsageError(
            f"The loop has no file. Accept the change in the browser, at /jobs/{job.pk}/"
        )
    path = Path(job.version.loop.file)
    text = read_text(path)
    loop = validate(parse(text))
    if loop.evaluators.get(job.node) != job.version.spec.evaluators[job.node]:
        raise UsageError(
            f"“{job.node}” in {path} has changed since the alignment, so nothing was written."
        )
    write_values(text, {c.place(loop, job.node): c.value for c in result.changes}, path, path)
    say(f"Wrote {path}. Calibrate it again, since the judge has changed.")


def _format_report(job: Job, result: Alignment | None) -> Iterator[str]:
    yield job.reason or "It has not finished."
    for comparison in result.comparisons if result else ():
        yield ""
        yield from _format_comparison(comparison)
    if result and result.diff:
        yield f"\n{result.diff.rstrip()}"
    spend = spend_of(job)
    yield f"\n{counted(spend.calls, 'call')}, {format_spend(spend)}"


def _format_comparison(comparison: Comparison) -> Iterator[str]:
    if ability := comparison.ability:
        yield one_line(f"“{comparison.criterion}”: {ability.title}. {ability.advice}")
    else:
        yield "Escalation:"
    if ability or comparison.attempts:
        yield f"    {comparison.agreed_before:,} of {comparison.labels:,}: Without a change"
    for attempt in comparison.attempts:
        mark = "✓" if attempt.kept else " "
        yield f"  {mark} {attempt.agreed:,} of {comparison.labels:,}: {one_line(attempt.title)}"
    if comparison.note:
        yield f"    {comparison.note}"
