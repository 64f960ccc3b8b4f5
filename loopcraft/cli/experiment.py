import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from loopcraft.cli.options import budget_options, encoding_option, parse_budgets
from loopcraft.cli.output.terminal import json_option, say
from loopcraft.errors import UsageError

_FILE = click.Path(path_type=Path)
_OUTPUT_FILE = click.Path(path_type=Path, dir_okay=False, writable=True)


def _check_export(context: click.Context, option: click.Parameter, value: Any) -> Any:
    for path in value if option.multiple else filter(None, [value]):
        if option.multiple and path.suffix.lower() not in (".csv", ".json", ".html", ".md"):
            raise click.BadParameter(f"“{path}” must end in .csv, .json, .html or .md.")
        if not path.parent.is_dir():
            raise click.BadParameter(f"There is no folder {path.parent}.")
    return value


def _check_share(
    context: click.Context, option: click.Parameter, value: float | None
) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise click.BadParameter("It must be a share from 0 to 1, such as 0.8.")
    return value


def _check_points(
    context: click.Context, option: click.Parameter, value: float | None
) -> float | None:
    if value is not None and not 0 <= value <= 100:
        raise click.BadParameter("It must be percentage points from 0 to 100, such as 5.")
    return value


def report_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of `print_and_exit`. The baseline is read first, before any call is paid."""

    @wraps(command)
    def with_baseline(baseline: Path | None, max_drop: float | None, **others: Any) -> Any:
        from loopcraft.experiments.baseline import DEFAULT_MAX_DROP, read_baseline

        if baseline is None and max_drop is not None:
            raise UsageError("--max-drop needs a --baseline to compare with.")
        points = DEFAULT_MAX_DROP if max_drop is None else max_drop
        return command(baseline=baseline and read_baseline(baseline, points), **others)

    decorated: Callable[..., Any] = with_baseline
    for option in (
        json_option,
        click.option(
            "--max-drop",
            type=float,
            callback=_check_points,
            metavar="POINTS",
            help="How far the pass rate may fall below the baseline's. The default is 5.",
        ),
        click.option(
            "--baseline",
            type=_FILE,
            metavar="REPORT.json",
            help="Exit with 1 if the pass rate falls by more than --max-drop from this report's.",
        ),
        click.option(
            "--junit", type=_OUTPUT_FILE, callback=_check_export, help="Write a JUnit report."
        ),
        click.option(
            "--export",
            "exports",
            type=_OUTPUT_FILE,
            multiple=True,
            callback=_check_export,
            help="Write the report to a .csv, .json, .html or .md file.",
        ),
        click.option(
            "--min-pass-rate",
            type=float,
            callback=_check_share,
            metavar="SHARE",
            help="Exit with 1 if the loop's pass rate is below this, from 0 to 1.",
        ),
    ):
        decorated = option(decorated)
    return decorated


@click.command("experiment")
@click.argument("file", type=_FILE)
@click.argument("dataset", type=_FILE)
@budget_options
@click.option(
    "--at-once",
    type=int,
    metavar="N",
    help="The maximum number of concurrent calls. The default is 4.",
)
@click.option("--best-of-n/--no-best-of-n", default=True, help="Also try drafts without feedback.")
@click.option(
    "--against",
    type=_FILE,
    metavar="FILE",
    multiple=True,
    help="Another version of the loop to compare with, on the same rows. Repeatable.",
)
@click.option(
    "--against-model",
    metavar="MODEL",
    multiple=True,
    help="Another generator model to compare with. Repeatable, up to six models and versions.",
)
@click.option(
    "--first", type=click.IntRange(1, 10**9), metavar="N", help="Run only the first N rows."
)
@click.option(
    "--held-out-model",
    metavar="MODEL",
    default="",
    help="A second judge model, to score each final text.",
)
@click.option(
    "--held-out-ask",
    "questions",
    metavar="QUESTION",
    multiple=True,
    help="A held-out question to ask about each final text.",
)
@click.option(
    "--node", metavar="ID", help="The evaluator for extra_criteria. The default is the first."
)
@encoding_option("DATASET")
@click.option("--skip-bad-rows", is_flag=True, help="Skip invalid rows instead of stopping.")
@click.option("--estimate", is_flag=True, help="Check the rows, print the worst case, and stop.")
@report_options
def command(
    file: Path,
    dataset: Path,
    budget: str | None,
    max_tokens: str | None,
    at_once: int | None,
    best_of_n: bool,
    against: tuple[Path, ...],
    against_model: tuple[str, ...],
    first: int | None,
    held_out_model: str,
    questions: tuple[str, ...],
    node: str | None,
    encoding: str,
    skip_bad_rows: bool,
    estimate: bool,
    **reporting: Any,
) -> None:
    """Run a loop on every row of a dataset, and compare it with a single pass and best-of-N.

    DATASET is a table with a column for each input. It may also have extra_criteria and expected.
    """
    from loopcraft.sdk.blocking import in_workspace
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.cli.output import experiment
    from loopcraft.experiments.control import create_experiment
    from loopcraft.experiments.datasets import rows_in_file, save_dataset
    from loopcraft.experiments.empty_rubric import check_for_experiment
    from loopcraft.experiments.planning import ExperimentOptions, Rival, plan_experiment
    from loopcraft.runs.launch.lookup import find_loop
    from loopcraft.runs.launch.versions import save_version
    from loopcraft.spec.inputs import evaluator_named

    if not all(question.strip() for question in questions):
        raise UsageError("--held-out-ask needs a question.")
    loop_file = find_loop(file)
    loop = check_for_experiment(loop_file.source, loop_file.folder)
    rivals, all_inputs = [], loop.inputs
    names = [path.name for path in (file, *against)]
    for path in dict.fromkeys(against):
        found = find_loop(path)
        rival = check_for_experiment(found.source, found.folder)
        title = path.name if names.count(path.name) == 1 else str(path)
        rivals.append(Rival(title, rival, found.folder))
        all_inputs = rival.inputs | all_inputs
    rows, notes = rows_in_file(
        dataset,
        loop.model_copy(update={"inputs": all_inputs}),
        evaluator_named(loop, node),
        encoding,
        skip_bad=skip_bad_rows,
    )
    for note in notes:
        say(note, "yellow")
    choices = ExperimentOptions(
        node=node,
        best_of_n=best_of_n,
        first=first,
        rivals=rivals,
        rival_models=[model.strip() for model in against_model if model.strip()],
        held_out_model=held_out_model,
        held_out_questions=questions,
        budgets=parse_budgets(budget, max_tokens),
        at_once=at_once,
        folder=loop_file.folder,
    )
    plan = plan_experiment(loop, rows, choices)
    experiment.print_cost(plan, as_json=estimate and reporting["as_json"])
    if estimate:
        return

    def work(stop: threading.Event) -> int:
        owner = loop_file.owner()
        saved_dataset = save_dataset(owner, dataset.name, rows)
        rows.clear()
        return experiment.follow(
            create_experiment(save_version(owner, loop), saved_dataset, plan), stop
        )

    experiment.print_and_exit(in_workspace(work), **reporting)
