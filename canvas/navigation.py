"""The top bar's sections and a loop's stages, and which of them a request belongs to."""

from collections.abc import Iterable
from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from canvas.access.rules import RULES
from canvas.access.visitors import visitor_of


class Page(NamedTuple):
    title: str
    route: str
    # The packages or modules whose views count as this page, such as a list and its items.
    areas: tuple[str, ...]


class Link(NamedTuple):
    title: str
    url: str
    is_current: bool
    children: tuple["Link", ...] = ()


STAGES = {
    "Build": (
        Page("Canvas", "studio", ("canvas.studio",)),
        Page("Rubric", "workbench", ("canvas.workbench",)),
        Page("Versions", "versions", ("canvas.loops.versions",)),
    ),
    "Test": (
        Page("Calibration", "calibration", ("canvas.calibration",)),
        Page("Experiments", "experiments", ("canvas.experiments",)),
    ),
    "Run": (
        Page("Runs", "runs", ("canvas.runs",)),
        Page("Batches", "batches", ("canvas.batches",)),
    ),
    "Monitor": (Page("Monitor", "overview", ("canvas.loops.overview",)),),
}

_LOOP_AREAS = tuple(area for pages in STAGES.values() for page in pages for area in page.areas)
_LOOPS = Page("Loops", "loops", ("canvas.loops", *_LOOP_AREAS))
_RUNS = Page("Runs", "runs", ("canvas.runs", "canvas.trace"))
SECTIONS = (
    _LOOPS,
    _RUNS,
    Page("Inbox", "inbox", ("canvas.inbox", "canvas.audit")),
    Page("Documents", "documents", ("canvas.documents",)),
    Page("Settings", "settings", ("canvas.settings",)),
)


def section_links(request: HttpRequest) -> list[Link]:
    """Return the top bar's links that the visitor may open."""
    current = _current_section(request)
    return [
        Link(section.title, reverse(section.route), section == current)
        for section in _permitted(request, SECTIONS)
    ]


def stage_links(request: HttpRequest, loop_id: int) -> list[Link]:
    """Return a link to each stage's first page, with links to all its pages as children."""
    stages = []
    for title, pages in STAGES.items():
        links = tuple(
            Link(page.title, reverse(page.route, args=[loop_id]), _is_current(request, page))
            for page in _permitted(request, pages)
        )
        if links:
            stages.append(Link(title, links[0].url, any(link.is_current for link in links), links))
    return stages


def _current_section(request: HttpRequest) -> Page | None:
    # One view lists both all runs and a loop's runs, and only the latter is under Loops.
    if request.resolver_match and "loop_id" in request.resolver_match.kwargs:
        return _LOOPS
    if _is_current(request, _RUNS):
        return _RUNS
    return next((section for section in SECTIONS if _is_current(request, section)), None)


def _is_current(request: HttpRequest, page: Page) -> bool:
    if request.resolver_match is None:
        return False
    module = request.resolver_match.func.__module__
    return any(module == area or module.startswith(f"{area}.") for area in page.areas)


def _permitted(request: HttpRequest, pages: Iterable[Page]) -> list[Page]:
    visitor = visitor_of(request)
    rights = {page: RULES[page.route].to_read for page in pages}
    return [page for page, right in rights.items() if right is None or visitor.may(right)]
