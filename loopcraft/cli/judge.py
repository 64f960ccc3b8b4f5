import os
from functools import partial
from pathlib import Path

import click

from loopcraft.base.textfile import read_text, unix_newlines
from loopcraft.cli.inputs import input_options, parse_inputs, read_stdin
from loopcraft.cli.output.terminal import json_option


@click.command("judge")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--output-file", required=True, metavar="PATH", help="The text to judge; - reads stdin."
)
@input_options
@click.option("--node", metavar="ID", help="The evaluator to use. The default is the first.")
@json_option
def command(
    file: Path,
    output_file: str,
    pairs: tuple[str, ...],
    task: str | None,
    node: str | None,
    as_json: bool,
) -> None:
    """Judge one text with a loop's evaluator, without running the loop."""
    from loopcraft.workspace import open_workspace

    inputs = parse_inputs(pairs, task)
    text = read_stdin() if output_file == "-" else read_text(Path(os.path.expanduser(output_file)))
    open_workspace()
    from loopcraft.cli.output.progress import follow_trial
    from loopcraft.runs.execution.inline import judge_text

    follow_trial(partial(judge_text, file, node, unix_newlines(text), inputs), as_json=as_json)
