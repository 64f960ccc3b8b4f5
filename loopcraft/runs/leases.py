"""Who may carry a run on: one holder at a time, for as long as its heart beats."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import DatabaseError, connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from loopcraft.engine.events import ACTIVE, Status
from loopcraft.errors import StorageError
from loopcraft.runs import statements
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

    def check_for_a_cancel(self) -> bool:
        """Now, where the heartbeat's word would be a moment old."""
        [asked] = statements.select_one(Run, "cancel_requested", {"id": self.run_id})
        self.cancelled = bool(asked)
        return self.cancelled

    def heed(self, epoch: int, cancelled: bool, watched_until: datetime | None) -> None:
        self.lost = epoch != self.epoch
        self.cancelled |= cancelled
        self.watched = watched_until is not None and watched_until > timezone.now()


_HEEDED = ("lease_epoch", "cancel_requested", "watched_until")
_held: dict[str, Lease] = {}
_holding = threading.Lock()
_heartbeat: threading.Thread | None = None


def expiry() -> datetime:
    return timezone.now() + timedelta(seconds=LEASE_SECONDS)


def _without_a_lease() -> QuerySet[Run]:
    free = Q(lease_expires=None) | Q(lease_expires__lt=timezone.now())
    to_be_ended = Q(status=Status.WAITING, cancel_requested=True)
    return Run.objects.filter(free, Q(status__in=ACTIVE) | to_be_ended)


def unheld_runs() -> list[str]:
    """The runs that need a worker and that nobody is carrying on, oldest first."""
    single = _without_a_lease().exclude(batch__lanes__gt=0)
    runs = single.order_by("created").values_list("id", flat=True)
    return [run_id for run_id in runs if run_id not in _held]


def claim(run_id: str) -> Lease | None:
    """The only way that a run starts or resumes. The caller must `let_go` of the lease."""
    global _heartbeat
    with writing():
        # Our own leases expire too when the machine sleeps, but their threads wake with it.
        if run_id in _held:
            return None
        row = _without_a_lease().filter(id=run_id)
        if not row.update(lease_epoch=F("lease_epoch") + 1, lease_expires=expiry()):
            return None
        news = Run.objects.values_list(*_HEEDED).get(id=run_id)
    lease = Lease(run_id, epoch=news[0])
    lease.heed(*news)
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
            for run_id, *news in Run.objects.filter(id__in=leases).values_list("id", *_HEEDED):
                leases[run_id].heed(*news)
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
