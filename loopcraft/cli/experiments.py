from typing import Any

import click

from loopcraft.cli.experiment import report_options
from loopcraft.cli.list_group import list_group, print_list
from loopcraft.cli.options import budget_options, number_argument, parse_budgets
from loopcraft.cli.output.terminal import one_line, print_text, say


@list_group("experiments")
def command(as_json: bool) -> None:
    """List experiments, or show, cancel or resume one."""
    from loopcraft.experiments.control import experiments
    from loopcraft.runs.batches.control import interrupted_batches

    interrupted, listed = interrupted_batches(), experiments().defer("design_json")
    rows = [
        {
            "experiment": e.pk,
            "status": interrupted.get(e.batch_id, e.status),
            "rows": e.size,
            "loop": e.version.loop.name,
            "dataset": e.dataset.name,
        }
        for e in listed
    ]
    lines = [
        one_line("{experiment}: {status}, {loop} on ".format_map(row) + e.dataset.title)
        for row, e in zip(rows, listed, strict=True)
    ]
    hint = "No experiments yet. Start one with `loopcraft experiment FILE DATASET`."
    print_list(rows, lines, as_json, if_none=hint)


@command.command()
@number_argument
@report_options
def show(number: int, **reporting: Any) -> None:
    """Print or export an experiment's report."""
    from loopcraft.cli.output.experiment import print_and_exit

    print_and_exit(number, **reporting)


@command.command()
@number_argument
@budget_options
@report_options
def resume(number: int, budget: str | None, max_tokens: str | None, **reporting: Any) -> None:
    """Resume an experiment where it stopped, and retry the rows that ended in an error."""
    from loopcraft.cli.output import experiment
    from loopcraft.experiments.control import find_experiment
    from loopcraft.runs.batches.control import resume_batch
    from loopcraft.sdk.blocking import in_workspace

    resume_batch(find_experiment(number).batch_id, parse_budgets(budget, max_tokens))
    in_workspace(lambda stop: experiment.follow(find_experiment(number), stop))
    experiment.print_and_exit(number, **reporting)


@command.command()
@number_argument
@click.argument("first", default="loop")
@click.argument("second", default="single_pass")
def prefer(number: int, first: str, second: str) -> None:
    """Choose blind between the texts of two sides, row by row.

    A side is an arm, or experiment_NUMBER for an earlier experiment on the same dataset. The
    default is loop and single_pass.
    """
    from loopcraft.base.environment import local_person
    from loopcraft.experiments.control import find_experiment
    from loopcraft.experiments.preferences import POSITIONS, TIE, find_matchup
    from loopcraft.experiments.reports.sentences import describe_preference

    matchup = find_matchup(find_experiment(number), first, second)
    positions = dict(zip(("1", "2", "tie"), (*POSITIONS, TIE), strict=True))
    say(f"Comparing {matchup.first.title} with {matchup.second.title}, in random order.")
    while pair := matchup.next_pair():
        for name, value in pair.row.case.inputs.items():
            say(f"\n{name}: {value}")
        for label, text in enumerate(pair.texts.values(), start=1):
            say(f"\nText {label}", "cyan")
            say(text)
        answers = click.Choice([*positions, "stop"])
        if (answer := click.prompt("\nWhich is better?", type=answers, err=True)) == "stop":
            break
        matchup.record(pair.row.number, positions[answer], local_person())
    else:
        say("No undecided row has two different texts that may be shown.")
    if (counts := matchup.count()).total:
        print_text(describe_preference(matchup, counts))


@command.command()
@number_argument
def cancel(number: int) -> None:
    """Cancel an experiment. No further call starts."""
    from loopcraft.cli.output.scheduled import cancel_and_report
    from loopcraft.experiments.control import find_experiment

    experiment = find_experiment(number)
    cancel_and_report(f"Experiment {number}", experiment.batch_id, experiment.status)
