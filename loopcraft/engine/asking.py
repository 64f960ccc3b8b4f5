"""Getting a usable reply from a model: when to ask again, how, and when to give up."""

from dataclasses import dataclass, field, replace
from itertools import takewhile

from loopcraft.engine.events import CallCompleted, CallFailed, Charge, RunEnded, Status
from loopcraft.engine.state import Spend, State
from loopcraft.gateway.calls import Request
from loopcraft.spec.loop import Settings

# A question is put once, and repeated at most twice.
MAX_ASKS = 3
FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 900


@dataclass(frozen=True)
class Ask:
    """The step of making one call. `ahead` must fit the budget too, but is not spent yet."""

    request: Request
    reserved: Charge
    note: str | None = None
    wait_seconds: float = 0
    ahead: Spend = field(default_factory=Spend)


def replies(state: State) -> list[CallCompleted]:
    return [attempt for attempt in state.attempts if isinstance(attempt, CallCompleted)]


def worst_charge(state: State, request: Request, extra_input: int = 0) -> Charge:
    usage = request.worst_usage()
    usage = replace(usage, input_tokens=usage.input_tokens + extra_input)
    price = state.setup.prices[request.model]
    return Charge(usage, price.worst_cost(usage) if price else None, estimated=True)


def ask(settings: Settings, state: State, request: Request, note: str | None) -> Ask | RunEnded:
    """The next attempt at `request`, in the light of this node's attempts so far."""
    request = replace(
        request,
        max_output_tokens=request.max_output_tokens * 2 ** sum(r.cut_off for r in replies(state)),
        without=state.refused_parameters.get(request.model, ()),
    )
    step = Ask(request, worst_charge(state, request), note)
    since_reply = takewhile(lambda a: isinstance(a, CallFailed), reversed(state.attempts))
    failures = [attempt.failure for attempt in since_reply if isinstance(attempt, CallFailed)]
    if not failures:
        return step
    failure = failures[0]
    if failure.kind == "refused":
        return _give_up(f"{failure.message}.")
    if failure.kind == "unsupported":
        return replace(step, note=f"Asked again without “{failure.parameter}”, which it refused.")
    if failure.kind == "interrupted":
        return replace(step, note="Asked again, since the last call was interrupted.")
    tries = sum(earlier.kind == "transient" for earlier in failures)
    if tries > settings.retries:
        return _give_up(f"{failure.message}{f', after {tries} tries' if tries > 1 else ''}.")
    wait = min(FIRST_BACKOFF_SECONDS * 2 ** (tries - 1), MAX_BACKOFF_SECONDS)
    wait = max(wait, failure.retry_after or 0)
    if wait > MAX_RETRY_AFTER_SECONDS:
        return _give_up(f"{failure.message}, and asks for a wait of {wait / 60:.0f} minutes.")
    note = f"Retry {tries} of {settings.retries}, after {round(wait, 1):g} s."
    return replace(step, note=note, wait_seconds=wait)


def _give_up(reason: str) -> RunEnded:
    return RunEnded(status=Status.ERROR, reason=reason)
