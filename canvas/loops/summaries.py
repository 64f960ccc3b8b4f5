"""Gather what the list of loops shows about each loop on one of its pages."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple, get_args

from django.db.models import Max, OuterRef, Subquery
from django.utils import timezone

from canvas.loops.descriptions import Purpose, edited_boards, latest_versions, purposes
from canvas.studio.live_version import is_same_loop
from canvas.studio.state import canvas_calibration_statuses
from canvas.studio.to_document import to_document
from loopcraft.base.money import NANO
from loopcraft.batches.control import batches
from loopcraft.engine.calibration_status import TITLES, Standing
from loopcraft.production.alerts import firing_alerts
from loopcraft.production.counting import count_ended_runs, period_start
from loopcraft.production.counts import Counts
from loopcraft.production.models import Alert, Tally, Traffic
from loopcraft.runs.models import Calibration, Loop, LoopVersion, Publication, Run
from loopcraft.runs.queries.history import newest_runs
from loopcraft.spec import loop as spec
from loopcraft.spec.validation.schema import read_schema

RECENT_DAYS = 7

_TRAFFIC_NOUNS = {"production": "production run", "judged": "judged text", "tests": "test run"}


class CalibrationBadge(NamedTuple):
    state: str
    title: str


class Recent(NamedTuple):
    """The counts of one kind of traffic, over the last few days."""

    traffic: Traffic
    counts: Counts

    @property
    def noun(self) -> str:
        return _TRAFFIC_NOUNS[self.traffic]

    @property
    def pass_rate(self) -> float:
        return self.counts.passed / self.counts.runs

    @property
    def cost_usd(self) -> Decimal | None:
        return None if self.counts.unpriced_calls else self.counts.cost_nanos * NANO


@dataclass(frozen=True)
class Summary:
    loop: Loop
    purpose: Purpose
    live: LoopVersion | None
    has_unpublished_changes: bool
    # None if none of its evaluators was ever calibrated.
    calibration: CalibrationBadge | None
    recent: Recent | None
    alert: Alert | None
    last_run: Run | None
    has_batches: bool


def summarise(loops: Sequence[Loop]) -> list[Summary]:
    """Summarise each loop. Only a published or calibrated one needs queries of its own."""
    ids = [loop.pk for loop in loops]
    purpose, live = purposes(ids), _live_versions(ids)
    recent, last_runs = _recent_traffic(ids), _last_runs(ids)
    batched = set(batches().filter(version__loop__in=ids).values_list("version__loop", flat=True))
    alerts = {alert.loop_id: alert for alert in firing_alerts().filter(loop__in=ids)}
    calibrated = set(Calibration.objects.filter(loop__in=ids).values_list("loop", flat=True))
    canvases = _canvases(list(calibrated | live.keys()))
    badges = {
        pk: _badge(list(canvas_calibration_statuses(pk, canvases.get(pk)).values()))
        for pk in calibrated
    }
    changed = {pk for pk, version in live.items() if not is_same_loop(version, canvases.get(pk))}
    return [
        Summary(
            loop=loop,
            purpose=purpose[loop.pk],
            live=live.get(loop.pk),
            has_unpublished_changes=loop.pk in changed,
            calibration=badges.get(loop.pk),
            recent=recent.get(loop.pk),
            alert=alerts.get(loop.pk),
            last_run=last_runs.get(loop.pk),
            has_batches=loop.pk in batched,
        )
        for loop in loops
    ]


def _live_versions(loop_ids: list[int]) -> dict[int, LoopVersion]:
    by_loop = Publication.objects.filter(loop__in=loop_ids).values("loop")
    newest = by_loop.annotate(newest=Max("pk")).values("newest")
    in_force = Publication.objects.filter(pk__in=newest).select_related("version")
    return {publication.loop_id: publication.version for publication in in_force}


def _canvases(loop_ids: list[int]) -> dict[int, spec.Loop | None]:
    """Return the loop that each canvas shows, or None for one that is unfinished."""
    edited = {
        board.pk: read_schema(to_document(board).source.data)[0]
        for board in edited_boards(loop_ids)
    }
    unedited = latest_versions([pk for pk in loop_ids if pk not in edited])
    return edited | {version.loop_id: version.spec for version in unedited}


def _badge(statuses: list[Standing]) -> CalibrationBadge | None:
    """Describe a loop's evaluators by the one that most needs attention."""
    states = [status.state for status in statuses]
    for state in ("failed", "stale"):
        if state in states:
            return CalibrationBadge(state, TITLES[state])
    if "calibrated" not in states:
        return None
    if "never" in states:
        return CalibrationBadge(
            "never", f"{states.count('calibrated')} of {len(states)} calibrated"
        )
    return CalibrationBadge("calibrated", TITLES["calibrated"])


def _recent_traffic(loop_ids: list[int]) -> dict[int, Recent]:
    """Return each loop's production runs, or else its judged texts, or else its test runs."""
    # One step takes in the runs that have just ended. A worker counts any backlog.
    count_ended_runs(seconds=0)
    since = period_start(timezone.now(), "day") - timedelta(days=RECENT_DAYS - 1)
    tallies = Tally.objects.filter(version__loop__in=loop_ids, period="day", start__gte=since)
    totals: dict[tuple[int, str], Counts] = defaultdict(Counts)
    for tally in tallies.select_related("version").defer("version__document", "version__layout"):
        totals[tally.version.loop_id, tally.traffic] += tally.counts
    recent: dict[int, Recent] = {}
    for traffic in get_args(Traffic):
        for pk in loop_ids:
            if totals[pk, traffic].runs:
                recent.setdefault(pk, Recent(traffic, totals[pk, traffic]))
    return recent


def _last_runs(loop_ids: list[int]) -> dict[int, Run]:
    newest = newest_runs().filter(version__loop=OuterRef("pk"), is_trial=False).values("id")[:1]
    last = Loop.objects.filter(pk__in=loop_ids).values(last=Subquery(newest))
    return {run.version.loop_id: run for run in newest_runs().filter(id__in=last)}
