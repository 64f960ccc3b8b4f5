from typing import TYPE_CHECKING

from loopcraft.cli.align import write_option
from loopcraft.cli.list_group import list_group, print_list
from loopcraft.cli.options import budget_options, number_argument, parse_budgets
from loopcraft.cli.output.terminal import json_option, one_line
from loopcraft.errors import UsageError

if TYPE_CHECKING:
    from loopcraft.calibration.models import Job


@list_group("calibrations")
def command(as_json: bool) -> None:
    """List calibrations and alignments, or show, cancel or resume one."""
    from loopcraft.calibration.jobs import all_jobs
    from loopcraft.runs.batches.control import interrupted_batches

    interrupted = interrupted_batches()
    rows = [
        {
            "job": job.pk,
            "status": interrupted.get(job.pk, job.status),
            "kind": job.kind,
            "loop": job.version.loop.name,
            "node": job.node,
        }
        for job in all_jobs().defer("setup", "rival_setup")
    ]
    lines = [one_line("{job}: {status}, {kind} of {node} in {loop}".format_map(j)) for j in rows]
    hint = "No calibrations yet. Start one with `loopcraft calibrate FILE EXAMPLES`."
    print_list(rows, lines, as_json, if_none=hint)


@command.command()
@number_argument
@write_option
@json_option
def show(number: int, write: bool, as_json: bool) -> None:
    """Print the report of a calibration or an alignment."""
    _print_and_exit(_find(number, write=write), write=write, as_json=as_json)


def _find(number: int, *, write: bool) -> "Job":
    from loopcraft.calibration.jobs import find_job

    job = find_job(number)
    if write and job.kind != job.ALIGNMENT:
        raise UsageError(
            f"{number} is not an alignment, so it has no change to write. Leave out --write."
        )
    return job


def _print_and_exit(job: "Job", *, write: bool, as_json: bool) -> None:
    from loopcraft.cli.output import alignment, calibration

    if job.kind == job.ALIGNMENT:
        alignment.print_and_exit(job.pk, as_json=as_json, write=write)
    else:
        calibration.print_and_exit(job.pk, as_json=as_json)


@command.command()
@number_argument
@budget_options
@write_option
@json_option
def resume(
    number: int, budget: str | None, max_tokens: str | None, write: bool, as_json: bool
) -> None:
    """Judge the texts that have no verdict yet. The verdicts so far are kept."""
    from loopcraft.cli.output import calibration
    from loopcraft.runs.batches.control import resume_batch
    from loopcraft.sdk.blocking import in_workspace

    job = _find(number, write=write)
    resume_batch(job.pk, parse_budgets(budget, max_tokens))
    in_workspace(lambda stop: calibration.follow(job, stop))
    _print_and_exit(job, write=write, as_json=as_json)


@command.command()
@number_argument
def cancel(number: int) -> None:
    """Cancel a calibration. No further call starts."""
    from loopcraft.calibration.jobs import find_job
    from loopcraft.cli.output.scheduled import cancel_and_report

    cancel_and_report(f"Calibration {number}", number, find_job(number).status)
