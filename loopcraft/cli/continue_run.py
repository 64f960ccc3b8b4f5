"""The `continue` command."""

from functools import partial
from pathlib import Path

import click

from loopcraft.cli.artifacts import artifacts_option
from loopcraft.cli.inputs import read_edit
from loopcraft.cli.output.terminal import json_option


@click.command("continue")
@click.argument("run")
@click.option(
    "--round", "number", type=click.IntRange(1), metavar="N", help="The default is the best."
)
@click.option(
    "--edit",
    type=click.Path(path_type=Path),
    help="A file with your own text, to judge in place of the round's draft.",
)
@click.option("--note", help="What to change. By default, the note of a run that stopped short.")
@click.option("--max-rounds", metavar="N", help="The new run's round cap. An edit takes one round.")
@click.option("--budget", "budget_usd", metavar="DOLLARS", help="The new run's dollar budget.")
@click.option("--max-tokens", metavar="N", help="The new run's token budget.")
@artifacts_option
@json_option
def command(
    run: str,
    number: int | None,
    edit: Path | None,
    note: str | None,
    folder: Path | None,
    as_json: bool,
    **limits: str | None,
) -> None:
    """Continue from a round of an ended run as a new run, with your edit or note."""
    from loopcraft.workspace import open_workspace

    edited = read_edit(edit) if edit else None
    open_workspace()
    from loopcraft.cli.output.progress import follow
    from loopcraft.runs.execution.inline import continue_and_execute
    from loopcraft.runs.launch.fork import Continuation

    given = {name: value for name, value in limits.items() if value is not None}
    how = Continuation(number, edited, note, limits=given)
    follow(partial(continue_and_execute, run, how), folder, as_json=as_json)
