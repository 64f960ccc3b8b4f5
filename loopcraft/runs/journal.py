"""Appending to a run's events, as the holder of its lease."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.utils import timezone

from loopcraft.engine import events
from loopcraft.engine.diagnosing import RunMarks, can_be_diagnosed, examine
from loopcraft.engine.result import best_round, result_of
from loopcraft.engine.state import Attempt, apply, fold
from loopcraft.runs import ledger, marks, statements
from loopcraft.runs.history import events_after
from loopcraft.runs.leases import Lease, LeaseLost, expiry
from loopcraft.runs.models import Event, LoopVersion, Run
from loopcraft.runs.search import index
from loopcraft.runs.writing import writing


def event_row(run_id: str, seq: int, event: events.Event) -> statements.Columns:
    data = event.model_dump_json()
    return {"run_id": run_id, "seq": seq, "ts": timezone.now(), "name": event.name, "data": data}


class Journal:
    """`add` moves the state on at once. `save` stores what was added, in one transaction.

    Whoever adds must save before anything slow, or a crash there would lose a finished call.
    """

    def __init__(self, lease: Lease, on_change: Callable[[str], None]) -> None:
        self.lease = lease
        stored = events_after(lease.run_id)
        self.state = fold(row.event for row in stored)
        self._version = LoopVersion.objects.get(runs=lease.run_id)
        self.loop = self.state.setup.limited(self._version.spec)
        self.seq = len(stored)
        self._unsaved: list[statements.Columns] = []
        self._unsettled: list[Attempt] = []
        self._marks: RunMarks = {}
        self._on_change = on_change

    def add(self, *new: events.Event) -> None:
        for event in new:
            if isinstance(event, events.RunEnded) and can_be_diagnosed(self.state, event.status):
                event = self._diagnosed(event)
            self.seq += 1
            self.state = apply(self.state, event)
            self._unsaved.append(event_row(self.lease.run_id, self.seq, event))
            if isinstance(event, Attempt):
                self._unsettled.append(event)

    def _diagnosed(self, ending: events.RunEnded) -> events.RunEnded:
        """Once, so that a result does not change as later runs come."""
        earlier = marks.recent(self._version.pk)
        diagnoses, self._marks = examine(self.loop, self.state, ending.status, earlier)
        return ending.model_copy(update={"diagnoses": tuple(diagnoses)})

    def save(self) -> None:
        if self._unsaved:
            with self.saving():
                pass

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Whatever is written inside stands or falls with the events."""
        with writing():
            for attempt in self._unsettled:
                ledger.settle(
                    self.lease.run_id, self.state.setup.batch, attempt.call, attempt.charge
                )
            yield
            best = best_round(self.loop, self.state)
            self._update(
                last_seq=self.seq,
                status=self.state.status.value,
                rounds=len(self.state.rounds),
                best_score=best.judgement.score if best else None,
                lease_expires=expiry() if self.state.status == events.Status.RUNNING else None,
                activity="",
            )
            statements.insert(Event, self._unsaved)
            if self.state.ended and self._unsaved:
                index(result_of(self.lease.run_id, self.loop, self.state), self.state.setup.inputs)
                # A carried run's first round is another's, and would count twice.
                if self._marks and not self.state.setup.carried:
                    marks.keep(self.lease.run_id, self._version.pk, self._marks)
        self._unsaved, self._unsettled = [], []
        self._on_change(self.lease.run_id)

    def show(self, activity: str) -> None:
        with writing():
            self._update(activity=activity)
        self._on_change(self.lease.run_id)

    def _update(self, **columns: object) -> None:
        ours = {"id": self.lease.run_id, "lease_epoch": self.lease.epoch}
        if not statements.update(Run, ours, columns):
            raise LeaseLost
