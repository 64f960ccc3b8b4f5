from pathlib import Path

import click

from loopcraft.cli.terminal import WRONG_CALL, json_option, print_json, print_text, say
from loopcraft.textfile import read_text


@click.command("validate")
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def command(file: Path, as_json: bool) -> None:
    """Report every fault in a loop file, and what would make its judge unreliable."""
    from loopcraft.runs.preflight import runnable, warnings_here
    from loopcraft.runs.references import folder_of
    from loopcraft.spec.problems import InvalidLoopError
    from loopcraft.spec.source import parse

    source, errors = parse(read_text(file)), []
    warnings = warnings_here(source)
    notes = [f"  Warning: {warning}" for warning in warnings]
    try:
        runnable(source, folder_of(file))
    except InvalidLoopError as error:
        errors = error.to_list()
        say("\n".join([str(error), *notes]))
    if as_json:
        print_json({"errors": errors, "warnings": [warning.to_dict() for warning in warnings]})
    elif not errors:
        print_text("\n".join([f"{file} is valid.", *notes]))
    click.get_current_context().exit(WRONG_CALL if errors else 0)
