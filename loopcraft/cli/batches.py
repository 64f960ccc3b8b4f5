from pathlib import Path
from typing import TYPE_CHECKING

import click

from loopcraft.base.environment import local_person
from loopcraft.base.formatting import counted
from loopcraft.cli.batch import output_options
from loopcraft.cli.inputs import input_options, parse_inputs, read_edit
from loopcraft.cli.list_group import list_group, print_list
from loopcraft.cli.options import budget_options, number_argument, parse_budgets
from loopcraft.cli.output.terminal import one_line, say
from loopcraft.errors import UsageError

if TYPE_CHECKING:
    from loopcraft.batches.models import TableBatch

_FILE = click.Path(path_type=Path)
_row_argument = click.argument("row", type=click.IntRange(1))


def _find_current(number: int) -> "TableBatch":
    """Return a batch with the Inbox's decisions recorded, which no worker may have done."""
    from loopcraft.batches.control import find_batch
    from loopcraft.cli.output.batch import record_decisions

    return record_decisions(find_batch(number))


def _run_and_report(number: int, out: Path | None, as_json: bool) -> None:
    from loopcraft.batches.control import find_batch
    from loopcraft.cli.output.batch import follow, print_and_exit
    from loopcraft.sdk.blocking import in_workspace

    print_and_exit(in_workspace(lambda stop: follow(find_batch(number), stop, out)), as_json)


@list_group("batches")
def command(as_json: bool) -> None:
    """List batches, or export, resume or review one."""
    from loopcraft.batches.control import batches
    from loopcraft.cli.output.batch import describe, record_decisions

    items = [describe(record_decisions(batch)) for batch in batches()]
    lines = [one_line("{batch}: {status}, {name}, {rows:,} rows".format_map(i)) for i in items]
    hint = "No batches yet. Start one with `loopcraft batch FILE TABLE --out PATH`."
    print_list(items, lines, as_json, if_none=hint)


@command.command()
@number_argument
@output_options
def show(number: int, out: Path | None, as_json: bool) -> None:
    """Print a batch's status, and write its table as it is now."""
    from loopcraft.cli.output.batch import print_and_exit, write_table

    batch = _find_current(number)
    if out:
        write_table(batch, out)
    print_and_exit(number, as_json)


@command.command()
@number_argument
@budget_options
@output_options
def resume(
    number: int, budget: str | None, max_tokens: str | None, out: Path | None, as_json: bool
) -> None:
    """Run the rows that are left, and retry those that ended in an error."""
    from loopcraft.batches.control import find_batch
    from loopcraft.runs.batches.control import resume_batch

    resume_batch(find_batch(number).batch_id, parse_budgets(budget, max_tokens))
    _run_and_report(number, out, as_json)


@command.command()
@number_argument
@click.option("--loop", "file", type=_FILE, help="The loop's file or id, to run it as it is now.")
@click.option("--row", type=click.IntRange(1), metavar="ROW", help="Rerun only this row.")
@click.option("--note", default="", help="What the writer should change in that row's text.")
@output_options
def rerun(
    number: int, file: Path | None, row: int | None, note: str, out: Path | None, as_json: bool
) -> None:
    """Run the failed rows again, or one row with a note."""
    from loopcraft.batches.reruns import rerun_failed
    from loopcraft.batches.review import Review, find_row
    from loopcraft.runs.launch.lookup import find_loop
    from loopcraft.runs.launch.preflight import check_runnable
    from loopcraft.runs.launch.versions import save_version

    if (note and not row) or (row and file):
        raise UsageError("--note goes with --row, and --loop goes without it.")
    batch, version, folder = _find_current(number), None, None
    if file:
        located = find_loop(file)
        loop = check_runnable(located.source, located.folder, judging=batch.only_judges)
        version, folder = save_version(located.owner(), loop), located.folder
    if row:
        Review(find_row(batch, row)).rerun(note, local_person())
    else:
        count = rerun_failed(batch, batch.rows.all(), local_person(), version, folder)
        say(f"Running {counted(count, 'row')} again.")
    _run_and_report(number, out, as_json)


@command.command()
@number_argument
@_row_argument
@click.argument("text", type=_FILE)
@output_options
def edit(number: int, row: int, text: Path, out: Path | None, as_json: bool) -> None:
    """Replace a row's output with the text in a file, and have that judged."""
    from loopcraft.batches.review import Review, find_row

    Review(find_row(_find_current(number), row)).edit(read_edit(text), local_person())
    _run_and_report(number, out, as_json)


@command.command()
@number_argument
@_row_argument
@input_options
@output_options
def correct(
    number: int, row: int, pairs: tuple[str, ...], task: str | None, out: Path | None, as_json: bool
) -> None:
    """Change a row's inputs, and run it afresh."""
    from loopcraft.batches.review import Review, find_row
    from loopcraft.runs.launch.file_inputs import read_files

    review = Review(find_row(_find_current(number), row))
    inputs, notices = read_files(review.next_setup.version.spec, parse_inputs(pairs, task))
    for notice in notices:
        say(notice)
    review.correct(inputs, local_person())
    _run_and_report(number, out, as_json)


@command.command()
@number_argument
@_row_argument
@click.option("--undo", is_flag=True, help="Withdraw the acceptance.")
def accept(number: int, row: int, undo: bool) -> None:
    """Accept a row's output as it is."""
    from loopcraft.batches.review import Review, find_row

    review = Review(find_row(_find_current(number), row))
    if undo:
        review.withdraw_acceptance()
    else:
        review.accept(local_person())
    say(f"Row {row} is now {review.row.status}.")


@command.command()
@number_argument
@_row_argument
def revert(number: int, row: int) -> None:
    """Give a row the result that it had before its latest note or edit."""
    from loopcraft.batches.review import Review, find_row

    review = Review(find_row(_find_current(number), row))
    review.revert()
    say(f"Row {row} is now {review.row.status}.")


@command.command("label")
@number_argument
@_row_argument
@click.argument("label", type=click.Choice(["good", "borderline", "bad"], case_sensitive=False))
def label_row(number: int, row: int, label: str) -> None:
    """Save a row's output as a calibration example with this label."""
    from loopcraft.batches.review import Review, find_row
    from loopcraft.runs.launch.publishing import latest_version

    batch = _find_current(number)
    latest = latest_version(batch.version.loop_id) or batch.version
    node = Review(find_row(batch, row)).save_as_example(label, latest.spec)
    say(f"Row {row} is a {label} example for “{node}”, on the loop's Calibration tab.")


@command.command()
@number_argument
def cancel(number: int) -> None:
    """Cancel a batch. No further call starts."""
    from loopcraft.batches.control import find_batch
    from loopcraft.cli.output.scheduled import cancel_and_report

    batch = find_batch(number)
    cancel_and_report(f"Batch {number}", batch.batch_id, batch.status)


@command.command()
@number_argument
def delete(number: int) -> None:
    """Delete a batch's table and reviews. Its runs are kept."""
    from loopcraft.batches.control import delete_batch

    delete_batch(_find_current(number))
    say(f"Batch {number} is deleted.")
