"""Who may carry a run on: one holder at a time, for as long as its heart beats."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import DatabaseError, connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from loopcraft.engine.events import UNENDED
from loopcraft.errors import StorageError
from loopcraft.runs.models import Run
from loopcraft.runs.writing import writing

LEASE_SECONDS = 5
RENEW_SECONDS = 1
LOOK_SECONDS = 0.2


class LeaseLost(Exception):
    """Another process has taken the run over, so this one may write nothing more."""


@dataclass(eq=False)
class Lease:
    run_id: str
    epoch: int
    # Kept fresh by the heartbeat.
    cancelled: bool = False
    watched: bool = False
    lost: bool = False

    @property
    def row(self) -> QuerySet[Run]:
        """The run's row, or none once the lease has passed to someone else."""
        return Run.objects.filter(id=self.run_id, lease_epoch=self.epoch)

    def heed(self, run: Run) -> None:
        self.lost = run.lease_epoch != self.epoch
        self.cancelled = run.cancel_requested
        self.watched = run.watched_until is not None and run.watched_until > timezone.now()


_held: dict[str, Lease] = {}
_holding = threading.Lock()
_heartbeat: threading.Thread | None = None


def expiry() -> datetime:
    return timezone.now() + timedelta(seconds=LEASE_SECONDS)


def unheld_runs() -> QuerySet[Run]:
    """The runs that have not ended, and that nobody is carrying on."""
    free = Q(lease_expires=None) | Q(lease_expires__lt=timezone.now())
    # Our own leases expire too when the machine sleeps, but their threads wake with it.
    return Run.objects.filter(free, status__in=UNENDED).exclude(id__in=list(_held))


def claim(run_id: str) -> Lease | None:
    """The only way that a run starts or resumes. The caller must `let_go` of the lease."""
    global _heartbeat
    with writing():
        row = unheld_runs().filter(id=run_id)
        if not row.update(lease_epoch=F("lease_epoch") + 1, lease_expires=expiry()):
            return None
        run = Run.objects.get(id=run_id)
    lease = Lease(run_id, run.lease_epoch)
    lease.heed(run)
    with _holding:
        _held[run_id] = lease
        if _heartbeat is None or not _heartbeat.is_alive():
            _heartbeat = threading.Thread(target=_beat, name="loopcraft-heartbeat", daemon=True)
            _heartbeat.start()
    return lease


def let_go(lease: Lease) -> None:
    with _holding:
        _held.pop(lease.run_id, None)


def _beat() -> None:
    global _heartbeat
    renewed = time.monotonic()
    while True:
        time.sleep(LOOK_SECONDS)
        with _holding:
            leases = dict(_held)
            if not leases:
                _heartbeat = None
                break
        # The run's own next write reports a failing disk.
        with suppress(StorageError, DatabaseError):
            for run in Run.objects.filter(id__in=leases).defer("activity"):
                leases[run.id].heed(run)
            if time.monotonic() - renewed >= RENEW_SECONDS:
                renewed = time.monotonic()
                _renew([lease.run_id for lease in leases.values() if not lease.lost])
    connection.close()


def _renew(run_ids: list[str]) -> None:
    with writing():
        # A lease that was handed back meanwhile has no expiry, and must stay so.
        Run.objects.filter(id__in=run_ids).exclude(lease_expires=None).update(
            lease_expires=expiry()
        )
