"""A Celery worker on a thread of this process, with the reaper that finds it lost runs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from celery.worker import state
from django.db import DatabaseError, connection

from loopcraft.celery import app
from loopcraft.environment import whole_number
from loopcraft.errors import StorageError
from loopcraft.runs.leases import unheld_runs
from loopcraft.runs.tasks import advance_run, stopping

REAP_SECONDS = 0.5
# A run that waits in a long queue is unheld too, and need not be queued twice a second.
RESEND_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def embedded_worker(*chores: Callable[[], object], more_threads: int = 0) -> Iterator[None]:
    """The reaper does the chores each time round. On leaving, every run is handed back.

    `more_threads` are for other work, so that it never takes a single run's place.
    """
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=whole_number("LOOPCRAFT_CONCURRENCY", 64) + more_threads,
        without_heartbeat=True,
        without_gossip=True,
        without_mingle=True,
    )
    stopping.clear()
    state.should_stop = None
    reap = partial(_reap, chores)
    threads = [threading.Thread(target=work, daemon=True) for work in (worker.start, reap)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        state.should_stop = 0  # type: ignore[assignment]  # Celery reads it as an exit status.
        for thread in threads:
            thread.join()


def _reap(chores: Sequence[Callable[[], object]]) -> None:
    sent: dict[str, float] = {}
    while not stopping.is_set():
        try:
            unheld = unheld_runs()
            for chore in chores:
                chore()
        except (DatabaseError, StorageError) as error:
            log.error("Cannot look for runs to carry on: %s", error)
            stopping.wait(RESEND_SECONDS)
            continue
        now = time.monotonic()
        sent = {
            run: sent[run] for run in unheld if run in sent and now - sent[run] < RESEND_SECONDS
        }
        for run_id in unheld:
            if run_id not in sent:
                advance_run.delay(run_id)
                sent[run_id] = now
        stopping.wait(REAP_SECONDS)
    connection.close()
