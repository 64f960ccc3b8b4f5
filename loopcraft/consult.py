"""One question to one model outside any run: a run's retries and budget, with no database."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TypeVar

from loopcraft.engine.asking import Answer, Ask, Exchange
from loopcraft.engine.budget import settlement, shortfall
from loopcraft.engine.events import CallCompleted, CallFailed, CallStarted, Charge, RunEnded
from loopcraft.engine.state import Spend
from loopcraft.errors import JudgeError, LoopCraftError
from loopcraft.gateway import client
from loopcraft.gateway.calls import Failure, Reply, Request
from loopcraft.gateway.connections import Endpoint
from loopcraft.gateway.errand import Errand
from loopcraft.gateway.failures import timed_out
from loopcraft.gateway.names import local_source
from loopcraft.gateway.prices import Price
from loopcraft.spec.loop import Settings

T = TypeVar("T")

NO_BUDGET = Settings()
# It is entered before each call, and given what that cost.
Meter = Callable[[Ask], AbstractContextManager[list[Charge]]]


def unmetered(ask: Ask) -> AbstractContextManager[list[Charge]]:
    return nullcontext([])


def consult(
    request: Request,
    read: Callable[[CallCompleted], T],
    settings: Settings = NO_BUDGET,
    price: Price | None = None,
    endpoint: Endpoint | None = None,
    meter: Meter = unmetered,
) -> tuple[T, Spend]:
    """What `read` makes of the reply, and what that took. Raises JudgeError."""
    if settings.budget_usd is not None and price is None:
        raise JudgeError(f"There is a dollar budget, but {request.model} has no known price.")
    exchange, spent = Exchange(settings.retries, price), Spend()
    while not isinstance(reading := exchange.reading(read), Answer):
        ask = exchange.ask_for_json(request, reading.complaint)
        if isinstance(ask, RunEnded):
            raise JudgeError(ask.reason)
        if reason := shortfall(settings, spent, ask):
            raise JudgeError(reason)
        time.sleep(ask.wait_seconds)
        started = CallStarted(call=spent.calls + 1, model=request.model, reserved=ask.reserved)
        with meter(ask) as charges:
            attempt = settlement(started, price, send_once(ask.request, settings, endpoint))
            charges.append(attempt.charge)
        spent += Spend.of(attempt.charge)
        refused = exchange.refused_parameters
        if isinstance(attempt, CallFailed) and attempt.failure.parameter:
            refused += (attempt.failure.parameter,)
        attempts = (*exchange.attempts, attempt)
        exchange = replace(exchange, attempts=attempts, refused_parameters=refused)
    return reading.value, spent


def send_once(request: Request, settings: Settings, endpoint: Endpoint | None) -> Reply | Failure:
    if not client.is_ready(request.model, endpoint):
        try:
            client.prepare(request.model, lambda progress: None, endpoint)
        except LoopCraftError as error:
            raise JudgeError(str(error)) from None
    timeout = settings.timeout_seconds or client.default_timeout(request.model)
    # Closing a stream is what stops a local model.
    streams, done = local_source(request.model), threading.Event()
    errand = Errand(
        lambda tell: client.send(request, timeout, tell if streams else None, endpoint), done
    )
    try:
        return errand.result() if done.wait(timeout) else timed_out(request.model, timeout)
    finally:
        errand.abandon()
