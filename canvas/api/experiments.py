"""REST endpoints to estimate, start, cancel and resume experiments, and to read their reports."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import BaseModel, Field

from canvas.access.visitors import visitor_of
from canvas.api.auth import EDITOR, READER
from canvas.api.idempotency import Idempotency
from canvas.api.loops import find_version, only_of_loop
from canvas.api.schemas import MAX_ID, Body, Budgets, Id, IdempotencyKey, Page, Paging
from canvas.components.downloads import download
from judges.fields import Text
from loopcraft.engine.result import as_number
from loopcraft.experiments import control, models
from loopcraft.experiments.baseline import DEFAULT_MAX_DROP, baseline_from
from loopcraft.experiments.datasets import datasets_of, rows_of
from loopcraft.experiments.design import LOOP, SINGLE_PASS
from loopcraft.experiments.estimate import estimate_best_of_n, estimate_worst_case, spend_figures
from loopcraft.experiments.planning import MAX_RIVALS, ExperimentOptions, Plan, plan_experiment
from loopcraft.experiments.preferences import find_matchup
from loopcraft.experiments.reports.exports import EXPORTS, as_dict, preference_to_dict
from loopcraft.experiments.reports.report import Report
from loopcraft.runs.batches.control import cancel_batch, resume_batch
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.models import LoopVersion

router = Router(tags=["Experiments"])


class NewExperiment(Budgets):
    dataset: Id
    version: Id | None = Field(None, description="By default, the latest.")
    best_of_n: bool = True
    against_version: Id | None = None
    against_model: str = Field("", max_length=500)
    against_versions: list[Id] = Field(default_factory=list, max_length=MAX_RIVALS)
    against_models: list[Annotated[str, Field(max_length=500)]] = Field(
        default_factory=list,
        max_length=MAX_RIVALS,
        description="Up to six, together with the versions.",
    )
    first: int | None = Field(None, ge=1, le=MAX_ID, description="Run only this many rows.")
    held_out_model: str = Field("", max_length=500)
    held_out_questions: list[Text] = Field(default_factory=list)
    node: str | None = Field(None, description="The evaluator for `extra_criteria`.")
    at_once: int | None = None


class WorstCase(BaseModel):
    """The most that an experiment can use, not counting retries."""

    rows: int
    calls: int
    tokens: int
    cost_usd: float | None
    best_of_n: dict[str, Any] | None = Field(
        None, description="The `calls`, `tokens` and `cost_usd` of those that best-of-N adds."
    )
    warnings: list[str] = Field(default_factory=list)


class Gate(Schema):
    baseline: Id | None = Field(None, description="An experiment to compare the pass rate with.")
    max_drop: float = Field(DEFAULT_MAX_DROP, ge=0, le=100, description="In percentage points.")


class Sides(Schema):
    first: str = Field(LOOP, description="An arm, or `experiment_ID` for an earlier experiment.")
    second: str = SINGLE_PASS


class BlindRow(BaseModel):
    row: int
    inputs: dict[str, str]
    left: str
    right: str


class BlindChoice(Body):
    row: Id
    better: Literal["left", "right", "tie"]


class Experiment(BaseModel):
    id: int
    loop: int
    version: int
    dataset: int
    created: datetime
    status: str = Field(description="running, done, cancelled, out_of_budget or error.")
    reason: str
    rows: int
    rows_done: int
    seconds_left: float | None
    cost_usd: float | None
    tokens: int
    warnings: list[str] = Field(default_factory=list, description="Those known at the start.")


def _find_experiment(experiment_id: int) -> models.Experiment:
    return get_object_or_404(control.experiments(), pk=experiment_id)


def _serialise_experiment(row: models.Experiment) -> Experiment:
    progress = control.progress_of(row)
    return Experiment(
        id=row.pk,
        loop=row.version.loop_id,
        version=row.version.number,
        dataset=row.dataset_id,
        created=row.created,
        status=row.status,
        reason=row.reason,
        rows=progress.rows,
        rows_done=progress.rows_done,
        seconds_left=None if row.ended else progress.seconds_left,
        cost_usd=as_number(progress.spend.cost_usd),
        tokens=progress.spend.tokens,
        warnings=row.design.notices,
    )


def _build_plan(loop_id: int, body: NewExperiment) -> tuple[LoopVersion, models.Dataset, Plan]:
    version = find_version(loop_id, body.version, latest=True)
    dataset = get_object_or_404(datasets_of(loop_id), pk=body.dataset)
    numbers = dict.fromkeys([body.against_version, *body.against_versions])
    choices = ExperimentOptions(
        node=body.node,
        best_of_n=body.best_of_n,
        first=body.first,
        rivals=[
            control.version_as_rival(find_version(loop_id, n)) for n in numbers if n is not None
        ],
        rival_models=list(filter(None, [body.against_model, *body.against_models])),
        held_out_model=body.held_out_model,
        held_out_questions=body.held_out_questions,
        budgets=body.overrides(),
        at_once=body.at_once,
    )
    plan = plan_experiment(control.load_version(version), rows_of(dataset, version), choices)
    return version, dataset, plan


def _build_report(experiment_id: int, gate: Gate) -> Report:
    baseline = None
    if gate.baseline is not None:
        earlier = as_dict(Report(_find_experiment(gate.baseline)))
        baseline = baseline_from(earlier, f"Experiment {gate.baseline}", gate.max_drop)
    return Report(_find_experiment(experiment_id), baseline)


@router.post("/loops/{id:loop_id}/experiments/estimate", response=WorstCase, auth=EDITOR)
def estimate_experiment(request: HttpRequest, loop_id: int, body: NewExperiment) -> WorstCase:
    """Return the most that an experiment can cost, without starting it."""
    plan = _build_plan(loop_id, body)[2]
    added = estimate_best_of_n(plan)
    return WorstCase(
        rows=plan.survey.size,
        **spend_figures(estimate_worst_case(plan)),
        best_of_n=spend_figures(added) if added else None,
        warnings=plan.design.notices,
    )


@router.post("/loops/{id:loop_id}/experiments", response={202: Experiment}, auth=EDITOR)
def start_experiment(
    request: HttpRequest, loop_id: int, body: NewExperiment, key: IdempotencyKey = None
) -> Any:
    """Start an experiment. The same `Idempotency-Key` within 24 hours returns the same one."""
    idempotency = Idempotency.by_key(request, key)
    if (experiment_id := idempotency.previous_id()) is None:
        planned, person = _build_plan(loop_id, body), visitor_of(request).name
        experiment_id = idempotency.start_once(
            lambda: str(control.create_experiment(*planned, person).pk)
        )
        enqueue_batch(_find_experiment(int(experiment_id)).batch_id)
    return Status(202, _serialise_experiment(_find_experiment(int(experiment_id))))


@router.get("/experiments", response=Page[Experiment], auth=READER)
def list_experiments(request: HttpRequest, paging: Query[Paging], loop: Id | None = None) -> Any:
    """List experiments, newest first."""
    experiments = only_of_loop(control.experiments(), loop)
    return paging.paginate(experiments, lambda rows: map(_serialise_experiment, rows))


@router.get("/experiments/{id:experiment_id}", response=Experiment, auth=READER)
def get_experiment(request: HttpRequest, experiment_id: int) -> Experiment:
    return _serialise_experiment(_find_experiment(experiment_id))


@router.get("/experiments/{id:experiment_id}/report", response=dict[str, Any], auth=READER)
def get_report(request: HttpRequest, experiment_id: int, gate: Query[Gate]) -> Any:
    """Return the report, as `loopcraft experiment --json` prints it."""
    return as_dict(_build_report(experiment_id, gate))


@router.get("/experiments/{id:experiment_id}/export", auth=READER)
def export_report(
    request: HttpRequest,
    experiment_id: int,
    gate: Query[Gate],
    format: Literal["md", "xml", "csv", "json", "html"] = "md",
) -> StreamingHttpResponse:
    """Return the report as a file. `md` suits a pull request, and `xml` is JUnit."""
    media_type, write = EXPORTS[format]
    chunks = write(_build_report(experiment_id, gate))
    return download(chunks, f"experiment-{experiment_id}.{format}", media_type)


@router.get(
    "/experiments/{id:experiment_id}/preferences/next",
    response={200: BlindRow, 204: None},
    auth=EDITOR,
)
def get_blind_row(request: HttpRequest, experiment_id: int, sides: Query[Sides]) -> Any:
    """Return an undecided row with two sides' texts in random order, or 204 if none is left."""
    pair = find_matchup(_find_experiment(experiment_id), sides.first, sides.second).next_pair()
    if pair is None:
        return Status(204, None)
    return BlindRow(row=pair.row.number, inputs=pair.row.case.inputs, **pair.texts)


