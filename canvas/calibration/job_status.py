"""Say what a calibration job is, how far it is, and what can be done once it has ended."""

from collections.abc import Sequence
from typing import NamedTuple

from django.urls import reverse

from canvas.components.progress import Action, ProgressDisplay, spend_against_budget
from loopcraft.base.formatting import counted
from loopcraft.calibration.models import Job
from loopcraft.calibration.outcomes import cases_done, spend_of
from loopcraft.runs.models import Calibration

JOB_TITLES = {
    Job.CALIBRATION: "Calibration report",
    Job.ALIGNMENT: "Improving the judge",
    Job.REJUDGING: "Stored drafts, judged again",
}


class Badge(NamedTuple):
    status: str
    title: str = ""


def is_calibrated(job: Job) -> bool:
    return Calibration.objects.filter(batch=job.pk, passed=True).exists()


def job_badge(job: Job) -> Badge:
    if job.status != Job.DONE:
        return Badge(job.status)
    if job.kind == Job.CALIBRATION:
        return Badge("calibrated") if is_calibrated(job) else Badge("failed", "Calibration failed")
    return Badge("approved", "Accepted") if job.accepted_id else Badge(job.status)


def job_progress(job: Job, next_steps: Sequence[Action] = ()) -> ProgressDisplay:
    if job.ended:
        status, title = job_badge(job)
        spend = spend_against_budget(job.batch, spend_of(job))
        return ProgressDisplay(status, job.reason, spend, status_title=title, actions=next_steps)
    done = cases_done(job)
    return ProgressDisplay.running(
        job.batch,
        spend_of(job),
        f"{done:,} of {counted(job.size, 'text')}",
        done=done,
        total=job.size,
        cancel_url=reverse("cancel-job", args=[job.pk]),
        poll_url=reverse("job", args=[job.pk]),
    )
