import threading
from pathlib import Path

import click

from loopcraft.cli.options import budget_options, encoding_option, parse_budgets
from loopcraft.cli.output.terminal import json_option, say

write_option = click.option(
    "--write", is_flag=True, help="Write an alignment's changes into the loop's file."
)


@click.command("align")
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("examples", type=click.Path(path_type=Path))
@click.option("--node", metavar="ID", help="The evaluator to improve. The default is the first.")
@click.option(
    "--escalate", metavar="MODEL", default="", help="A stronger model to try sending doubts to."
)
@budget_options
@encoding_option("EXAMPLES")
@write_option
@json_option
def command(
    file: Path,
    examples: Path,
    node: str | None,
    escalate: str,
    budget: str | None,
    max_tokens: str | None,
    encoding: str,
    write: bool,
    as_json: bool,
) -> None:
    """Improve a loop's judge from your labels, keeping only what does clearly better.

    It tries worked examples, cutoffs, reworded questions and escalation. EXAMPLES is the same table
    as for calibrate.
    """
    from loopcraft.sdk.blocking import in_workspace
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.calibration.alignment.plan import plan_alignment
    from loopcraft.calibration.jobs import create_job
    from loopcraft.calibration.plans import with_budgets
    from loopcraft.cli.labelled_files import read_labelled_files
    from loopcraft.cli.output import alignment, calibration
    from loopcraft.runs.launch.versions import save_version

    loop_file, loop, node, rows = read_labelled_files(file, examples, node, encoding)
    folder, owner = loop_file.folder, loop_file.owner()
    budgeted_loop = with_budgets(loop, parse_budgets(budget, max_tokens), folder)
    plan = plan_alignment(budgeted_loop, node, rows, escalate.strip(), folder, owner.pk)
    say(calibration.describe_cost(plan))

    def work(stop: threading.Event) -> int:
        return calibration.follow(create_job(save_version(owner, loop), plan), stop)

    alignment.print_and_exit(in_workspace(work), as_json=as_json, write=write)
