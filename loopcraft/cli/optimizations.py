from dataclasses import replace
from typing import Any

from loopcraft.cli.list_group import list_group, print_list
from loopcraft.cli.optimize import report_options
from loopcraft.cli.options import budget_options, number_argument, parse_budgets
from loopcraft.cli.output.terminal import one_line


@list_group("optimizations")
def command(as_json: bool) -> None:
    """List the optimizer's searches, or show, cancel or resume one."""
    from loopcraft.experiments.optimizer.inline import optimizations
    from loopcraft.runs.batches.control import interrupted_batches

    interrupted, searches = interrupted_batches(), optimizations().defer("brief", "attempts")
    rows = [
        {
            "optimization": search.pk,
            "status": interrupted.get(search.batch_id, search.status),
            "loop": search.version.loop.name,
            "dataset": search.dataset.name,
        }
        for search in searches
    ]
    lines = [
        one_line("{optimization}: {status}, {loop} on ".format_map(row) + search.dataset.title)
        for row, search in zip(rows, searches, strict=True)
    ]
    hint = "No optimizations yet. Start one with `loopcraft optimize FILE DATASET`."
    print_list(rows, lines, as_json, if_none=hint)


@command.command()
@number_argument
@report_options
def show(number: int, **reporting: Any) -> None:
    """Print an optimization's report, or write its prompt."""
    from loopcraft.cli.output.optimization import AttemptPrinter, print_and_exit
    from loopcraft.experiments.optimizer.inline import build_optimization_report, find_optimization
    from loopcraft.runs.batches.control import interrupted_batches

    search = find_optimization(number)
    status = interrupted_batches().get(search.batch_id, search.status)
    report = replace(
        build_optimization_report(search), status=status, file=search.version.loop.file
    )
    AttemptPrinter()(report)
    print_and_exit(report, **reporting)


@command.command()
@number_argument
@budget_options
@report_options
def resume(number: int, budget: str | None, max_tokens: str | None, **reporting: Any) -> None:
    """Resume an optimization where it stopped. Its attempts so far are kept."""
    from loopcraft.cli.output.optimization import AttemptPrinter, print_and_exit
    from loopcraft.experiments.optimizer.grading import Grader
    from loopcraft.experiments.optimizer.inline import resume_optimization
    from loopcraft.sdk.blocking import in_workspace

    budgets = parse_budgets(budget, max_tokens)
    report = in_workspace(
        lambda stop: resume_optimization(number, budgets, Grader(), stop, AttemptPrinter())
    )
    print_and_exit(report, **reporting)


@command.command()
@number_argument
def cancel(number: int) -> None:
    """Cancel an optimization. No further call starts."""
    from loopcraft.cli.output.scheduled import cancel_and_report
    from loopcraft.experiments.optimizer.inline import find_optimization

    search = find_optimization(number)
    cancel_and_report(f"Optimization {number}", search.batch_id, search.status)
