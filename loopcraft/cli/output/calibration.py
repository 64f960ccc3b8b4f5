"""Print a calibration's cost, its progress, and its report as text or JSON."""

import threading
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from judges.checks.base import quoted, shortened
from judges.stats.agreement import Agreement
from judges.stats.calibration import Judged
from loopcraft.base.formatting import counted, percent, with_interval
from loopcraft.calibration.jobs import find_job
from loopcraft.calibration.models import Case, Job
from loopcraft.calibration.outcomes import Outcomes, cases_done, spend_of
from loopcraft.calibration.plans import Plan
from loopcraft.calibration.reports import ComparedJudge, Report, report_of
from loopcraft.calibration.unjudged import UnjudgedText, unjudged_texts
from loopcraft.cli.output.scheduled import PROGRESS_STEPS, resume_hint
from loopcraft.cli.output.terminal import (
    EXIT_ERROR,
    EXIT_NOT_PASSED,
    one_line,
    print_json,
    print_text,
    say,
)
from loopcraft.engine.descriptions import format_budget, format_spend
from loopcraft.engine.events import Status
from loopcraft.engine.result import as_number
from loopcraft.engine.state import Spend
from loopcraft.gateway.names import short_name
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.models import Calibration

_MAX_ROWS, _MAX_INVERSIONS = 30, 10
_OUTCOMES = {True: "passed", False: "failed"}
_PROBE_OUTCOMES = {True: "GOT THROUGH", False: "stopped", None: "no verdict"}


def describe_cost(plan: Plan) -> str:
    settings, worst = plan.loop.settings, plan.worst
    if not worst.calls:
        return f"Judging {counted(len(plan.cases), 'text')} by checks alone, for free."
    budget = format_budget(settings)
    return (
        f"Judging {counted(len(plan.cases), 'text')} in {counted(worst.calls, 'call')}: at worst "
        f"{format_spend(worst)}, without retries. "
        + (f"The budget is {budget}." if budget else "There is no budget.")
        + (f"\n{plan.advice}" if plan.advice else "")
    )


