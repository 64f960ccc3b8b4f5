"""Hand batches to workers. A worker gives each batch one thread, on which its scheduler waits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from loopcraft.celery import app
from loopcraft.database.transactions import writing
from loopcraft.runs.batches.leases import BatchLease, claim_batch, unclaimed_batches
from loopcraft.runs.batches.scheduler import Scheduler
from loopcraft.runs.batches.work import work_of
from loopcraft.runs.models import Batch
from loopcraft.runs.tasks import enqueue, stopping, task_context

# Per process. Further batches wait, oldest first, for one of these to end or for another worker.
MAX_BATCHES = 16

_schedulers: dict[int, threading.Thread] = {}
_schedulers_lock = threading.Lock()


def enqueue_batch(batch_id: int) -> None:
    """Give up this process's reservation of a batch, and wake a worker."""
    with writing(brief=True):
        Batch.objects.filter(pk=batch_id, lease_holder="").update(lease_expires=None)
    enqueue(advance_batches, batch_id)


def _wake_worker(changed_id: int) -> None:
    """Look for batches to schedule. The database says which, so the argument is not needed."""
    with task_context("The search for batches"):
        take_unclaimed_batches()


advance_batches = app.task(name="loopcraft.advance_batches")(_wake_worker)
# A queue can still hold tasks that an earlier release sent.
for _name in ("loopcraft.work_on_job", "loopcraft.work_on_experiment"):
    app.task(name=_name)(_wake_worker)


def take_unclaimed_batches() -> None:
    """Start a scheduler for each batch that needs one. A worker also calls this periodically."""
    with _schedulers_lock:
        for batch_id in [pk for pk, thread in _schedulers.items() if not thread.is_alive()]:
            del _schedulers[batch_id]
        # A kind that this release does not know is left for a newer worker.
        known = unclaimed_batches().filter(kind__in=list(settings.LOOPCRAFT_BATCH_KINDS))
        waiting = known.exclude(pk__in=list(_schedulers)).order_by("pk")
        free = MAX_BATCHES - len(_schedulers)
        for batch_id in list(waiting.values_list("pk", flat=True)[:free]):
            if not stopping.is_set() and (lease := claim_batch(batch_id, even_if_reserved=False)):
                thread = threading.Thread(target=_schedule, args=[lease], daemon=True)
                thread.start()
                _schedulers[batch_id] = thread


def _schedule(lease: BatchLease) -> None:
    with task_context(f"Batch {lease.batch_id}"):
        Scheduler(lease, work_of(lease.batch_id), stopping).run()


@contextmanager
def joining_schedulers() -> Iterator[None]:
    """Wait after the block, which must set `stopping`, until the batches' runs have paused."""
    try:
        yield
    finally:
        with _schedulers_lock:
            for thread in _schedulers.values():
                thread.join()
