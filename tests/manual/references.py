"""Generate the reference pages of the manual from the code. `make docs` runs this module."""

import inspect
import re
from collections import Counter
from pathlib import Path

import click

from judges.checks.documentation import as_table
from tests.promises.surface import every_command

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
# An option that this many commands take with the same meaning is described once.
MIN_COMMANDS_TO_SHARE = 4
_GENERATED = re.compile(r"(?<=<!-- make docs -->\n).*(?=<!-- end -->)", re.DOTALL)


def commands():
    named = [*every_command()][1:]
    uses = Counter(option for _, command in named for option in _options(command))
    shared = sorted(option for option, count in uses.items() if count >= MIN_COMMANDS_TO_SHARE)
    sections = [_section(path, command, shared) for path, command in named]
    return "\n\n".join(["## Shared options", _table(shared), *sections])


def _options(command):
    """Return the flags and the meaning of each of a command's options."""
    context = click.Context(command)
    return [p.get_help_record(context) for p in command.params if isinstance(p, click.Option)]


def _section(path, command, shared):
    context = click.Context(command)
    usage = [
        p.get_usage_pieces(context)[0] for p in command.params if isinstance(p, click.Argument)
    ]
    heading = f"{'#' * (path.count(' ') + 1)} `{' '.join([*path.split()[1:], *usage])}`"
    parts = [heading, inspect.cleandoc(command.help)]
    options = _options(command)
    if own := [option for option in options if option not in shared]:
        parts.append(_table(own))
    if names := [f"`{option[0].split()[0]}`" for option in options if option in shared]:
        parts.append(f"Takes {', '.join(names)}.")
    return "\n\n".join(parts)


def _table(options):
    rows = [f"| `{_cell(flags)}` | {_cell(meaning)} |" for flags, meaning in options]
    return "\n".join(["| option | meaning |", "|---|---|", *rows])


def _cell(text):
    return " ".join(text.split()).replace("|", r"\|")


PAGES = {"checks.md": as_table, "commands.md": commands}


def up_to_date(name):
    text, count = _GENERATED.subn(
        lambda _: f"\n{PAGES[name]()}\n\n", (REFERENCE / name).read_text("utf-8")
    )
    assert count == 1, f"{name} has lost its markers"
    return text


if __name__ == "__main__":
    for name in PAGES:
        (REFERENCE / name).write_text(up_to_date(name), encoding="utf-8")
