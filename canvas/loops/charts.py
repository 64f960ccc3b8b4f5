"""Lay out the overview's charts. x and y are percentages, measured from the top left."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from loopcraft.base.formatting import counted
from loopcraft.base.money import dollars
from loopcraft.production.overview import CriterionFigures, Figures, Overview

Values = Sequence[float | None]

# A publication's label is left out if the next one is closer than this.
_LABEL_WIDTH = 6
# With more points than this, only those that have no neighbour get a dot.
_MAX_DOTS = 31


class Line(NamedTuple):
    """The SVG paths of a series."""

    path: str
    dots: str


class Column(NamedTuple):
    """A point's share of the width, with the text that pointing at it shows."""

    left: str
    width: str
    title: str


class Mark(NamedTuple):
    x: str
    label: str
    title: str


@dataclass(frozen=True)
class Chart:
    title: str
    legend: str
    # The values at the top of the y axis, and halfway up.
    top: str
    middle: str
    # The first is the main series.
    lines: list[Line]
    columns: list[Column]
    # The y of the alert limit, if there is one.
    limit: str | None = None


def format_share(share: float) -> str:
    """Format a share, showing 0% and 100% only if it is exactly that."""
    text = f"{share:.0%}"
    return text if share in (0, 1) else {"0%": "<1%", "100%": ">99%"}.get(text, text)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_seconds(seconds: float) -> str:
    return f"{format_number(seconds)} s"


def format_start(start: datetime, by: str) -> str:
    return f"{start.day} {start:%b}" + (f" {start:%H:%M}" if by == "hour" else "")


def build_charts(overview: Overview, min_pass_percent: float | None) -> list[Chart]:
    def values(read: Callable[[Figures], float | None]) -> Values:
        return [read(point) if point.runs else None for point in overview.points]

    if overview.totals.cost_usd is None:
        tokens = values(lambda p: p.tokens / p.runs)
        cost = _chart(overview, "Tokens per run", [tokens], format_number)
    else:
        cost = _chart(
            overview, "Cost per run", [values(lambda p: (p.cost_usd or 0) / p.runs)], dollars
        )
    passes = values(lambda p: p.pass_rate.value if p.pass_rate else None)
    limit = min_pass_percent / 100 if min_pass_percent and overview.traffic != "tests" else None
    latencies = [values(lambda p: p.median_seconds), values(lambda p: p.p95_seconds)]
    return [
        _chart(overview, "Pass rate", [passes], format_share, top=1, limit=limit),
        _chart(overview, "Rounds per run", [values(lambda p: p.mean_rounds)], format_number),
        cost,
        _chart(
            overview, "Latency", latencies, format_seconds, legend="Median, and 95th percentile"
        ),
    ]


def build_failure_charts(overview: Overview, criteria: Sequence[CriterionFigures]) -> list[Chart]:
    """Return a chart for each criterion. They share one scale, so that they can be compared."""
    top = min(_round_up(_highest([one.failure_rates for one in criteria])), 1)
    return [
        _chart(overview, f"Failures of {one.criterion}", [one.failure_rates], format_share, top=top)
        for one in criteria
    ]


def build_marks(overview: Overview) -> list[Mark]:
    step = timedelta(hours=1) if overview.by == "hour" else timedelta(days=1)
    first, length = overview.points[0].start, step * len(overview.points)
    marks, labelled_x = [], math.inf
    for publication in reversed(overview.publications):
        x = (publication.created - first) / length * 100
        has_room = labelled_x - x >= _LABEL_WIDTH
        labelled_x = x if has_room else labelled_x
        action = "Rolled back to" if publication.rollback else "Published"
        when = format_start(publication.created, "hour")
        title = f"{action} version {publication.version}, {when} UTC"
        marks.append(Mark(f"{x:.2f}", f"v{publication.version}" if has_room else "", title))
    return marks


def _chart(
    overview: Overview,
    title: str,
    series: Sequence[Values],
    describe: Callable[[float], str],
    *,
    top: float | None = None,
    limit: float | None = None,
    legend: str = "",
) -> Chart:
    top, width = top or _round_up(_highest(series)), 100 / len(overview.points)
    columns = []
    for n, point in enumerate(overview.points):
        if shown := [describe(value) for values in series if (value := values[n]) is not None]:
            when, runs = format_start(point.start, overview.by), counted(point.runs, "run")
            text = f"{when}: {' and '.join(shown)} ({runs})"
            columns.append(Column(f"{n * width:.2f}", f"{width:.2f}", text))
    return Chart(
        title,
        f"Alert below {limit * 100:g}%" if limit else legend,
        describe(top),
        describe(top / 2),
        [_line(values, top) for values in series],
        columns,
        f"{100 - limit * 100:.1f}" if limit else None,
    )


def _line(values: Values, top: float) -> Line:
    """Join neighbouring values. A period without runs leaves a gap."""
    positions = [
        ""
        if value is None
        else f"{(n + 0.5) * 100 / len(values):.2f} {100 - value / top * 100:.1f}"
        for n, value in enumerate(values)
    ]
    stretches = [list(stretch) for has_runs, stretch in groupby(positions, bool) if has_runs]
    dotted = (one for one in stretches if len(one) == 1 or len(values) <= _MAX_DOTS)
    return Line(
        "".join(f"M{'L'.join(stretch)}" for stretch in stretches),
        "".join(f"M{position}h0" for stretch in dotted for position in stretch),
    )


def _highest(series: Sequence[Values]) -> float:
    return max((value or 0 for values in series for value in values), default=0)


def _round_up(value: float) -> float:
    """Return the nearest round number at or above a value, for the top of an axis."""
    if not value:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(n * unit for n in (1, 2, 3, 4, 6, 8, 10) if n * unit >= value * (1 - 1e-9))
