"""Celery's part in a job: its lanes, and starting them again when they have died."""

import time

from loopcraft.celery import app
from loopcraft.lab.jobs import open_runs, work
from loopcraft.lab.models import Job
from loopcraft.runs.leases import LEASE_SECONDS
from loopcraft.runs.tasks import as_a_task, prompt, stopping
from loopcraft.runs.wakeups import wake_watchers


@app.task(name="loopcraft.work_on_job")
def work_on_job(job_id: int) -> None:
    with as_a_task(f"Job {job_id}"):
        work(job_id, stopping, wake_watchers)


def send_lanes(job: Job) -> None:
    for _ in range(job.lanes):
        prompt(work_on_job, job.pk)


class JobReaper:
    """A job is also idle between two cases, and a terminal's must not be taken from it then."""

    def __init__(self) -> None:
        self._idle_since: dict[tuple[int, int], float] = {}

    def __call__(self) -> None:
        now, idle = time.monotonic(), {}
        for job in Job.objects.filter(status=Job.RUNNING).only("started", "lanes"):
            if open_runs(job.pk).exists():
                continue
            since = self._idle_since.get((job.pk, job.started), now)
            if now - since < LEASE_SECONDS:
                idle[job.pk, job.started] = since
            else:
                send_lanes(job)
        self._idle_since = idle
