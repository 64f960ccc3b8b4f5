import threading
from pathlib import Path

import click

from loopcraft.cli.options import budget_options, encoding_option, parse_budgets
from loopcraft.cli.output.terminal import json_option, say


@click.command("calibrate")
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("examples", type=click.Path(path_type=Path))
@click.option("--node", metavar="ID", help="The evaluator to calibrate. The default is the first.")
@click.option("--against", metavar="MODEL", default="", help="Another judge model to compare with.")
@budget_options
@encoding_option("EXAMPLES")
@json_option
def command(
    file: Path,
    examples: Path,
    node: str | None,
    against: str,
    budget: str | None,
    max_tokens: str | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Test a loop's judge against examples whose quality you know.

    EXAMPLES is a table with the columns output and label (good, borderline, bad), and one for each
    of the loop's inputs.
    """
    from loopcraft.sdk.blocking import in_workspace
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.calibration import plans
    from loopcraft.calibration.jobs import create_job
    from loopcraft.cli.labelled_files import read_labelled_files
    from loopcraft.cli.output import calibration
    from loopcraft.runs.launch.versions import save_version

    loop_file, loop, node, rows = read_labelled_files(file, examples, node, encoding)
    folder = loop_file.folder
    budgeted_loop = plans.with_budgets(loop, parse_budgets(budget, max_tokens), folder)
    plan = plans.plan_calibration(budgeted_loop, node, rows, against, folder)
    say(calibration.describe_cost(plan))

    def work(stop: threading.Event) -> int:
        return calibration.follow(create_job(save_version(loop_file.owner(), loop), plan), stop)

    calibration.print_and_exit(in_workspace(work), as_json=as_json)
