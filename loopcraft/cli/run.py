import os
import sys
from functools import partial
from pathlib import Path

import click

from loopcraft.cli.terminal import json_option
from loopcraft.errors import UsageError
from loopcraft.textfile import MAX_BYTES, decode, read_text


@click.command("run")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--input",
    "pairs",
    multiple=True,
    metavar="K=V",
    help="An input. K=@PATH reads a file and K=@- stdin; write @@ for text that starts with @.",
)
@click.option("--task", metavar="TEXT", help="Short for --input task=TEXT.")
@json_option
def command(file: Path, pairs: tuple[str, ...], task: str | None, as_json: bool) -> None:
    """Run a loop file. Progress goes to stderr, the output to stdout."""
    from loopcraft.workspace import open_workspace

    inputs = _inputs(pairs, {} if task is None else {"task": task})
    open_workspace()
    from loopcraft.cli.progress import follow
    from loopcraft.runs.foreground import run_file

    follow(partial(run_file, file, inputs), as_json=as_json)


def _inputs(pairs: tuple[str, ...], inputs: dict[str, str]) -> dict[str, str]:
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"“--input {pair}” has no value. Write NAME=TEXT or NAME=@PATH.")
        if name in inputs:
            raise UsageError(f"The input “{name}” is given twice.")
        inputs[name] = _value(value)
    return inputs


def _value(written: str) -> str:
    if not written.startswith("@") or written.startswith("@@"):
        return written.removeprefix("@")
    if written == "@-":
        return decode(sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b"", "stdin")
    return read_text(Path(os.path.expanduser(written[1:])))
