"""Create and find calibration jobs."""

import json
from collections.abc import Iterable

from django.db.models import QuerySet

from loopcraft.calibration.models import EXAMPLE_JSON, Case, Job
from loopcraft.calibration.outcomes import JUDGED_JSON
from loopcraft.calibration.plans import Plan, PlannedCase
from loopcraft.database.transactions import writing
from loopcraft.engine.events import UNFINISHED, InBatch
from loopcraft.errors import UsageError
from loopcraft.gateway.names import local_source
from loopcraft.runs.batches.control import create_batch
from loopcraft.runs.batches.limits import BUDGET_KEYS
from loopcraft.runs.models import LoopVersion, Run
from loopcraft.runs.queries.calibration_status import current_basis

CONCURRENCY = 4


def create_job(version: LoopVersion, plan: Plan) -> Job:
    # A local model answers one call at a time, and checks would only contend for the database.
    is_hosted = bool(plan.models) and not any(map(local_source, plan.models))
    basis = current_basis(version.spec, plan.node, plan.setup.folder)
    # The batch has the budgets, so that they can be raised later.
    own_settings = plan.loop.settings.model_copy(update=dict.fromkeys(BUDGET_KEYS))
    kind = "alignment" if plan.kind == Job.ALIGNMENT else "job"
    with writing():
        batch = create_batch(kind, CONCURRENCY if is_hosted else 1, plan.loop.settings)
        shared = {
            "batch": InBatch(batch.pk, own_settings),
            "sends_webhooks": False,
            "is_never_purged": True,
        }
        job = Job.objects.create(
            batch=batch,
            kind=plan.kind,
            version=version,
            node=plan.node,
            node_now=plan.node,
            setup=plan.setup.model_copy(update=shared).model_dump_json(),
            rival_setup=plan.rival.model_copy(update=shared).model_dump_json()
            if plan.rival
            else "",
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


def open_runs(job_id: int) -> QuerySet[Run]:
    return Run.objects.filter(batch=job_id, status__in=UNFINISHED)
