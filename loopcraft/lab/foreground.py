"""Carrying a job out while the caller waits, as the command line does."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from django.db import connection

from loopcraft.lab import jobs
from loopcraft.lab.models import Job
from loopcraft.runs.leases import LOOK_SECONDS


def carry_out(job: Job, stop: threading.Event, on_progress: Callable[[Job], None]) -> None:
    """Until it has ended. `stop` cancels it."""

    def lane() -> None:
        try:
            jobs.work(job.pk, stop, lambda run: None)
        finally:
            connection.close()

    with ThreadPoolExecutor(job.lanes) as pool:
        while not job.ended:
            lanes = [pool.submit(lane) for _ in range(job.lanes)]
            while wait(lanes, LOOK_SECONDS).not_done:
                job.refresh_from_db(fields=["started"])
                on_progress(job)
            for ended in lanes:
                ended.result()
            if stop.is_set():
                jobs.cancel(job.pk)
            job.refresh_from_db()
            on_progress(job)
            if not job.ended:
                # Another process holds its last runs.
                threading.Event().wait(LOOK_SECONDS)
