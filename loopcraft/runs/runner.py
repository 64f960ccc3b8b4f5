"""Carrying a run on. Celery, the command line and Python all come through `advance`."""

import logging
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress

from django.db import DatabaseError

from judges.references import Edition
from judges.rules import registered_rules
from loopcraft.engine.asking import Calls
from loopcraft.engine.decide import next_step
from loopcraft.engine.evaluator import Read
from loopcraft.engine.events import (
    Event,
    NodeCompleted,
    NodeStarted,
    ReferencesRead,
    RunEnded,
    RunPaused,
    RunResumed,
    RunStarted,
    Status,
)
from loopcraft.errors import LoopCraftError, StorageError, UsageError
from loopcraft.gateway.secrets import scrub_error
from loopcraft.runs.calling import Caller
from loopcraft.runs.journal import Journal
from loopcraft.runs.leases import Lease, LeaseLost, let_go
from loopcraft.runs.references import read_reference
from loopcraft.spec.loop import Evaluator

log = logging.getLogger(__name__)


def advance(lease: Lease, stop: threading.Event, on_change: Callable[[str], None]) -> None:
    """Until the run ends, or `stop` is set and it is handed back. Raises StorageError."""
    try:
        with suppress(LeaseLost):
            try:
                _Runner(Journal(lease, on_change), stop).run()
            except (LeaseLost, StorageError, DatabaseError):
                raise
            except Exception as error:
                # Left unended, the run would be taken up and fail in the same way for ever.
                _Runner(Journal(lease, on_change), stop).fail(error)
    finally:
        let_go(lease)


class _Runner:
    def __init__(self, journal: Journal, stop: threading.Event) -> None:
        self.journal = journal
        self.lease = journal.lease
        self.loop = journal.loop
        self.stop = stop
        self.caller = Caller(journal, self._must_stop)

    def run(self) -> None:
        journal = self.journal
        journal.add(RunStarted() if journal.state.node is None else RunResumed())
        self.caller.write_off("its process ended before the reply came")
        try:
            while journal.state.status == Status.RUNNING:
                if journal.state.in_flight and self._must_stop():
                    self.caller.wind_up()
                self._take(next_step(self.loop, journal.state))
        finally:
            self.caller.abandon()
        journal.save()

    def _take(self, step: Calls | Read | list[Event]) -> None:
        journal = self.journal
        # A reply that was paid for still becomes its draft or its round.
        completes = isinstance(step, list) and isinstance(step[0], NodeCompleted)
        can_stop = not journal.state.in_flight
        if can_stop and self.lease.cancelled and not completes:
            journal.add(RunEnded(status=Status.CANCELLED, reason="A person cancelled the run."))
        elif isinstance(step, Calls):
            if can_stop and self._must_stop() and not self.lease.cancelled:
                journal.add(RunPaused())
            else:
                self.caller.make(step.asks)
        else:
            events = [self._read(step)] if isinstance(step, Read) else step
            journal.add(*events)
            if self._may_be_slow(events[-1]):
                journal.save()

    def fail(self, error: Exception) -> None:
        reason = str(error)
        if not isinstance(error, LoopCraftError):
            log.error("%s", scrub_error("".join(traceback.format_exception(error))))
            reason = f"LoopCraft itself failed, which is a bug: {scrub_error(repr(error))}"
        self.caller.write_off("the run failed")
        self.journal.add(RunEnded(status=Status.ERROR, reason=reason))
        self.journal.save()

    def _read(self, step: Read) -> ReferencesRead | RunEnded:
        state = self.journal.state
        try:
            texts = {path: read_reference(path, state.setup.folder) for path in step.paths}
        except UsageError as error:
            return RunEnded(status=Status.ERROR, reason=f"A reference is missing. {error}")
        editions = tuple(Edition.of(path, text) for path, text in texts.items())
        return ReferencesRead(node=state.node, round=state.round, editions=editions, texts=texts)

    def _may_be_slow(self, event: Event) -> bool:
        """Files, checks and rules can take seconds. Every other step takes no time."""
        if not isinstance(event, NodeStarted):
            return False
        node = self.loop.nodes[event.node or ""]
        if isinstance(node, Evaluator):
            return bool(node.references or (node.rubric and node.rubric.checks))
        return bool(registered_rules())

    def _must_stop(self) -> bool:
        if self.lease.lost:
            raise LeaseLost
        return self.lease.cancelled or self.stop.is_set()
