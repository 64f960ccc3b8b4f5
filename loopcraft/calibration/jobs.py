"""Create and find calibration jobs."""

import json
from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from loopcraft.calibration.models import EXAMPLE_JSON, Case, Job
from loopcraft.calibration.outcomes import JUDGED_JSON
from loopcraft.calibration.plans import Plan, PlannedCase
from loopcraft.database.transactions import writing
from loopcraft.engine.events import InBatch, RunQueued
from loopcraft.errors import UsageError
from loopcraft.runs.batches.control import create_batch
from loopcraft.runs.batches.limits import BUDGET_KEYS, choose_concurrency
from loopcraft.runs.models import Batch, LoopVersion
from loopcraft.runs.queries.calibration_status import current_basis
from loopcraft.spec.loop import Settings


def concurrency_for(models: Sequence[str]) -> int:
    # Runs that have only checks would just contend for the database.
    return choose_concurrency(models, at_once=None) if models else 1


def shared_setup(setup: RunQueued, batch: Batch, settings: Settings) -> RunQueued:
    """Return the first event of a run that judges a stored text as part of a batch."""
    # The batch has the budgets, so that they can be raised later.
    in_batch = InBatch(batch.pk, settings.model_copy(update=dict.fromkeys(BUDGET_KEYS)))
    return setup.model_copy(
        update={"batch": in_batch, "sends_webhooks": False, "is_never_purged": True}
    )


def create_job(version: LoopVersion, plan: Plan) -> Job:
    basis = current_basis(version.spec, plan.node, plan.setup.folder)
    kind = "alignment" if plan.kind == Job.ALIGNMENT else "job"
    with writing():
        batch = create_batch(kind, concurrency_for(plan.models), plan.loop.settings)
        setup, rival_setup = (
            shared_setup(own, batch, plan.loop.settings).model_dump_json() if own else ""
            for own in (plan.setup, plan.rival)
        )
        job = Job.objects.create(
            batch=batch,
            kind=plan.kind,
            version=version,
            node=plan.node,
            node_now=plan.node,
            setup=setup,
            rival_setup=rival_setup,
            basis=json.dumps(basis),
            left_out=plan.left_out,
            second_model=plan.second_model,
            size=sum(case.needs_a_run for case in plan.cases),
        )
        add_cases(job, plan.cases)
    return job


def add_cases(job: Job, cases: Iterable[PlannedCase], first_number: int = 0) -> None:
    Case.objects.bulk_create(
        Case(
            job=job,
            number=number,
            role=case.role,
            data=EXAMPLE_JSON.dump_json(case.example).decode(),
            again=case.again,
            before=JUDGED_JSON.dump_json(case.before).decode() if case.before else "",
            document=case.document,
        )
        for number, case in enumerate(cases, start=first_number)
    )


def all_jobs() -> QuerySet[Job]:
    """Return all jobs, newest first."""
    return Job.objects.select_related("version__loop", "batch__calibration").order_by("-pk")


def find_job(number: int) -> Job:
    if number > 2**31 or (job := all_jobs().filter(pk=number).first()) is None:
        raise UsageError(f"There is no calibration {number}. `loopcraft calibrations` lists them.")
    return job