@router.post("/experiments/{id:experiment_id}/preferences", response=dict[str, Any], auth=EDITOR)
def record_preference(
    request: HttpRequest, experiment_id: int, sides: Query[Sides], body: BlindChoice
) -> Any:
    """Record which text is better, and return the tally. Only a row's first choice counts."""
    matchup = find_matchup(_find_experiment(experiment_id), sides.first, sides.second)
    matchup.record(body.row, body.better, visitor_of(request).name)
    return preference_to_dict(matchup, matchup.count())


@router.post("/experiments/{id:experiment_id}/cancel", response=Experiment, auth=EDITOR)
def cancel_experiment(request: HttpRequest, experiment_id: int) -> Experiment:
    """Cancel an experiment. Calls in flight finish, and their results are kept."""
    cancel_batch(_find_experiment(experiment_id).batch_id)
    return _serialise_experiment(_find_experiment(experiment_id))


@router.post("/experiments/{id:experiment_id}/resume", response=Experiment, auth=EDITOR)
def resume_experiment(request: HttpRequest, experiment_id: int, body: Budgets) -> Experiment:
    """Resume each row where it stopped, and retry errors. A budget replaces the old one."""
    batch_id = _find_experiment(experiment_id).batch_id
    resume_batch(batch_id, body.overrides())
    enqueue_batch(batch_id)
    return _serialise_experiment(_find_experiment(experiment_id))
