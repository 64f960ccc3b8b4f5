"""Append to a run's event log while holding its lease."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import timedelta
from functools import partial, reduce
from itertools import takewhile
from typing import NamedTuple, TypeVar

from django.utils import timezone

from loopcraft.base.event_loop import in_thread
from loopcraft.database import sql, threads
from loopcraft.engine import events
from loopcraft.engine.diagnoses import PastEvidence, RunMarks, can_be_diagnosed, diagnose_run
from loopcraft.engine.endings import best_round
from loopcraft.engine.result import Result, result_of, screened_ending
from loopcraft.engine.state import Attempt, State, apply
from loopcraft.engine.visibility import Audience, may_withhold, retention_days, visibility
from loopcraft.runs.budget.ledger import Ledger
from loopcraft.runs.budget.monthly_limit import HAS_LIMIT_SQL, hold_limit
from loopcraft.runs.execution.event_handlers import handle_event
from loopcraft.runs.execution.loading import StoredRun, parse_run, read_stored_run
from loopcraft.runs.governance import retention
from loopcraft.runs.models import Event, Run
from loopcraft.runs.queries import diagnosis_history
from loopcraft.runs.queries.search import index_run
from loopcraft.runs.workers.leases import Lease, LeaseLost, next_expiry

T = TypeVar("T")

# Working on a run with this much text may be slow, so that work is done on a thread.
LARGE_RUN_CHARACTERS = 100_000

OnSave = Callable[[str], Awaitable[None]]
# Runs inside a save's transaction, and returns an event to store with it, if any.
InTransaction = Callable[[Ledger], events.Event | None]


def build_event_row(run_id: str, seq: int, event: events.Event) -> sql.Columns:
    data = event.model_dump_json()
    return {"run_id": run_id, "seq": seq, "ts": timezone.now(), "name": event.name, "data": data}


class _UnsavedEvent(NamedTuple):
    before: State
    event: events.Event
    after: State
    row: sql.Columns


class Journal:
    """A run's state, and the events that have been added to it but not yet stored.

    `add` updates the state at once. `save` stores the added events in one transaction. Save before
    anything slow, or a crash could lose a finished call. Both are safe to retry after a failure.
    """

    def __init__(self, lease: Lease, on_save: OnSave, stored: StoredRun) -> None:
        self.lease = lease
        loop, history, self.state = parse_run(lease.run_id, stored.document, stored.rows)
        self.loop = self.state.setup.limited_loop(loop)
        self.recoveries = _count_recoveries(history)
        self._version_id = stored.version_id
        self._characters = _count_characters(stored)
        self._saved_count = len(history)
        self._unsaved: list[_UnsavedEvent] = []
        self._diagnosis_data: RunMarks = {}
        self._on_save = on_save
        # Set when the run ends in this process. The stored events may already be purged by then.
        self.result: Result | None = None

    @classmethod
    async def open(
        cls, lease: Lease, on_save: OnSave, stored: StoredRun | None = None
    ) -> "Journal":
        """Load a run. Raises NewerRun or UnreadableRun."""
        stored = stored or await threads.read(partial(read_stored_run, lease.run_id))
        if _count_characters(stored) > LARGE_RUN_CHARACTERS:
            return await in_thread(cls, lease, on_save, stored)
        return cls(lease, on_save, stored)

    @property
    def seq(self) -> int:
        return self._saved_count + len(self._unsaved)

    @property
    def unsaved_count(self) -> int:
        return len(self._unsaved)

    @property
    def is_large(self) -> bool:
        return self._characters > LARGE_RUN_CHARACTERS

    async def add(self, *new: events.Event) -> None:
        if not isinstance(ending := new[-1], events.RunEnded):
            self._append(new)
            return
        # Query before changing any state, so that a failure here can be retried.
        state = reduce(apply, new[:-1], self.state)
        past = await threads.read(
            partial(diagnosis_history.load_evidence, self._version_id, self.loop, state)
        )
        self._append(new[:-1])
        self._append(await self._compute(partial(self._build_ending, ending, past)))

    def _append(self, new: Iterable[events.Event]) -> None:
        for event in new:
            self._accept(self._prepare(event))

    def _prepare(self, event: events.Event) -> _UnsavedEvent:
        row = build_event_row(self.lease.run_id, self.seq + 1, event)
        return _UnsavedEvent(self.state, event, apply(self.state, event), row)

    def _accept(self, unsaved: _UnsavedEvent) -> None:
        self._unsaved.append(unsaved)
        self.state = unsaved.after
        self._characters += len(unsaved.row["data"])

    async def _compute(self, work: Callable[[], T]) -> T:
        """Call `work`, on a thread if guardrails or long texts could make it slow."""
        return await in_thread(work) if self.is_large or self.loop.guardrails.measures else work()

    def _build_ending(self, ending: events.Event, past: PastEvidence) -> list[events.Event]:
        """Return the events that end the run, with guardrails applied and diagnoses attached.

        Diagnoses are computed once, here, so that a result does not change as later runs arrive.
        """
        assert isinstance(ending, events.RunEnded)
        *caught, last = screened_ending(self.loop, self.state, ending)
        if can_be_diagnosed(self.state, ending.status):
            diagnoses, self._diagnosis_data = diagnose_run(
                self.loop, self.state, ending.status, past
            )
            last = last.model_copy(update={"diagnoses": tuple(diagnoses)})
        return [*caught, last]

    async def save(self, in_transaction: InTransaction | None = None) -> events.Event | None:
        """Store the added events, and return the event that `in_transaction` added, if any.

        `in_transaction` runs on a database thread, possibly twice. There, `lease.cancelled` is
        exact. Its event must not end the run.
        """
        if not (self._unsaved or in_transaction):
            return None
        result = shared = None
        if self.state.ended and self._unsaved:
            # Compute these first: guardrails can take seconds, which is too long for a transaction.
            result, shared = await self._compute(self._build_results)

        def store() -> _UnsavedEvent | None:
            ledger = self._begin()
            for unsaved in self._unsaved:
                if isinstance(attempt := unsaved.event, Attempt):
                    ledger.settle(unsaved.before.in_flight[attempt.call], attempt.charge)
            event = in_transaction(ledger) if in_transaction else None
            extra = self._prepare(event) if event else None
            if to_write := [*self._unsaved, *([extra] if extra else [])]:
                self._write(to_write)
            if shared:
                self._finalise(shared)
            return extra

        if extra := await threads.write(store):
            self._accept(extra)
        self._saved_count, self._unsaved, self.result = self.seq, [], result or self.result
        if result and retention_days(self.loop, self.state.setup) == 0:
            await threads.read(retention.truncate_wal)
        await self._on_save(self.lease.run_id)
        return extra.event if extra else None

    @property
    def _write_filter(self) -> sql.Columns:
        """Return the filter that matches the run's row only if this journal may still write.

        It includes `last_seq`, because a save may have committed even though its reply was lost.
        """
        return {
            "id": self.lease.run_id,
            "lease_epoch": self.lease.epoch,
            "last_seq": self._saved_count,
        }

    def _begin(self) -> Ledger:
        """Lock the run's row and refresh the cancel flag. Raises LeaseLost."""
        hold_limit()
        row = sql.select_one(
            Run, f"cancel_requested, {HAS_LIMIT_SQL}", self._write_filter, lock=True
        )
        if row is None:
            raise LeaseLost
        self.lease.cancelled = bool(row[0])
        return Ledger(self.lease.run_id, self.state.setup, has_a_monthly_limit=bool(row[1]))

    def _write(self, unsaved: Sequence[_UnsavedEvent]) -> None:
        run_id, state = self.lease.run_id, unsaved[-1].after
        best = best_round(self.loop, state)
        summary = {
            "last_seq": unsaved[-1].row["seq"],
            "status": state.status.value,
            "rounds": len(state.rounds),
            "best_score": best.judgement.score if best else None,
            "lease_expires": next_expiry() if state.status == events.Status.RUNNING else None,
            "activity": "",
        }
        sql.update(Run, {"id": run_id}, summary)
        sql.insert(Event, [item.row for item in unsaved])
        for item in unsaved:
            handle_event(run_id, item.row["seq"], item.before, item.event, item.after)

    def _build_results(self) -> tuple[Result, Result]:
        """Return the result for the run's caller, and the one that every role may see."""
        run_id, loop, state = self.lease.run_id, self.loop, self.state
        result = result_of(run_id, loop, state, Audience.INSPECTOR)
        if visibility(loop, state, Audience.VIEWER).trace:
            return result, result
        return result, result_of(run_id, loop, state, Audience.VIEWER)

    def _finalise(self, shared: Result) -> None:
        """Store an ended run's diagnosis data and search text, and apply its retention setting."""
        run_id, loop, state = self.lease.run_id, self.loop, self.state
        days = retention_days(loop, state.setup)
        # Skip a fork: its first round belongs to another run, and would be counted twice.
        if self._diagnosis_data and not state.setup.carried:
            diagnosis_history.save(run_id, self._version_id, self._diagnosis_data)
        if days == 0 and "unknown" not in (outcome for _, outcome in state.writes):
            retention.purge_run(run_id)
            return
        index_run(shared, state.setup.inputs)
        if days is not None:
            due = timezone.now() + timedelta(days=days)
            sql.update(Run, {"id": run_id}, {"forget_at": due})
        elif may_withhold(loop, state.setup) and visibility(loop, state, Audience.VIEWER).trace:
            sql.update(Run, {"id": run_id}, {"is_guarded": False})

    async def publish_activity(self, activity: str) -> None:
        """Publish a partial reply or a download's progress to the run's watchers."""
        update = partial(sql.update, Run, self._write_filter, {"activity": activity})
        if not await threads.write(update):
            raise LeaseLost
        await self._on_save(self.lease.run_id)


def _count_characters(stored: StoredRun) -> int:
    return sum(len(data) for _, data in stored.rows)


def _count_recoveries(history: Sequence[events.Event]) -> int:
    """Return how many times the run has been resumed since it last completed anything."""
    beginnings = (events.RunResumed, events.CommandStarted, events.ToolStarted)
    since_progress = takewhile(lambda event: isinstance(event, beginnings), reversed(history))
    return sum(isinstance(event, events.RunResumed) for event in since_progress)
