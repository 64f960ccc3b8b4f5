"""An alignment as a batch. Each stage's cases are added when the stage before it has ended."""

from django.db.models import F

from loopcraft.base.formatting import counted
from loopcraft.calibration.alignment.plan import proposal_setup
from loopcraft.calibration.alignment.result import ALIGNMENT_JSON
from loopcraft.calibration.alignment.search import Search
from loopcraft.calibration.jobs import add_cases
from loopcraft.calibration.models import Case, Job
from loopcraft.calibration.outcomes import Outcomes
from loopcraft.calibration.unjudged import unjudged_texts
from loopcraft.calibration.work import JobWork, failed_cases
from loopcraft.engine.events import RunQueued, Status
from loopcraft.errors import UsageError
from loopcraft.runs.batches.leases import locked_batch
from loopcraft.runs.batches.work import Ending


class AlignmentWork(JobWork):
    _result = ""

    def _setup_of(self, case: Case) -> RunQueued:
        if case.role == Case.PROPOSAL:
            setup = proposal_setup(self._job.run_setups[-1], case.example.inputs)
        else:
            setup = super()._setup_of(case)
        return setup.model_copy(update={"document": case.document})

    def conclude(self, halt: Ending | None) -> Ending | None:
        if halt:
            return halt
        outcomes = Outcomes(self._job)
        if unjudged := unjudged_texts(outcomes, Case.EXAMPLE):
            count = counted(len(unjudged), "text")
            return Ending(unjudged[0].status, f"{count} got no verdict. {unjudged[0].reason}")
        search = Search(outcomes)
        if cases := search.next_cases():
            with locked_batch(self.batch_id):
                # Another process may have taken the batch over, and added them.
                if self._job.cases.count() == len(outcomes.cases):
                    add_cases(self._job, cases, first_number=len(outcomes.cases))
                    self._row.update(size=F("size") + len(cases))
            return None
        result = search.result()
        self._result = ALIGNMENT_JSON.dump_json(result).decode()
        return Ending(Job.DONE, result.summary)

    def finish(self, ending: Ending) -> None:
        result = self._result if ending.status == Job.DONE else ""
        self._row.update(status=ending.status, reason=ending.reason, result=result)

    def reopen(self) -> None:
        """Retry only the last stage's failed cases, since it rests on the earlier stages."""
        job = self._row.get()
        if job.status == Job.DONE:
            raise UsageError(f"Alignment {job.pk} is finished. Start a new one.")
        stage = job.cases.latest("number").role
        failed = failed_cases(self.batch_id).filter(role=stage)
        # A proposal's run has no round even when it succeeds.
        self._retry(failed.exclude(run__status=Status.FINISHED))
