"""Print an experiment's cost, progress and report, and set the exit status."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from loopcraft.base.formatting import counted
from loopcraft.cli.output.scheduled import progress_printer, resume_hint
from loopcraft.cli.output.terminal import (
    EXIT_ERROR,
    EXIT_NOT_PASSED,
    print_json,
    print_text,
    say,
)
from loopcraft.engine.descriptions import format_budget, format_spend
from loopcraft.engine.events import Status
from loopcraft.errors import StorageError
from loopcraft.experiments.baseline import Baseline
from loopcraft.experiments.control import find_experiment, progress_of
from loopcraft.experiments.design import LOOP
from loopcraft.experiments.estimate import estimate_best_of_n, estimate_worst_case, spend_figures
from loopcraft.experiments.models import Experiment
from loopcraft.experiments.planning import Plan
from loopcraft.experiments.reports import sentences
from loopcraft.experiments.reports.arms_table import arms_table
from loopcraft.experiments.reports.choice import choose
from loopcraft.experiments.reports.exports import EXPORTS, as_dict
from loopcraft.experiments.reports.report import Report
from loopcraft.experiments.reports.rows import load_row_details
from loopcraft.experiments.work import failed_outcomes
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.batches.progress import Progress
from loopcraft.runs.batches.work import DONE


def print_cost(plan: Plan, *, as_json: bool) -> None:
    """Print the worst case, and anything else that the user should know before the start."""
    worst, budget, rows = estimate_worst_case(plan), format_budget(plan.limits), plan.survey.size
    for notice in plan.design.notices:
        say(notice, "yellow")
    say(
        f"{counted(rows, 'row')} in up to {counted(worst.calls, 'call')}: at worst "
        f"{format_spend(worst)}, without retries. "
        + (f"The budget is {budget}." if budget else "There is no shared budget.")
    )
    if added := estimate_best_of_n(plan):
        say(f"Of that, best-of-N adds {format_spend(added)}. --no-best-of-n leaves it out.")
    if as_json:
        print_json(
            {
                "rows": rows,
                "worst_case": spend_figures(worst),
                "best_of_n": added and spend_figures(added),
                "warnings": plan.design.notices,
            }
        )


def follow(experiment: Experiment, stop: threading.Event) -> int:
    """Execute the experiment, printing a line for each 5% of its rows, and return its number."""

    def read_progress() -> Progress:
        experiment.refresh_from_db(fields=["status", "scored"])
        return progress_of(experiment)

    say(f"Experiment {experiment.pk}")
    execute_batch(experiment.batch_id, stop, progress_printer(read_progress))
    if experiment.status != DONE or failed_outcomes(experiment).exists():
        say(resume_hint("experiments", experiment.pk, experiment.status))
    return experiment.pk


def print_and_exit(
    number: int,
    min_pass_rate: float | None,
    baseline: Baseline | None,
    exports: Sequence[Path],
    junit: Path | None,
    as_json: bool,
) -> None:
    report = Report(find_experiment(number), baseline)
    for path in exports:
        _export(report, path.suffix.lower().removeprefix("."), path)
    if junit:
        _export(report, "xml", junit)
    if as_json:
        print_json(as_dict(report))
    else:
        print_text("\n".join(_format_report(report)))
    status, share = report.experiment.status, report.arms[LOOP].pass_rate.value
    if is_too_low := min_pass_rate is not None and share < min_pass_rate:
        say(f"The loop's pass rate, {share * 100:.4g}%, is under {min_pass_rate * 100:g}%.", "red")
    if baseline:
        say(sentences.describe_baseline(report), "red" if report.is_regression else None)
    is_broken = status == Status.ERROR or (report.error_count and not report.has_verdicts)
    if is_broken:
        click.get_current_context().exit(EXIT_ERROR)
    has_failed = is_too_low or report.is_regression or status != DONE
    click.get_current_context().exit(EXIT_NOT_PASSED if has_failed else 0)


def _export(report: Report, file_format: str, path: Path) -> None:
    try:
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(EXPORTS[file_format][1](report))
    except OSError as error:
        hint = f"`loopcraft experiments show {report.experiment.pk}` can export it again"
        raise StorageError(f"Cannot write {path}: {error.strerror}. {hint}.") from None


def _format_report(report: Report) -> Iterator[str]:
    choice = choose(report)
    if choice:
        yield sentences.describe_choice(report, choice)
    yield sentences.summary(report) + "\n"
    table = arms_table(report, choice)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield "   ".join(
            cell.ljust(width) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
    yield "\nRows passed within " + ", ".join(
        f"{counted(at.cap, 'round')}: {at.pass_rate.value:.0%}" for at in report.arms[LOOP].by_cap
    )
    yield from filter(None, [sentences.describe_weakest(report), sentences.describe_broken(report)])
    for worse, shown in zip(
        report.worse, load_row_details(report.experiment, report.worse), strict=True
    ):
        where = f"Got worse: {shown.data.place}, run {worse.own[LOOP].run_id}."
        yield " ".join([where, *map(str, shown.setbacks[:3])])
    yield from (sentences.describe_preference(*entry) for entry in report.preferences)
    yield from filter(None, [report.experiment.reason, *sentences.warnings(report)])
    yield f"It used {format_spend(report.spend)}."
