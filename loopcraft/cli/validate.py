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
    from loopcraft.spec.validation.warnings import warnings_of

    source = parse(read_text(file))
    warnings = [source.locate(warning) for warning in warnings_of(runnable(source))]
    if as_json:
        print_json({"errors": [], "warnings": [warning.to_dict() for warning in warnings]})
    else:
        print_text("\n".join([f"{file} is valid.", *(f"  Warning: {w}" for w in warnings)]))
