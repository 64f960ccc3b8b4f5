"""Who may carry a run on: one holder at a time, for as long as its heart beats."""

import threading
import time
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import Error, connection, transaction
from django.db.models import BooleanField, F, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from loopcraft.engine.events import ACTIVE, Status
from loopcraft.errors import StorageError
from loopcraft.runs import statements
from loopcraft.runs.models import Run
from loopcraft.runs.writing import is_sqlite, writing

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


def held_here() -> int:
    return len(_held)


def _without_a_lease() -> QuerySet[Run]:
    expired = Q(lease_expires__lt=timezone.now())
    if not is_sqlite():
        # While it was down nobody could renew, and holders may have replies to store.
        has_been_up = f"pg_postmaster_start_time() < now() - interval '{LEASE_SECONDS} s'"
        expired &= Q(RawSQL(has_been_up, (), BooleanField()))
    to_be_ended = Q(status=Status.WAITING, cancel_requested=True)
    return Run.objects.filter(Q(lease_expires=None) | expired, Q(status__in=ACTIVE) | to_be_ended)


def unheld_runs(most: int) -> list[str]:
    """The runs that need a worker and that nobody is carrying on, oldest first."""
    single = _without_a_lease().exclude(batch__lanes__gt=0)
    runs = single.order_by("created").values_list("id", flat=True)[:most]
    return [run_id for run_id in runs if run_id not in _held]


def claim(run_id: str) -> Lease | None:
    """The only way that a run starts or resumes. The caller must `let_go` of the lease."""
    # Our own leases expire too when the machine sleeps, but their threads wake with it.
    if run_id in _held:
        return None
    row = _without_a_lease().filter(id=run_id)
    with writing(alone=False):
        if not row.update(lease_epoch=F("lease_epoch") + 1, lease_expires=expiry()):
            return None
        news = Run.objects.values_list(*_HEEDED).get(id=run_id)
        lease = Lease(run_id, epoch=news[0])
        lease.heed(*news)
        transaction.on_commit(lambda: _hold(lease))
    return lease


def _hold(lease: Lease) -> None:
    global _heartbeat
    with _holding:
        _held[lease.run_id] = lease
        if _heartbeat is None or not _heartbeat.is_alive():
            _heartbeat = threading.Thread(target=_beat, name="loopcraft-heartbeat", daemon=True)
            _heartbeat.start()


def let_go(lease: Lease) -> None:
    with _holding:
        if _held.get(lease.run_id) is lease:
            del _held[lease.run_id]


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
        try:
            if time.monotonic() - renewed >= RENEW_SECONDS:
                _renew(list(leases.values()))
                renewed = time.monotonic()
            for run_id, *news in Run.objects.filter(id__in=leases).values_list("id", *_HEEDED):
                leases[run_id].heed(*news)
        except (StorageError, Error):
            # The run's own next write reports it.
            connection.close()
    connection.close()


def _renew(leases: list[Lease]) -> None:
    """One that was handed back meanwhile has no expiry, and must stay so.

    On PostgreSQL this waits for no lock, and a process that freezes in it holds none.
    """
    table, pairs = Run._meta.db_table, ", ".join(["(%s, %s)"] * len(leases))
    ours = (
        f"SELECT id FROM {table} WHERE id IN ({', '.join(['%s'] * len(leases))}) "
        f"AND (id, lease_epoch) IN (VALUES {pairs}) AND lease_expires IS NOT NULL"
    ) + ("" if is_sqlite() else " FOR NO KEY UPDATE SKIP LOCKED")
    values = [lease.run_id for lease in leases] + [v for h in leases for v in (h.run_id, h.epoch)]
    with writing() if is_sqlite() else nullcontext():
        sql = f"UPDATE {table} SET lease_expires = %s WHERE id IN ({ours})"
        statements.execute(sql, [expiry(), *values])
