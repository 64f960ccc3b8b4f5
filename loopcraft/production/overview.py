"""Build a loop's overview from its tallies. The work grows with the range, not with its runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal, get_args

from django.db.models import Count, Max, Min, Q, QuerySet, Sum
from django.utils import timezone
from pydantic import BaseModel, Field

from judges.diagnoses.round_cap import CapAdvice, suggested_cap
from judges.stats.agreement import Rate, rate
from loopcraft.base.money import NANO
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions
from loopcraft.errors import UsageError
from loopcraft.production.alerts import check_loop, firing_alerts
from loopcraft.production.counting import (
    REQUEST_SECONDS,
    count_ended_runs,
    of_traffic,
    period_start,
    uncounted_runs,
)
from loopcraft.production.counts import Counts, tally_key, total
from loopcraft.production.models import Feedback, Period, Sample, Tally, Traffic
from loopcraft.production.sampling import SampleReport, compare_with_people
from loopcraft.runs.launch.publishing import latest_version, served_version
from loopcraft.runs.models import Loop, LoopVersion

Range = Literal["24h", "7d", "30d", "90d", "all"]

_STEPS = {"hour": timedelta(hours=1), "day": timedelta(days=1)}
_DAYS = {"7d": 7, "30d": 30, "90d": 90}
# A criterion is the same one whatever these are, because they do not change its verdicts' meaning.
_NOT_PART_OF_A_CRITERION = {"weight", "required", "examples"}


class Figures(BaseModel):
    runs: int
    pass_rate: Rate | None
    mean_rounds: float | None = Field(description="Of the runs in which anything was judged.")
    tokens: int
    cost_usd: float | None = Field(description="The total, or null if a model has no price.")
    median_seconds: float | None
    p95_seconds: float | None


class Point(Figures):
    start: datetime


class CriterionFigures(BaseModel):
    """A criterion in one wording. It has another entry for each other wording that it had."""

    node: str
    criterion: str
    wording: str
    versions: list[int]
    is_current: bool
    judged: int
    failed: int = Field(description="The rounds in which it failed or was unsure.")
    failure_rates: list[float | None] = Field(description="One for each of the `points`.")

    @property
    def failure_rate(self) -> float:
        return self.failed / self.judged


class PublicationMark(BaseModel):
    version: int
    rollback: bool
    created: datetime


class Overview(BaseModel):
    traffic: Traffic
    range: Range
    by: Period
    version: int | None
    runs_by_traffic: dict[str, int]
    uncounted: int = Field(description="Ended runs that are not in these figures yet.")
    totals: Figures
    statuses: dict[str, int]
    passes_by_round: dict[int, int]
    capped: int = Field(description="The runs that reached the round cap, even if blocked.")
    diagnoses: dict[str, int] = Field(description="Of the runs that reached the round cap.")
    cap: CapAdvice | None
    points: list[Point]
    criteria: list[CriterionFigures]
    publications: list[PublicationMark]
    sample: SampleReport
    feedback: dict[str, int] = Field(description="Feedback given in the range, by its label.")
    alerts: list[str]


def build_overview(
    loop: Loop,
    traffic: Traffic | None = None,
    time_range: Range | None = None,
    by: Period | None = None,
    number: int | None = None,
    counting_seconds: float = REQUEST_SECONDS,
) -> Overview:
    """Return the figures of one kind of traffic. The defaults are those that show some runs."""
    is_complete = count_ended_runs(counting_seconds)
    check_loop(loop.pk)
    versions = loop.versions.all() if number is None else loop.versions.filter(number=number)
    if number is not None and not versions.exists():
        raise UsageError(f"“{loop.name}” has no version {number}.")
    tallies = Tally.objects.filter(version__in=versions)
    traffic = traffic or _default_traffic(tallies)
    time_range = time_range or _default_range(tallies.filter(traffic=traffic))
    if time_range == "24h":
        by = "hour"
    elif by is None or time_range != "7d":
        by = "day"
    starts = _period_starts(time_range, by, tallies)
    in_range = tallies.filter(period=by, start__range=(starts[0], starts[-1]))
    rows = list(in_range.filter(traffic=traffic))
    by_start = _group_by_start(rows)
    sums = total(by_start.values())
    current = versions.first() if number else _current_version(loop, traffic)
    cap = current.spec.settings.max_rounds if current and traffic != "judged" else None
    feedback = Feedback.objects.filter(
        of_traffic(traffic), version__in=versions, created__gte=starts[0]
    )
    samples = Sample.objects.filter(version__in=versions, traffic=traffic, started__gte=starts[0])
    publications = loop.publications.filter(created__gte=starts[0]).order_by("pk")
    return Overview(
        traffic=traffic,
        range=time_range,
        by=by,
        version=number,
        runs_by_traffic=dict(in_range.values_list("traffic").annotate(Sum("runs"))),
        uncounted=0 if is_complete else uncounted_runs().filter(version__loop=loop).count(),
        totals=_figures(sums),
        statuses=dict(sums.statuses.most_common()),
        passes_by_round=dict(sorted(sums.passes_by_round.items())),
        capped=sums.capped,
        diagnoses=dict(sums.diagnoses.most_common()),
        cap=suggested_cap(sums.passes_by_cap, sums.capped, cap) if cap else None,
        points=[Point(start=start, **dict(_figures(by_start[start]))) for start in starts],
        criteria=_criterion_figures(rows, starts, current),
        publications=[
            PublicationMark(version=version, rollback=is_rollback, created=created)
            for version, is_rollback, created in publications.values_list(
                "version__number", "is_rollback", "created"
            )
        ],
        sample=compare_with_people(samples),
        feedback=dict(feedback.values_list("label").annotate(Count("pk"))),
        alerts=[alert.message for alert in firing_alerts().filter(loop=loop)],
    )


def _default_traffic(tallies: QuerySet[Tally]) -> Traffic:
    kinds: tuple[Traffic, ...] = get_args(Traffic)
    return next((kind for kind in kinds if tallies.filter(traffic=kind).exists()), kinds[0])


def _default_range(tallies: QuerySet[Tally]) -> Range:
    """Return the last day if it has every run, or else the shortest longer range that has any."""
    span = tallies.filter(period="hour").aggregate(first=Min("start"), last=Max("start"))
    if span["first"] is None or span["first"] >= _range_start("24h"):
        return "24h"
    ranges: tuple[Range, ...] = ("7d", "30d", "90d")
    return next((name for name in ranges if span["last"] >= _range_start(name)), "all")


def _range_start(time_range: Range) -> datetime:
    if time_range == "24h":
        return period_start(timezone.now(), "hour") - timedelta(hours=23)
    return period_start(timezone.now(), "day") - timedelta(days=_DAYS[time_range] - 1)


def _period_starts(time_range: Range, by: Period, tallies: QuerySet[Tally]) -> list[datetime]:
    first = _range_start("7d" if time_range == "all" else time_range)
    if time_range == "all":
        earlier = Q(period="day", start__lt=first)
        first = tallies.filter(earlier).aggregate(first=Min("start"))["first"] or first
    count = (period_start(timezone.now(), by) - first) // _STEPS[by] + 1
    return [first + n * _STEPS[by] for n in range(count)]


def _current_version(loop: Loop, traffic: Traffic) -> LoopVersion | None:
    return latest_version(loop.pk) if traffic == "tests" else served_version(loop.pk)


def _group_by_start(rows: Sequence[Tally]) -> dict[datetime, Counts]:
    by_start: dict[datetime, Counts] = defaultdict(Counts)
    for row in rows:
        by_start[row.start] += row.counts
    return by_start


def _figures(counts: Counts) -> Figures:
    return Figures(
        runs=counts.runs,
        pass_rate=rate(counts.passed, counts.runs),
        mean_rounds=counts.rounds / counts.judged_runs if counts.judged_runs else None,
        tokens=counts.tokens,
        cost_usd=None if counts.unpriced_calls else float(counts.cost_nanos * NANO),
        median_seconds=counts.seconds_at(0.5),
        p95_seconds=counts.seconds_at(0.95),
    )


# A criterion's node, id and wording, and the rest of its definition.
_Criterion = tuple[str, str, str, str]


def _criteria_of(version: LoopVersion) -> Iterator[_Criterion]:
    for name, node in version.spec.evaluators.items():
        definitions = {
            criterion.id: criterion.model_dump_json(exclude=_NOT_PART_OF_A_CRITERION)
            for criterion in (node.rubric.criteria if node.rubric else ())
        }
        for criterion_id, wording in criterion_descriptions(node).items():
            yield name, criterion_id, wording, definitions.get(criterion_id, "")


def _criterion_figures(
    rows: Sequence[Tally], starts: Sequence[datetime], current: LoopVersion | None
) -> list[CriterionFigures]:
    """Count each round under the criterion as its own version had it. Most failures come first."""
    versions = LoopVersion.objects.in_bulk({row.version_id for row in rows})
    criteria = {pk: list(_criteria_of(version)) for pk, version in versions.items()}
    judged: dict[_Criterion, Counter[datetime]] = defaultdict(Counter)
    failed: dict[_Criterion, Counter[datetime]] = defaultdict(Counter)
    numbers: dict[_Criterion, set[int]] = defaultdict(set)
    for row in rows:
        for criterion in criteria[row.version_id]:
            if rounds := row.counts.judged[key := tally_key(*criterion[:2])]:
                judged[criterion][row.start] += rounds
                failed[criterion][row.start] += row.counts.failed[key]
                numbers[criterion].add(versions[row.version_id].number)
    current_criteria = set(_criteria_of(current)) if current else set()
    figures = [
        CriterionFigures(
            node=criterion[0],
            criterion=criterion[1],
            wording=criterion[2],
            versions=sorted(numbers[criterion]),
            is_current=criterion in current_criteria,
            judged=rounds.total(),
            failed=failed[criterion].total(),
            failure_rates=[failed[criterion][s] / rounds[s] if rounds[s] else None for s in starts],
        )
        for criterion, rounds in judged.items()
    ]
    return sorted(figures, key=lambda one: (-one.failed, one.node, one.criterion, one.versions))
