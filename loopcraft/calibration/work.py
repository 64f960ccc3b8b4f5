"""A job as a batch: one item for each case."""

from collections import deque
from collections.abc import Mapping

from django.db.models import F, Q, QuerySet

from loopcraft.calibration.drafts import is_withheld_draft, withheld_ids
from loopcraft.calibration.examples import digest
from loopcraft.calibration.models import Case, Example, Job
from loopcraft.calibration.outcomes import Outcomes
from loopcraft.calibration.plans import build_trial_setup
from loopcraft.calibration.reports import conclude_job
from loopcraft.database import sql
from loopcraft.database.transactions import Lock, lock
from loopcraft.engine.events import UNFINISHED, RunQueued
from loopcraft.engine.state import State
from loopcraft.gateway.prices import Price
from loopcraft.runs.batches.work import RUNNING, Ending, StartedRun, Work
from loopcraft.runs.launch.create import create_run
from loopcraft.runs.models import Calibration


def failed_cases(job_id: int) -> QuerySet[Case]:
    """Return the cases whose runs ended without a verdict."""
    return Case.objects.filter(job=job_id, run__rounds=0).exclude(run__status__in=UNFINISHED)


class JobWork(Work):
    """The work of a calibration or re-judging job. A case's result is read from its run."""

    max_consecutive_errors, item_name = 5, "text"

    def __init__(self, batch_id: int) -> None:
        super().__init__(batch_id)
        self._row = Job.objects.filter(pk=batch_id)
        # What `conclude` leaves for `finish`: the verdict on the judge, and each example's run.
        self._is_calibrated: bool | None = None
        self._runs_by_digest: dict[str, str] = {}

    def load(self) -> list[str]:
        self._job = self._row.select_related("version").get()
        # The cases that decide the result come first. Retries wait for the others of their kind, so
        # that persistent errors cannot block those.
        due = self._job.cases.filter(~Q(role=Case.EXAMPLE) | Q(before=""), run=None)
        due = due.alias(is_extra=~Q(role__in=Case.DECISIVE_ROLES))
        self._due = deque(
            due.order_by("is_extra", "is_retry", "number").values_list("pk", flat=True)
        )
        # A probe has the inputs and passages of one of the examples.
        has_probes = due.filter(role=Case.PROBE).exists()
        self._guards_probes = has_probes and bool(withheld_ids(self._job.cases.all()))
        return []

    def start(self, count: int) -> list[StartedRun]:
        started = [self._start_run(self._due.popleft()) for _ in range(min(count, len(self._due)))]
        if started:
            self._row.update(started=F("started") + len(started))
        return started

    def _start_run(self, case_id: int) -> StartedRun:
        [case] = sql.load(Case, {"id": case_id})
        run = create_run(self._job.version, self._setup_of(case))
        sql.update(Case, {"id": case_id}, {"run_id": run.id})
        return StartedRun(run.id, case.role == Case.RIVAL)

    def _setup_of(self, case: Case) -> RunQueued:
        setup = self._job.run_setups[case.role == Case.RIVAL]
        is_probe = case.role == Case.PROBE
        is_guarded = self._guards_probes if is_probe else is_withheld_draft(case.example)
        return build_trial_setup(setup, case.example, is_guarded=is_guarded)

    def record(self, run_id: str, state: State) -> None:
        """Store nothing, because the run's events are the case's result."""

    def conclude(self, halt: Ending | None) -> Ending | None:
        outcomes = Outcomes(self._job)
        status, reason, self._is_calibrated = conclude_job(outcomes, halt)
        judged = outcomes.judged(Case.EXAMPLE).values()
        self._runs_by_digest = {digest(result.example): result.run for result in judged}
        return Ending(status, reason)

    def finish(self, ending: Ending) -> None:
        """Store the job's conclusion, and link each example to the run that judged it."""
        loop_id = self._row.values_list("version__loop", flat=True).get()
        lock(Lock.EXAMPLES, loop_id)
        self._row.update(status=ending.status, reason=ending.reason)
        node, basis = self._row.values_list("node_now", "basis").get()
        if self._is_calibrated is not None:
            passed = self._is_calibrated
            Calibration(
                self.batch_id, loop_id=loop_id, node=node, basis=basis, passed=passed
            ).save()
        for key, run in self._runs_by_digest.items():
            where = {"loop_id": loop_id, "node": node, "digest": key}
            sql.update(Example, where, {"judged_in_id": run, "round": 1})

    def prices(self) -> Mapping[str, Price | None]:
        setups = self._row.get().run_setups
        return {model: price for setup in setups for model, price in setup.prices.items()}

    def reopen(self) -> None:
        self._retry(failed_cases(self.batch_id))

    def _retry(self, cases: QuerySet[Case]) -> None:
        retried = cases.update(run=None, is_retry=True)
        self._row.update(status=RUNNING, reason="", started=F("started") - retried)
