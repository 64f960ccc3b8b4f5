"""Parse a loop's inputs from command-line options, and read the texts that a person gives."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from loopcraft.base.textfile import read_text, text_from, unix_newlines
from loopcraft.errors import UsageError
from loopcraft.files.file import MAX_FILE_BYTES, File

_input_option = click.option(
    "--input",
    "pairs",
    multiple=True,
    metavar="K=V",
    help="An input. K=@PATH reads a file and K=@- stdin; write @@ for text that starts with @.",
)
_task_option = click.option("--task", metavar="TEXT", help="Short for --input task=TEXT.")


def input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return _input_option(_task_option(command))


def parse_inputs(pairs: tuple[str, ...], task: str | None) -> dict[str, object]:
    """Return each input's text, or its File."""
    inputs: dict[str, object] = {} if task is None else {"task": task}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"“--input {pair}” has no value. Write NAME=TEXT or NAME=@PATH.")
        if name in inputs:
            raise UsageError(f"The input “{name}” is given twice.")
        inputs[name] = _read_value(value)
    return inputs


def read_edit(path: Path) -> str:
    """Read a text without the line ends that an editor adds, which a length check would count."""
    return unix_newlines(read_text(path)).rstrip()


def read_stdin() -> str:
    return text_from(_stdin_bytes(), "stdin")


def _stdin_bytes() -> bytes:
    """Return the bytes on stdin. A second read raises UsageError, since it would get nothing."""
    meta = click.get_current_context().meta
    if meta.get("stdin was read"):
        raise UsageError("Only one text can come from stdin.")
    meta["stdin was read"] = True
    return sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if sys.stdin else b""


def _read_value(argument: str) -> str | File:
    """Return the value of an input, reading a file for @PATH and stdin for @-."""
    if not argument.startswith("@") or argument.startswith("@@"):
        return argument.removeprefix("@")
    if argument == "@-":
        return File("stdin", _stdin_bytes())
    return File.at(Path(os.path.expanduser(argument[1:])))
