from pathlib import Path

import click

from loopcraft.cli.terminal import json_option, print_json, print_text
from loopcraft.textfile import read_text


@click.command("validate")
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def command(file: Path, as_json: bool) -> None:
    """Report every fault in a loop file, without running it."""
    from loopcraft.runs.preflight import runnable
    from loopcraft.spec.source import parse

    runnable(parse(read_text(file)))
    if as_json:
        print_json({"errors": [], "warnings": []})
    else:
        print_text(f"{file} is valid.")
