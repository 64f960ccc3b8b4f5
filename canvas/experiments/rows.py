"""An experiment's rows in the review grid, and the panel that shows one of them."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from canvas.components.grid import (
    RUNNING_POLL_SECONDS,
    Grid,
    GridQuery,
    GridRow,
    Option,
    paginate,
    worded_verdicts,
    wording_of,
)
from canvas.experiments.dataset_rows import row_label
from canvas.experiments.reports import find_or_404, page_context
from judges.verdicts import Verdict
from loopcraft.engine.descriptions import criterion_key
from loopcraft.engine.result import result_of
from loopcraft.engine.visibility import Audience
from loopcraft.experiments.datasets import rows_of
from loopcraft.experiments.design import LOOP, SINGLE_PASS
from loopcraft.experiments.models import Experiment, Outcome
from loopcraft.experiments.reports.rows import RowDetails, load_rows_by_number, row_numbers
from loopcraft.experiments.reports.totals import RowOutcomes, by_row
from loopcraft.experiments.scoring import score_run
from loopcraft.experiments.setbacks import fill_in_setbacks
from loopcraft.runs.queries.history import shared_reason, state_of

_FILTERS: dict[str, tuple[str, Callable[[RowOutcomes], bool]]] = {
    "passed": ("passed", lambda row: LOOP in row.own and row.own[LOOP].passed),
    "failed": ("not passed", lambda row: LOOP in row.own and not row.own[LOOP].passed),
    "worse": ("got worse", lambda row: row.got_worse),
    "errors": ("with an error", lambda row: row.has_error),
}


@require_safe
def page(request: HttpRequest, experiment_id: int) -> HttpResponse:
    experiment, query = find_or_404(experiment_id), GridQuery.of(request)
    fill_in_setbacks(experiment)
    wording, known = _wording(experiment), row_numbers(experiment)

    def load(numbers: list[int]) -> Iterator[GridRow]:
        for row in load_rows_by_number(experiment, [n for n in numbers if n in known]):
            yield _grid_row(experiment, row, wording)

    grid = Grid(
        query,
        *paginate(query, _matching_numbers(experiment, query), load),
        filters=[Option("", "all"), *(Option(key, title) for key, (title, _) in _FILTERS.items())],
        criteria=[Option(*item) for item in wording.items()],
        poll_seconds=None if experiment.ended else RUNNING_POLL_SECONDS,
        extra_headers=[title for arm, title in _titles(experiment).items() if arm != LOOP],
        extra_cells="experiments/_other_arms.html",
    )
    return render(request, "experiments/rows.html", page_context(experiment) | {"grid": grid})


@require_safe
def panel(request: HttpRequest, experiment_id: int, number: int) -> HttpResponse:
    experiment = find_or_404(experiment_id)
    if number not in row_numbers(experiment):
        raise Http404
    [row], titles = load_rows_by_number(experiment, [number]), _titles(experiment)
    context = {
        "row": row,
        "trace": row.loop_outcome and row.loop_outcome.run_id,
        "shown": _grid_row(experiment, row, {}),
        "inputs": list(row.data.case.inputs.items()),
        "verdicts": list(_verdicts(experiment, row.loop_outcome)),
        "hides_reasons": experiment.design.is_guarded,
        "arms": [(titles[cell.arm], cell) for cell in row.cells if cell.arm != LOOP],
    }
    return render(request, "experiments/_row.html", context)


def _titles(experiment: Experiment) -> dict[str, str]:
    return {SINGLE_PASS: "one pass"} | {k: arm.title for k, arm in experiment.design.arms.items()}


def _wording(experiment: Experiment) -> dict[str, str]:
    arm = experiment.design.arms[LOOP]
    own = (criterion_key(arm.loop, str(arm.node), key) for key in experiment.design.extra_criteria)
    return wording_of([arm.loop]) | {name: name for name in own}


def _unmet(outcome: Outcome | None) -> list[str]:
    met = json.loads(outcome.met) if outcome else {}
    return [name for name, is_met in met.items() if not is_met]


def _matching_numbers(experiment: Experiment, query: GridQuery) -> Sequence[int]:
    numbers = row_numbers(experiment)
    if query.only in _FILTERS:
        grouped = by_row(experiment.outcomes.defer("output", "met", "spent_by_round"))
        numbers = [row.number for row in grouped if _FILTERS[query.only][1](row)]
    own = experiment.outcomes.filter(arm=LOOP, is_held_out=False)
    if query.criterion:
        failing = {
            one.row
            for one in own.only("row", "met", "experiment")
            if query.criterion in _unmet(one)
        }
        numbers = [number for number in numbers if number in failing]
    if query.search:
        outputs = dict(own.values_list("row", "output"))
        found = {
            number
            for number, (_, case) in enumerate(rows_of(experiment.dataset))
            if query.finds(
                [*case.inputs.values(), case.expected, json.loads(outputs.get(number, '""'))]
            )
        }
        numbers = [number for number in numbers if number in found]
    return numbers


def _grid_row(experiment: Experiment, row: RowDetails, wording: Mapping[str, str]) -> GridRow:
    outcome, placeholder = row.loop_outcome, ""
    if outcome and not outcome.has_verdict and not outcome.text:
        placeholder = shared_reason(str(outcome.run_id))
    elif outcome and experiment.design.is_guarded:
        placeholder = "This loop may withhold its texts, so they are only in the trace."
    return GridRow(
        number=row.data.number,
        label=row_label(row.data),
        url=reverse("experiment-row", args=[experiment.pk, row.data.number]),
        inputs=list(row.data.case.inputs.values()),
        output=(outcome.text or None) if outcome else None,
        placeholder=placeholder,
        status=outcome.state if outcome else "pending",
        status_title="" if outcome else "Not reached",
        score=outcome.score if outcome and outcome.has_verdict else None,
        failed=[wording.get(name, name) for name in _unmet(outcome)],
        revision=" ".join(o.state for c in row.cells for o in (c.outcome, c.held_out) if o),
        extra=row,
    )


def _verdicts(experiment: Experiment, outcome: Outcome | None) -> Iterator[tuple[str, Verdict]]:
    """Yield the loop's verdicts as a viewer may read them, as everywhere in a report."""
    if outcome is None or not outcome.has_verdict:
        return
    state = state_of(run := str(outcome.run_id))
    loop = state.setup.limited_loop(experiment.design.arms[LOOP].loop)
    rounds = result_of(run, loop, state, Audience.VIEWER).rounds
    for judged in score_run(LOOP, loop, state).rounds:
        verdicts = rounds[judged.number - 1].verdicts
        yield from worded_verdicts(loop, judged.node, state.setup.inputs, verdicts)
