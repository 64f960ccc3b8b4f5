"""A loop's overview page: its quality, cost and speed over time."""

from typing import Any, get_args

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from canvas.loops import charts
from loopcraft.engine.events import Status
from loopcraft.production.counting import of_traffic
from loopcraft.production.models import Period, Traffic
from loopcraft.production.monitor import settings_of
from loopcraft.production.overview import Figures, Range, build_overview
from loopcraft.runs.models import InboxItem, Loop

MAX_CRITERIA_SHOWN = 50

_TRAFFIC_TITLES = {"production": "Production", "judged": "Judged texts", "tests": "Tests"}
_RANGE_TITLES = {
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
    "all": "All time",
}


@require_safe
def page(request: HttpRequest, loop_id: int) -> HttpResponse:
    def chosen(name: str, choices: Any) -> Any:
        return next((one for one in choices if str(one) == request.GET.get(name)), None)

    loop = get_object_or_404(Loop, pk=loop_id)
    numbers = list(loop.versions.order_by("-number").values_list("number", flat=True))
    figures = build_overview(
        loop,
        chosen("traffic", get_args(Traffic)),
        chosen("range", get_args(Range)),
        chosen("by", get_args(Period)),
        chosen("version", numbers),
    )
    settings, criteria = settings_of(loop_id), figures.criteria[:MAX_CRITERIA_SHOWN]
    starts = [charts.format_start(point.start, figures.by) for point in figures.points]
    context = {
        "loop": loop,
        "figures": figures,
        "settings": settings,
        "numbers": numbers,
        "ranges": _RANGE_TITLES.items(),
        "kinds": [
            (kind, title, figures.runs_by_traffic.get(kind, 0))
            for kind, title in _TRAFFIC_TITLES.items()
            if kind != "judged" or kind in (figures.traffic, *figures.runs_by_traffic)
        ],
        "waiting": list(figures.sample.waiting.items()),
        "awaiting_decisions": InboxItem.objects.filter(
            of_traffic(figures.traffic),
            run__version__loop=loop,
            run__status=Status.WAITING,
            run__batch=None,
        ).count(),
        "feedback_count": sum(figures.feedback.values()),
        "summary": _summarise(figures.totals, figures.passes_by_round),
        "charts": charts.build_charts(figures, settings.min_pass_percent),
        "marks": charts.build_marks(figures),
        "axis": (starts[0], starts[len(starts) // 2], starts[-1]),
        "periods": [pair for pair in zip(starts, figures.points, strict=True) if pair[1].runs],
        "criteria": list(
            zip(criteria, charts.build_failure_charts(figures, criteria), strict=True)
        ),
    }
    return render(request, "loops/overview.html", context)


def _summarise(totals: Figures, passes_by_round: dict[int, int]) -> dict[str, Any]:
    """Return the figures that the cards show besides the totals."""
    if totals.pass_rate is None:
        return {}
    judged_passes, passes = sum(passes_by_round.values()), totals.pass_rate.hits
    amount = totals.tokens if totals.cost_usd is None else totals.cost_usd
    return {
        "pass_rate": charts.format_share(totals.pass_rate.value),
        "judged_passes": judged_passes,
        "unjudged_passes": passes - judged_passes,
        "rounds": sum(n * runs for n, runs in passes_by_round.items()) / (judged_passes or 1),
        "per_run": amount / totals.runs,
        "per_pass": amount / passes if passes else None,
    }
