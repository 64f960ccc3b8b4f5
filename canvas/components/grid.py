"""The review grid: the rows of a batch, an experiment or a dataset, examples, and a job's texts.

A page extends `_grid_page.html`, with a `Grid`. Its script reloads the page's live parts, and loads
a row's `url`, which extends `_grid_row.html`, into the panel beside the rows. The workbench's
matrix has its own table, but the same filters, panel and keys.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from canvas.components.whole_numbers import whole_number
from judges.verdicts import Verdict, is_unmet
from loopcraft.engine.descriptions import criterion_key
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions, with_inputs
from loopcraft.runs.queries.search import fold_case, fold_for_search, query_words
from loopcraft.spec.loop import Loop

PER_PAGE = 50
# An idle batch still changes when someone else reviews it, or decides in the Inbox.
RUNNING_POLL_SECONDS, IDLE_POLL_SECONDS = 1, 4


@dataclass(frozen=True)
class GridQuery:
    only: str
    criterion: str
    search: str
    page: str
    # The row that the person is on. It stays in the list even when it no longer matches.
    row: int | None

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        only, criterion, search, page, row = (
            request.GET.get(name, "") for name in ("only", "criterion", "q", "page", "row")
        )
        return cls(only, criterion, search.strip(), page, whole_number(row))

    @property
    def is_filtered(self) -> bool:
        return bool(self.only or self.criterion or self.search)

    def finds(self, texts: Iterable[str]) -> bool:
        """Return whether every word of the search is in one of a row's texts."""
        if not self.search:
            return True
        folded = fold_for_search(texts)
        return all(fold_case(word) in folded for word in query_words(self.search))


class Option(NamedTuple):
    key: str
    title: str
    # The number of rows, if that is known.
    rows: int | None = None


class Headers(NamedTuple):
    """The titles of the columns. A column with no title is left out."""

    input: str = "Input"
    output: str = "Output"
    status: str = "Status"
    failed: str = "Not met"


class Shortcut(NamedTuple):
    """Keys that press the controls of the open row, which name them in `aria-keyshortcuts`."""

    keys: str
    title: str
    needs_edit: bool = False


TRACE_KEY = Shortcut("T", "trace")


@dataclass(frozen=True)
class GridRow:
    number: int
    label: str
    url: str
    inputs: Sequence[str]
    output: str | None
    # What to say in place of an output.
    placeholder: str = ""
    status: str = ""
    status_title: str = ""
    score: float | None = None
    # The people who wrote or accepted the output.
    byline: str = ""
    failed: Sequence[str] = ()
    # A small line under the output, such as where it came from.
    note: str = ""
    # What is wrong with the row, if it should stand out.
    flag: str = ""
    # Changes whenever the row's panel would.
    revision: str = ""
    # What the grid's `extra_cells` template needs.
    extra: Any = None

    @property
    def short_byline(self) -> str:
        """Return the byline without the word that the status beside it already says."""
        return self.byline.removeprefix(self.status.capitalize()).strip()


@dataclass(frozen=True)
class Grid:
    query: GridQuery
    page: "Page[int]"
    rows: Sequence[GridRow]
    filters: Sequence[Option]
    criteria: Sequence[Option] = ()
    # Seconds between reloads, or None if the rows do not change by themselves.
    poll_seconds: int | None = None
    headers: Headers = Headers()  # noqa: RUF009
    shortcuts: Sequence[Shortcut] = (TRACE_KEY,)
    # Whether each row has a checkbox, for an action on several.
    has_checkboxes: bool = False
    # Further columns, and the template of a row's cells in them.
    extra_headers: Sequence[str] = ()
    extra_cells: str = ""

    @property
    def is_running(self) -> bool:
        return self.poll_seconds == RUNNING_POLL_SECONDS


def paginate(
    query: GridQuery,
    numbers: "Sequence[int] | QuerySet[Any, int]",
    load: Callable[[list[int]], Iterable[GridRow]],
) -> "tuple[Page[int], list[GridRow]]":
    """Return the page of the matching row numbers, and its rows.

    `load` skips unknown numbers, and yields the rows in the order in which they are shown.
    """
    page = Paginator(numbers, PER_PAGE).get_page(query.page)
    shown = {*page.object_list, *([] if query.row is None else [query.row])}
    return page, list(load(sorted(shown)))


def wording_of(loops: Iterable[Loop]) -> dict[str, str]:
    """Return what each criterion asks, by its name. A later loop's wording wins."""
    return {
        criterion_key(loop, node, criterion): wording
        for loop in loops
        for node, evaluator in loop.evaluators.items()
        for criterion, wording in criterion_descriptions(evaluator).items()
    }


def worded_verdicts(
    loop: Loop, node: str, inputs: Mapping[str, str], verdicts: Iterable[Verdict]
) -> list[tuple[str, Verdict]]:
    """Return each verdict with what its criterion asks of this row, the passes last."""
    wording = criterion_descriptions(with_inputs(loop.evaluators[node], inputs))
    in_order = sorted(verdicts, key=lambda verdict: not is_unmet(verdict))
    return [(wording.get(verdict.id, verdict.id), verdict) for verdict in in_order]
