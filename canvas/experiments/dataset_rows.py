"""A dataset's rows in the review grid, and the panel that shows one of them."""

import re
from collections.abc import Callable, Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from canvas.components.grid import PER_PAGE, Grid, GridQuery, GridRow, Headers, Option, paginate
from loopcraft.experiments.datasets import rows_of
from loopcraft.experiments.design import Case
from loopcraft.experiments.models import DataRow, Dataset

_FILTERS: dict[str, tuple[str, Callable[[Case], object]]] = {
    "expected": ("with an expected answer", lambda case: case.expected),
    "unscorable": ("not scored", lambda case: case.why_unscorable),
    "criteria": ("with extra criteria", lambda case: case.extra_criteria),
}


def build_grid(dataset: Dataset, query: GridQuery) -> Grid:
    page, rows = paginate(
        query,
        _matching_numbers(dataset, query),
        lambda numbers: map(_grid_row, _load(dataset, numbers)),
    )
    # A dataset can be large, so only these rows decide which columns and filters there are.
    cases = [row.case for row in _load(dataset, [*range(PER_PAGE), *page])]
    filters = [
        Option(key, title)
        for key, (title, applies) in _FILTERS.items()
        if key == query.only or any(map(applies, cases))
    ]
    headers = Headers(
        input=" · ".join(dict.fromkeys(name for case in cases for name in case.inputs)) or "Input",
        output="Expected" if any(case.expected for case in cases) else "",
        status="",
        failed="Extra criteria" if any(case.extra_criteria for case in cases) else "",
    )
    filters.insert(0, Option("", "all", dataset.size))
    return Grid(query, page, rows, filters, headers=headers, shortcuts=())


@require_safe
def panel(request: HttpRequest, dataset_id: int, number: int) -> HttpResponse:
    row = get_object_or_404(DataRow, dataset=dataset_id, number=number)
    case = row.with_renames(row.dataset.renames_for()).case
    context = {
        "row": row,
        "shown": _grid_row(row),
        "inputs": list(case.inputs.items()),
        "output_title": "Expected",
    }
    return render(request, "experiments/_dataset_row.html", context)


def row_label(row: DataRow) -> str:
    """Return a row's number in its file, or else its position in the dataset."""
    in_file = re.match(r"(?:row|line) (\d+)", row.place)
    return in_file[1] if in_file else str(row.number + 1)


def _load(dataset: Dataset, numbers: Sequence[int]) -> list[DataRow]:
    rows = dataset.rows.filter(number__in=numbers).order_by("number")
    return [row.with_renames(dataset.renames_for()) for row in rows]


def _matching_numbers(dataset: Dataset, query: GridQuery) -> Sequence[int]:
    if not query.is_filtered:
        return range(dataset.size)
    return [
        number
        for number, (_, case) in enumerate(rows_of(dataset))
        if (query.only not in _FILTERS or _FILTERS[query.only][1](case))
        and query.finds([*case.inputs.values(), case.expected])
    ]


def _grid_row(row: DataRow) -> GridRow:
    case = row.case
    return GridRow(
        number=row.number,
        label=row_label(row),
        url=reverse("dataset-row", args=[row.dataset_id, row.number]),
        inputs=list(case.inputs.values()),
        output=case.expected or None,
        note=f"Not scored: {why}" if (why := case.why_unscorable) else "",
        failed=[str(criterion.get("id", "")) for criterion in case.extra_criteria],
    )
