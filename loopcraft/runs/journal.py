"""Appending to a run's events, as the holder of its lease."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone

from judges.diagnoses import Diagnosis
from loopcraft.engine import events
from loopcraft.engine.diagnosing import RunMarks, can_be_diagnosed, examine
from loopcraft.engine.guarding import has_nothing_to_hide, may_withhold
from loopcraft.engine.result import Result, best_round, guarded_ending, result_of
from loopcraft.engine.state import Attempt, apply, fold
from loopcraft.runs import forgetting, ledger, marks, statements
from loopcraft.runs.audit.entries import AUDITED
from loopcraft.runs.history import events_after
from loopcraft.runs.leases import Lease, LeaseLost, expiry
from loopcraft.runs.models import Event, LoopVersion, Run
from loopcraft.runs.records import Records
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
        self._records = Records(lease.run_id, self.state.setup.started_by)
        self._on_change = on_change
        # Once it has ended here. The stored events may by then have lost their texts.
        self.result: Result | None = None

    def add(self, *new: events.Event) -> None:
        for event in new:
            for part in self._ending(event) if isinstance(event, events.RunEnded) else [event]:
                self._add(part)

    def _add(self, event: events.Event) -> None:
        before, self.state = self.state, apply(self.state, event)
        self.seq += 1
        self._unsaved.append(event_row(self.lease.run_id, self.seq, event))
        if isinstance(event, Attempt):
            self._unsettled.append(event)
        elif isinstance(event, AUDITED):
            self._records.note(self.seq, before, event, self.state)

    def _ending(self, ending: events.RunEnded) -> list[events.Event]:
        *caught, last = guarded_ending(self.loop, self.state, ending)
        assert isinstance(last, events.RunEnded)
        if can_be_diagnosed(self.state, ending.status):
            last = last.model_copy(update={"diagnoses": self._diagnoses(ending.status)})
        return [*caught, last]

    def _diagnoses(self, status: events.Status) -> tuple[Diagnosis, ...]:
        """Once, so that a result does not change as later runs come."""
        diagnoses, self._marks = examine(
            self.loop, self.state, status, marks.recent(self._version.pk)
        )
        return tuple(diagnoses)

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
            self._records.save()
            has_ended = self.state.ended and bool(self._unsaved)
            if has_ended:
                self._close()
        self._unsaved, self._unsettled = [], []
        if has_ended and self._keeps_texts_for == 0:
            forgetting.clear_the_log()
        self._on_change(self.lease.run_id)

    @property
    def _keeps_texts_for(self) -> float | None:
        """In days. A job's texts are examples, which their owner keeps."""
        is_an_example = self.state.setup.batch and not self.state.setup.experiment
        return None if is_an_example else self.loop.settings.keep_texts_days

    def _close(self) -> None:
        run_id, state, days = self.lease.run_id, self.state, self._keeps_texts_for
        self.result = result_of(run_id, self.loop, state)
        # A carried run's first round is another's, and would count twice.
        if self._marks and not state.setup.carried:
            marks.keep(run_id, self._version.pk, self._marks)
        if days == 0 and "unknown" not in (outcome for _, outcome in state.writes):
            forgetting.forget(run_id)
            return
        index(self.result, state.setup.inputs)
        if days is not None:
            self._update(forget_at=timezone.now() + timedelta(days=days))
        elif may_withhold(self.loop, state.setup) and has_nothing_to_hide(self.loop, state):
            self._update(is_guarded=False)

    def show(self, activity: str) -> None:
        with writing():
            self._update(activity=activity)
        self._on_change(self.lease.run_id)

    def _update(self, **columns: object) -> None:
        ours = {"id": self.lease.run_id, "lease_epoch": self.lease.epoch}
        if not statements.update(Run, ours, columns):
            raise LeaseLost