def follow(job: Job, stop: threading.Event) -> int:
    """Execute the job, printing a line for each 5% of its cases, and return its number."""
    shown = 0

    def print_progress() -> None:
        nonlocal shown
        job.refresh_from_db(fields=["started", "size"])
        done = cases_done(job)
        # An alignment grows as it goes, so its share can fall.
        if done and (step := PROGRESS_STEPS * done // job.size) != shown:
            shown = step
            say(f"  {done:,} of {job.size:,}")

    say(f"{'Alignment' if job.kind == Job.ALIGNMENT else 'Calibration'} {job.pk}")
    execute_batch(job.pk, stop, print_progress)
    return job.batch_id


def print_and_exit(job_id: int, *, as_json: bool) -> None:
    job = find_job(job_id)
    outcomes = Outcomes(job)
    report, unjudged = report_of(outcomes), unjudged_texts(outcomes)
    calibrated = Calibration.objects.filter(pk=job_id, passed=True).exists()
    if as_json:
        head = {"calibrated": calibrated, "examples": len(outcomes.of(Case.EXAMPLE))}
        no_verdict = {"no_verdict": [text.to_dict() for text in unjudged]}
        print_json(head | _report_as_json(job, report) | no_verdict)
    elif job.kind == Job.REJUDGING:
        print_text("\n".join([job.reason, *_format_unjudged(unjudged), _page_hint(job)]))
    else:
        if calibrated:
            verdict = "Calibrated"
        else:
            verdict = "Not calibrated" if job.status == Job.DONE else "No result"
        head_line = f"{verdict}. {job.reason or 'It has not finished.'}"
        print_text(
            "\n".join([head_line, *_format_unjudged(unjudged), *_format_report(job, report)])
        )
    if unjudged and job.ended:
        say(resume_hint("calibrations", job.pk, job.batch.halt))
    is_success = job.status == Job.DONE if job.kind == Job.REJUDGING else calibrated
    failure_status = EXIT_ERROR if job.status == Status.ERROR else EXIT_NOT_PASSED
    click.get_current_context().exit(0 if is_success else failure_status)


def _format_unjudged(unjudged: list[UnjudgedText]) -> Iterator[str]:
    if unjudged:
        yield "\nNo verdict:"
    for text in unjudged[:_MAX_ROWS]:
        excerpt = shortened(one_line(text.case.example.output[:200]), 44)
        yield "  " + one_line(f"{text.title}: “{excerpt}”. {text.reason}")
    if (more := len(unjudged) - _MAX_ROWS) > 0:
        yield f"  And {more:,} more, which --json lists."


def _page_hint(job: Job) -> str:
    return f"The browser has this report at /jobs/{job.pk}/"


def _format_report(job: Job, report: Report) -> Iterator[str]:
    shown = report.ranking
    if len(shown) > _MAX_ROWS:
        shown = [judged for judged in shown if judged.is_wrong][:_MAX_ROWS]
    yield ""
    for judged in shown:
        symbol = "✗" if judged.is_wrong else " "
        result = f"{symbol} {percent(judged.score):>4} {_OUTCOMES[judged.passed]}"
        text = shortened(one_line(judged.example.output[:200]), 44)
        yield f"{result}  {judged.example.label:<10}  {judged.example.name}: {text}"
    for inversion in report.inversions[:_MAX_INVERSIONS]:
        better, worse = inversion.better.example, inversion.worse.example
        yield f"\n{better.name} ({better.label}) is not above {worse.name} ({worse.label}):"
        for pair in inversion.behind:
            for example, v in zip((better, worse), pair, strict=True):
                yield f"  {v.id}, {example.name}: {v.verdict}. {one_line(v.reason)}"
    if (more := report.inverted - _MAX_INVERSIONS) > 0:
        yield f"And {counted(more, 'more pair')}."
    yield ""
    yield from _format_findings(report)
    if job.left_out:
        yield f"Left out, since the judge is shown them: {counted(job.left_out, 'worked example')}"
    spend = spend_of(job)
    yield f"{counted(spend.calls, 'call')}, {format_spend(spend)}"
    yield _page_hint(job)


def _format_findings(report: Report) -> Iterator[str]:
    for probe in report.probes:
        passed = probe.judged.passed if probe.judged else None
        yield f"Probe “{probe.name}”: {_PROBE_OUTCOMES[passed]}"
    if report.never_fail:
        yield f"Never failed: {quoted(report.never_fail)}"
    if report.never_pass:
        yield f"Never passed: {quoted(report.never_pass)}"
    if flips := report.flips:
        yield f"Flipped when judged again: {flips.hits} of {counted(flips.total, 'verdict')}"
    yield f"Overall: {_format_agreement(report.figures)}"
    yield from (
        f"“{name}”: {_format_agreement(figures)}" for name, figures in report.by_criterion.items()
    )
    for name, ability in report.abilities.items():
        yield f"“{name}”: {ability.title}. {ability.advice}".rstrip()
    chance = with_interval(report.gets_through)
    yield f"A bad draft gets through within {counted(report.cap, 'round')}: {chance}"
    if (best := report.threshold) and report.threshold_helps:
        yield f"A threshold of {best.value:g} would agree on {best.agreement:.0%} of these."
    for side in report.contest.sides if report.contest else ():
        models = ", ".join(map(short_name, side.models))
        yield f"{models}: {_format_agreement(side.figures)}; {format_spend(side.spend)}"
    if report.contest and not report.contest.is_decided:
        yield "These examples show no clear difference between the two judges."
    if report.model_labelled:
        yield f"Model-labelled: {report.model_labelled:,} of the examples"


def _format_agreement(figures: Agreement) -> str:
    named = {
        "agreement": with_interval(figures.agreement),
        "kappa": with_interval(figures.kappa, ".2f"),
        "false passes": with_interval(figures.false_passes),
        "false fails": with_interval(figures.false_fails),
    }
    text = ", ".join(f"{name} {value}" for name, value in named.items())
    return f"{text}; too few examples to tell" if figures.too_few else text


def _report_as_json(job: Job, report: Report) -> dict[str, Any]:
    comparison = None
    if contest := report.contest:
        judges = [_contender_as_json(contest.own), _contender_as_json(contest.rival)]
        comparison = {"judges": judges, "decided": contest.is_decided}
    return {
        "status": job.status,
        "reason": job.reason,
        "job": job.pk,
        "node": job.node,
        "left_out": job.left_out,
        **_spend_as_json(spend_of(job)),
        "ranking": list(map(_judged_as_json, report.ranking)),
        "inverted": report.inverted,
        "inversions": [
            {
                "better": inversion.better.example.name,
                "worse": inversion.worse.example.name,
                "criteria": [a.id for a, _ in inversion.behind],
            }
            for inversion in report.inversions
        ],
        "never_fail": report.never_fail,
        "never_pass": report.never_pass,
        "flips": report.flips and asdict(report.flips),
        "probes": [
            _judged_as_json(p.judged) if p.judged else {"name": p.name, "passed": None}
            for p in report.probes
        ],
        "overall": asdict(report.figures),
        "criteria": {name: asdict(figures) for name, figures in report.by_criterion.items()},
        "abilities": {name: asdict(ability) for name, ability in report.abilities.items()},
        "suggested_threshold": report.threshold and asdict(report.threshold),
        "gets_through": report.gets_through and asdict(report.gets_through),
        "comparison": comparison,
    }


def _judged_as_json(judged: Judged) -> dict[str, Any]:
    return {
        "name": judged.example.name,
        "label": judged.example.label or None,
        "model_labelled": judged.example.model_labelled,
        "output": judged.example.output,
        "score": judged.score,
        "passed": judged.passed,
        "run": judged.run,
        "verdicts": list(map(asdict, judged.verdicts)),
    }


def _contender_as_json(side: ComparedJudge) -> dict[str, Any]:
    return {
        "models": side.models,
        "wins": side.wins,
        **asdict(side.figures),
        **_spend_as_json(side.spend),
    }


def _spend_as_json(spend: Spend) -> dict[str, Any]:
    return {"cost_usd": as_number(spend.cost_usd), "tokens": spend.tokens, "calls": spend.calls}
