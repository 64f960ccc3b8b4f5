"""Read a loop file and a table of labelled examples, for `calibrate` and `align`."""

from pathlib import Path

from judges.examples import Example
from loopcraft.calibration.columns import ExampleColumns
from loopcraft.cli.output.terminal import say
from loopcraft.runs.launch.lookup import LocatedLoop, find_loop
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.spec.inputs import evaluator_named
from loopcraft.spec.loop import Loop
from loopcraft.tables import read_table_file


def read_labelled_files(
    file: Path, examples: Path, node: str | None, encoding: str
) -> tuple[LocatedLoop, Loop, str, list[Example]]:
    """Return the loop's file, the loop, the evaluator's name and the examples."""
    loop_file = find_loop(file)
    loop = check_runnable(loop_file.source, loop_file.folder, judging=True)
    node = evaluator_named(loop, node)
    columns = ExampleColumns(loop, node)
    table = read_table_file(examples, columns.wanted, encoding)
    column_map = columns.match(table)
    rows = columns.read(table, column_map, need_labels=True)
    if table.note:
        say(f"{examples}: {table.note}", "yellow")
    for name in columns.needed:
        if column_map[f"input:{name}"] is None:
            say(f"{examples} has no column “{name}”, so that input's default is used.", "yellow")
    return loop_file, loop, node, rows
