import click

from loopcraft.cli.output.terminal import json_option, print_json, print_text


@click.command("explain")
@click.argument("run")
@click.argument("criterion")
@click.option(
    "--round", "number", type=click.IntRange(1), metavar="N", help="The default is the last."
)
@json_option
def command(run: str, criterion: str, number: int | None, as_json: bool) -> None:
    """Print the reason for a verdict, asking the judge if it gave only a probability."""
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.sdk.explain import explain_verdict

    reason = explain_verdict(run, criterion, number)
    if as_json:
        print_json({"reason": reason})
    else:
        print_text(reason)
