import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from loopcraft.cli.output.terminal import escape_control_codes, print_text, say

if TYPE_CHECKING:
    from loopcraft.runs.models import Loop


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--update/--separate",
    default=None,
    help="If another loop has the file's id: update that loop, or leave it the id and store a "
    "separate one. By default it asks, or updates if there is no terminal to ask in.",
)
def command(file: Path, update: bool | None) -> None:
    """Import a loop file or an EulerAgent pattern, to open in the browser or run by its id."""
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.database.transactions import writing
    from loopcraft.runs.launch.lookup import find_loop
    from loopcraft.runs.launch.loop_ids import give_id_to, loops_with_id
    from loopcraft.runs.launch.preflight import check_runnable, workspace_warnings
    from loopcraft.runs.launch.versions import import_version, link_to_file, stored_path

    loop_file = find_loop(file)
    loop = check_runnable(loop_file.source, loop_file.folder)
    for warning in workspace_warnings(loop_file.source):
        say(f"Warning: {warning}", "yellow")
    holders = loops_with_id(loop.id if isinstance(loop_file.home, Path) else None)
    existing = None if holders.filter(file=stored_path(file)).exists() else holders.first()
    if existing and update is None:
        update = _ask_to_update(existing)
    replaced = existing if update else None
    outcome = f"Updated “{replaced.name}” from the file" if replaced else f"Imported “{loop.name}”"
    with writing():
        owner = link_to_file(replaced, file) if replaced else loop_file.owner()
        if update and loop.id:
            give_id_to(owner, loop.id)
        version, had_edits = import_version(owner, loop)
    if had_edits:
        say("The file replaces the loop's canvas. Its edits are kept under Versions.", "yellow")
    if owner.handle:
        hint = f"Run it: loopcraft run {shlex.quote(owner.handle)}"
    elif existing:
        hint = f"Its id still runs “{existing.name}”, so give it another one."
    else:
        hint = "Give it an `id` to run it by that id."
    print_text(f"{outcome}, version {version.number}. {hint}")


def _ask_to_update(existing: "Loop") -> bool:
    if not sys.stdin.isatty():
        return True
    question = f"“{existing.name}” already has the id “{existing.handle}”. Update it?"
    return click.confirm(escape_control_codes(question), default=True, err=True)
