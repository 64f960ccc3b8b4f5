"""Carrying a run on. Celery, the command line and Python all come through `advance`."""

import json
import logging
import math
import random
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.db import DatabaseError

from loopcraft.engine.asking import Ask
from loopcraft.engine.budget import OverBudget, settlement
from loopcraft.engine.decide import next_step
from loopcraft.engine.endings import at_a_limit
from loopcraft.engine.events import (
    CallStarted,
    Event,
    NodeCompleted,
    NodeStarted,
    RunEnded,
    RunPaused,
    RunResumed,
    RunStarted,
    Status,
)
from loopcraft.errors import LoopCraftError, StorageError
from loopcraft.gateway import client
from loopcraft.gateway.calls import Failure, Reply, Request
from loopcraft.gateway.failures import timed_out
from loopcraft.gateway.names import local_source
from loopcraft.gateway.secrets import scrub_error
from loopcraft.runs import ledger
from loopcraft.runs.errand import Errand
from loopcraft.runs.journal import Journal
from loopcraft.runs.leases import Lease, LeaseLost, let_go
from loopcraft.spec.loop import Evaluator

TICK_SECONDS = 0.1
SLOW_TICK_SECONDS = 0.5
# A call that is about to finish is worth waiting for, since it is paid for either way.
GRACE_SECONDS = 3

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

    def run(self) -> None:
        journal = self.journal
        journal.add(RunStarted() if journal.state.node is None else RunResumed())
        self._write_off_call("its process ended before the reply came")
        while journal.state.status == Status.RUNNING:
            step = next_step(self.loop, journal.state)
            # A reply that was paid for still becomes its draft or its round.
            completes = not isinstance(step, Ask) and isinstance(step[0], NodeCompleted)
            if self.lease.cancelled and not completes:
                journal.add(RunEnded(status=Status.CANCELLED, reason="A person cancelled the run."))
            elif not isinstance(step, Ask):
                journal.add(*step)
                if self._may_be_slow(step[-1]):
                    journal.save()
            elif self._must_stop():
                journal.add(RunPaused())
            else:
                self._ask(step)
        journal.save()

    def fail(self, error: Exception) -> None:
        reason = str(error)
        if not isinstance(error, LoopCraftError):
            log.error("%s", scrub_error("".join(traceback.format_exception(error))))
            reason = f"LoopCraft itself failed, which is a bug: {scrub_error(repr(error))}"
        self._write_off_call("the run failed")
        self.journal.add(RunEnded(status=Status.ERROR, reason=reason))
        self.journal.save()

    def _may_be_slow(self, event: Event) -> bool:
        """Checks can take seconds. Every other step between two calls takes no time."""
        node = self.loop.nodes[event.node or ""] if isinstance(event, NodeStarted) else None
        return isinstance(node, Evaluator) and bool(node.rubric.checks)

    def _must_stop(self) -> bool:
        if self.lease.lost:
            raise LeaseLost
        return self.lease.cancelled or self.stop.is_set()

    def _ask(self, ask: Ask) -> None:
        """Returns with nothing done if the run must stop first."""
        model = ask.request.model
        if not client.is_ready(model):
            self.journal.save()
            if not self._await(Errand(lambda tell: client.prepare(model, tell))):
                return
        if ask.wait_seconds:
            self.journal.save()
            # Jitter, so that runs that were limited together do not all come back together.
            until = time.monotonic() + ask.wait_seconds + random.uniform(0, 0.25)
            while time.monotonic() < until:
                if self._must_stop():
                    return
                time.sleep(TICK_SECONDS)
        if self._reserve(ask):
            self._settle(self._send(ask.request))

    def _reserve(self, ask: Ask) -> bool:
        state, settings = self.journal.state, self.loop.settings
        assert state.node is not None
        with self.journal.saving():
            # Read in this transaction, so that no call starts after a cancel was accepted.
            if self.lease.check_for_a_cancel():
                return False
            try:
                call = ledger.reserve(self.lease.run_id, settings, ask, state.node, state.round)
            except OverBudget as refusal:
                self.journal.add(at_a_limit(self.loop, Status.OUT_OF_BUDGET, str(refusal)))
                return False
            started = CallStarted(
                node=state.node,
                round=state.round,
                call=call,
                model=ask.request.model,
                reserved=ask.reserved,
                note=ask.note,
            )
            self.journal.add(started)
        return True

    def _send(self, request: Request) -> Reply | Failure:
        timeout = self.loop.settings.timeout_seconds or client.default_timeout(request.model)
        # Closing a stream is what stops a local model, and a hosted one costs less CPU whole.
        streams = self.lease.watched or local_source(request.model)
        call = Errand(lambda tell: client.send(request, timeout, tell if streams else None))
        if self._await(call, timeout, GRACE_SECONDS):
            return call.result()
        if not self._must_stop():
            return timed_out(request.model, timeout)
        why = "the run was cancelled" if self.lease.cancelled else "LoopCraft was stopped"
        return _interrupted(why)

    def _await(self, errand: Errand[Any], seconds: float = math.inf, grace: float = 0) -> bool:
        """Whether it finished. Meanwhile its news goes to whoever watches."""
        deadline, shown = time.monotonic() + seconds, None
        try:
            while not errand.is_done_within(
                TICK_SECONDS if self.lease.watched else SLOW_TICK_SECONDS
            ):
                if self._must_stop():
                    deadline = min(deadline, time.monotonic() + grace)
                if time.monotonic() >= deadline:
                    return False
                if self.lease.watched and (news := errand.news) and news != shown:
                    shown = news
                    self.journal.show(
                        json.dumps({"text": news} if isinstance(news, str) else asdict(news))
                    )
        finally:
            errand.abandon()
        errand.result()
        return True

    def _write_off_call(self, why: str) -> None:
        if self.journal.state.in_flight:
            self._settle(_interrupted(why))

    def _settle(self, answer: Reply | Failure) -> None:
        self.journal.add(settlement(self.journal.state, answer))


def _interrupted(why: str) -> Failure:
    return Failure("interrupted", f"The call was given up, since {why}", maybe_billed=True)
