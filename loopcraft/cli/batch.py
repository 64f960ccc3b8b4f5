import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from loopcraft.base.environment import local_person
from loopcraft.cli.options import budget_options, encoding_option, parse_budgets
from loopcraft.cli.output.terminal import json_option, say
from loopcraft.errors import UsageError

_FILE = click.Path(path_type=Path)


def _check_out(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".csv", ".xlsx", ".jsonl"):
        raise click.BadParameter(f"“{path}” must end in .csv, .xlsx or .jsonl.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    return path


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    out = click.option(
        "--out",
        type=click.Path(path_type=Path, dir_okay=False, writable=True),
        callback=_check_out,
        metavar="PATH",
        help="Write the table and its results to a .csv, .xlsx or .jsonl file.",
    )
    return out(json_option(command))


@click.command("batch")
@click.argument("file", type=_FILE)
@click.argument("table", type=_FILE)
@output_options
@budget_options
@click.option(
    "--column",
    "pairs",
    multiple=True,
    metavar="INPUT=HEADER",
    help="The header or number of an input's column, if it is not named after the input.",
)
@click.option(
    "--text-column", metavar="HEADER", default="", help="Only judge the text in this column."
)
@click.option(
    "--node", metavar="ID", help="The evaluator for --text-column. By default, the first."
)
@click.option(
    "--try",
    "try_rows",
    type=click.IntRange(1),
    metavar="N",
    help="Run only N rows, and print a measured estimate for the rest.",
)
@click.option("--estimate", is_flag=True, help="Check the rows, print the worst case, and stop.")
@click.option(
    "--at-once", type=int, metavar="N", help="How many rows run at once. The default is 4."
)
@encoding_option("TABLE")
def command(
    file: Path,
    table: Path,
    out: Path | None,
    as_json: bool,
    budget: str | None,
    max_tokens: str | None,
    pairs: tuple[str, ...],
    text_column: str,
    node: str | None,
    try_rows: int | None,
    estimate: bool,
    at_once: int | None,
    encoding: str,
) -> None:
    """Run a loop once for each row of a table, and write the table with its results.

    TABLE can also be a folder, with a row for each file. The columns are `file` and `content`.

    The exit status is 0 if every row passed or finished, and otherwise 1.
    """
    from loopcraft.sdk.blocking import in_workspace
    from loopcraft.workspace import open_workspace

    if not (out or estimate or try_rows):
        raise UsageError("Name the file to write with --out, as in `--out finished.xlsx`.")
    if out and out.exists() and table.exists() and out.samefile(table):
        raise UsageError(f"--out would overwrite {table} itself. Choose another name.")
    open_workspace()
    from loopcraft.batches.columns import BatchColumns, parse_column_choices
    from loopcraft.batches.control import start_batch, store_batch
    from loopcraft.batches.folders import default_headers, read_folder
    from loopcraft.batches.planning import plan_batch
    from loopcraft.cli.output import batch as output
    from loopcraft.runs.launch.lookup import find_loop
    from loopcraft.runs.launch.preflight import check_runnable
    from loopcraft.runs.launch.versions import save_version
    from loopcraft.tables import read_table_file

    located = find_loop(file)
    loop = check_runnable(located.source, located.folder, judging=bool(text_column))
    headers = parse_column_choices(pairs)
    if table.is_dir() and not (headers or text_column):
        headers = default_headers(loop)
    columns = BatchColumns(
        loop, only_judges=bool(text_column), node=node, headers=headers, text_header=text_column
    )
    if table.is_dir():
        rows = read_folder(table, loop, headers)
    else:
        rows = read_table_file(table, columns.wanted, encoding)
    if rows.note:
        say(f"{table}: {rows.note}", "yellow")
    reader = columns.reader(rows, columns.match(rows))
    plan = plan_batch(rows, reader, parse_budgets(budget, max_tokens), at_once, located.folder)
    output.print_plan(plan, as_json=estimate and as_json)
    if estimate:
        return
    version = save_version(located.owner(), loop)
    stored = store_batch(version, plan, table.name, local_person(), try_rows)
    # The rows are in the database now, and need no memory while they run.
    del rows, plan

    def work(stop: threading.Event) -> int:
        return output.follow(start_batch(stored), stop, out)

    output.print_and_exit(in_workspace(work), as_json)
