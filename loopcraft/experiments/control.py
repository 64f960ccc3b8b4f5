"""Create and find experiments, and report their progress."""

import json

from django.db.models import QuerySet

from loopcraft.base.environment import local_person
from loopcraft.database.transactions import writing
from loopcraft.engine.state import Spend
from loopcraft.errors import UsageError
from loopcraft.experiments.datasets import lock_dataset
from loopcraft.experiments.design import LOOP, Design
from loopcraft.experiments.empty_rubric import check_for_experiment
from loopcraft.experiments.models import Dataset, Experiment
from loopcraft.experiments.planning import Plan, Rival
from loopcraft.runs.batches.control import create_batch
from loopcraft.runs.batches.progress import Progress, batch_spend, seconds_left
from loopcraft.runs.batches.work import RUNNING
from loopcraft.runs.models import Batch, LoopVersion
from loopcraft.runs.queries.calibration_status import calibration_statuses, refuse_uncalibrated
from loopcraft.spec.loop import Loop
from loopcraft.spec.source import Source


def experiments() -> QuerySet[Experiment]:
    """Return all experiments, newest first, except those that are steps of the optimizer."""
    standalone = Experiment.objects.filter(optimization=None)
    return standalone.select_related("version__loop", "dataset", "batch").order_by("-pk")


def comparable_experiments(experiment: Experiment) -> QuerySet[Experiment]:
    """Return the other ended experiments on the same dataset, newest first."""
    same = experiments().filter(dataset=experiment.dataset_id).defer("design_json")
    return same.exclude(pk=experiment.pk).exclude(status=RUNNING)


def find_experiment(number: int) -> Experiment:
    if number > 2**31 or (experiment := experiments().filter(pk=number).first()) is None:
        raise UsageError(f"There is no experiment {number}. `loopcraft experiments` lists them.")
    return experiment


def load_version(version: LoopVersion) -> Loop:
    """Return a stored version's loop, or raise InvalidLoopError if an experiment cannot run it."""
    return check_for_experiment(Source(json.loads(version.document)))


def version_as_rival(version: LoopVersion) -> Rival:
    return Rival(f"version {version.number}", load_version(version))


def create_experiment(
    version: LoopVersion, dataset: Dataset, plan: Plan, person: str = ""
) -> Experiment:
    """Store a planned experiment together with each arm's current calibration status.

    Raise UsageError if the loop requires a calibrated judge and does not have one.
    """
    design = plan.design.model_copy(deep=True)
    for arm in design.arms.values():
        arm.calibration = calibration_statuses(version.loop_id, arm.loop, arm.setup.folder)
    refuse_uncalibrated(version.spec, design.arms[LOOP].calibration)
    with writing():
        lock_dataset(dataset)
        return Experiment.objects.create(
            batch=create_batch("experiment", plan.concurrency, plan.limits),
            version=version,
            dataset=dataset,
            started_by=person or local_person(),
            design_json=design.model_dump_json(),
            size=plan.survey.size,
        )


def get_batch_spend(batch_id: int, design: Design) -> Spend:
    return batch_spend(Batch.objects.get(pk=batch_id), design.prices)


def progress_of(experiment: Experiment) -> Progress:
    arm_count = len(experiment.design.arms)
    scored_since_resume = experiment.scored - experiment.scored_then
    runs_left = experiment.size * arm_count - experiment.scored
    left = seconds_left(experiment.resumed, scored_since_resume, runs_left)
    return Progress(
        rows_done=experiment.scored // arm_count,
        rows=experiment.size,
        seconds_left=left if scored_since_resume >= arm_count else None,
        spend=get_batch_spend(experiment.batch_id, experiment.design),
    )
