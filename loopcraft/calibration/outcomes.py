"""Read the outcomes of a job's cases from their runs."""

from functools import cached_property

from django.db.models import F
from pydantic import TypeAdapter

from judges.stats.calibration import Judged
from loopcraft.calibration.drafts import build_judged
from loopcraft.calibration.models import Case, Job
from loopcraft.database.pages import in_pages
from loopcraft.engine.events import UNFINISHED, Judgement, NodeCompleted, RunEnded
from loopcraft.engine.state import Spend
from loopcraft.runs.budget.ledger import spend_by_run
from loopcraft.runs.models import Call, Event, Run
from loopcraft.runs.queries.history import shared_reason
from loopcraft.spec.nodes import Evaluator

JUDGED_JSON = TypeAdapter(Judged)


def cases_done(job: Job) -> int:
    return job.started - Run.objects.filter(batch=job.pk, status__in=UNFINISHED).count()


def spend_of(job: Job) -> Spend:
    return sum(spend_by_run(Call.objects.filter(run__batch=job.pk)).values(), Spend())


class Outcomes:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.cases = list(job.cases.order_by("number"))
        self._judgements: dict[str, Judgement] = {}
        for row in in_pages(Event.objects.filter(run__batch=job.pk, name=NodeCompleted.name)):
            if isinstance(row.event, NodeCompleted) and isinstance(row.event.result, Judgement):
                self._judgements[row.run_id] = row.event.result

    @property
    def evaluator(self) -> Evaluator:
        return self.job.version.spec.evaluators[self.job.node]

    def of(self, *roles: str) -> list[Case]:
        """Return the cases that have any of these roles."""
        return [case for case in self.cases if case.role in roles]

    def judged(self, role: str) -> dict[int, Judged]:
        """Return a role's judged cases by case number.

        A repeat or a rival's case is keyed by the number of the example that it judges again.
        """
        results = ((case, self._result_of(case)) for case in self.of(role))
        return {c.number if c.again is None else c.again: result for c, result in results if result}

    def _result_of(self, case: Case) -> Judged | None:
        if case.role == Case.EXAMPLE and case.before:
            return JUDGED_JSON.validate_json(case.before)
        if case.run_id and case.run_id in self._judgements:
            return build_judged(case.example, case.run_id, self._judgements[case.run_id])
        return None

    def unjudged(self, *roles: str) -> list[Case]:
        return [case for case in self.of(*roles) if self._result_of(case) is None]

    def ending_of(self, case: Case) -> RunEnded | None:
        """Return how the run of a case with no verdict ended, or None if it has not."""
        return self._endings.get(case.run_id or "")

    def spend(self, role: str) -> Spend:
        return sum(
            (self._spends.get(case.run_id or "", Spend()) for case in self.of(role)), Spend()
        )

    def judges(self, *, rival: bool) -> tuple[str, ...]:
        return tuple(self.job.run_setups[rival].prices)

    @cached_property
    def _spends(self) -> dict[str, Spend]:
        return spend_by_run(Call.objects.filter(run__batch=self.job.pk))

    @cached_property
    def _endings(self) -> dict[str, RunEnded]:
        last = Event.objects.filter(run__batch=self.job.pk, run__rounds=0, seq=F("run__last_seq"))
        endings = {row.run_id: row.event for row in last if isinstance(row.event, RunEnded)}
        # An error can quote the text, and every role may read these reasons.
        guarded = last.filter(run__is_guarded=True, name=RunEnded.name)
        for run in guarded.values_list("run", flat=True):
            if run in endings:
                endings[run] = endings[run].model_copy(update={"reason": shared_reason(run)})
        return endings
