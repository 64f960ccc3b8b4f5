from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from loopcraft.cli.inputs import input_options, parse_inputs
from loopcraft.cli.options import budget_options, parse_budgets
from loopcraft.cli.output.terminal import (
    json_option,
    say,
)


def report_options(command: Callable[..., Any]) -> Callable[..., Any]:
    write = click.option(
        "--write", is_flag=True, help="Write the better prompt into the loop's file."
    )
    output = click.option(
        "--output",
        type=click.Path(path_type=Path, dir_okay=False),
        help="Write a copy of the loop's file with the better prompt to this path.",
    )
    return write(output(json_option(command)))


@click.command("optimize")
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("dataset", type=click.Path(path_type=Path), required=False)
@click.option(
    "--criteria",
    metavar="TEXT",
    default="",
    help="Score by these criteria instead of the loop's evaluator.",
)
@click.option(
    "--max-iterations", default=5, show_default=True, help="The maximum number of prompts to try."
)
@click.option("--score-threshold", type=float, help="The score out of 10 at which to stop.")
@click.option(
    "--node", metavar="ID", help="The generator. The default is the first that is judged."
)
@budget_options
@input_options
@report_options
def command(
    file: Path,
    dataset: Path | None,
    criteria: str,
    max_iterations: int,
    score_threshold: float | None,
    node: str | None,
    budget: str | None,
    max_tokens: str | None,
    pairs: tuple[str, ...],
    task: str | None,
    **reporting: Any,
) -> None:
    """Search for a better prompt, and keep it only if it does better on held-out rows."""
    from loopcraft.sdk.blocking import in_workspace
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.cli.output.optimization import AttemptPrinter, print_and_exit
    from loopcraft.engine.descriptions import format_spend
    from loopcraft.engine.state import Spend
    from loopcraft.experiments.optimizer.goal import OptimizerOptions
    from loopcraft.experiments.optimizer.grading import Grader
    from loopcraft.experiments.optimizer.inline import optimize_file

    inputs, budgets = parse_inputs(pairs, task), parse_budgets(budget, max_tokens)
    options = OptimizerOptions(
        max_iterations, score_threshold, criteria.strip(), generator=node, budgets=budgets
    )

    def print_estimate(worst: Spend, notices: list[str]) -> None:
        for notice in notices:
            say(notice, "yellow")
        say(f"At worst about {format_spend(worst)}, without retries.")

    report = in_workspace(
        lambda stop: optimize_file(
            file, dataset, inputs, options, Grader(), stop, print_estimate, AttemptPrinter()
        )
    )
    print_and_exit(report, **reporting)
