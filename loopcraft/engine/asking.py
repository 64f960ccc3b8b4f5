"""Getting a usable reply from a model: when to ask again, how, and when to give up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Generic, TypeVar

from judges.answers import UnreadableReply
from judges.prompt import with_complaint
from loopcraft.engine.events import CallCompleted, CallFailed, Charge, RunEnded, Status
from loopcraft.engine.state import Attempt, Spend, State
from loopcraft.gateway.calls import Request
from loopcraft.gateway.prices import Price
from loopcraft.spec.loop import Settings

T = TypeVar("T")

# A question is put once, and repeated at most twice.
MAX_ASKS = 3
FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 900


@dataclass(frozen=True)
class Ask:
    """One call to make. `ahead` must fit the budget too, but is not spent yet."""

    request: Request
    reserved: Charge
    note: str | None = None
    wait_seconds: float = 0
    ahead: Spend = field(default_factory=Spend)
    part: str = ""


@dataclass(frozen=True)
class Calls:
    """The step of starting these calls, and of waiting for one in flight to end."""

    asks: tuple[Ask, ...] = ()


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T


@dataclass(frozen=True)
class Unanswered:
    """`complaint` says why the last reply, if there was one, could not be read."""

    complaint: str | None = None


def worst_charge(price: Price | None, request: Request, extra_input: int = 0) -> Charge:
    usage = request.worst_usage()
    usage = replace(usage, input_tokens=usage.input_tokens + extra_input)
    return Charge(usage, price.worst_cost(usage) if price else None, estimated=True)


@dataclass(frozen=True)
class Exchange:
    """The attempts so far at getting one reply from one model."""

    retries: int
    price: Price | None
    attempts: tuple[Attempt, ...] = ()
    refused_parameters: tuple[str, ...] = ()
    part: str = ""

    @classmethod
    def of(cls, settings: Settings, state: State, model: str, part: str = "") -> "Exchange":
        attempts, refused = state.attempts.get(part, ()), state.refused_parameters.get(model, ())
        return cls(settings.retries, state.setup.prices[model], attempts, refused, part)

    @property
    def replies(self) -> list[CallCompleted]:
        return [attempt for attempt in self.attempts if isinstance(attempt, CallCompleted)]

    def reading(self, read: Callable[[CallCompleted], T]) -> Answer[T] | Unanswered:
        if not self.replies:
            return Unanswered()
        try:
            return Answer(read(self.replies[-1]))
        except UnreadableReply as error:
            return Unanswered(str(error))

    def ask_for_json(
        self, request: Request, complaint: str | None, whose: str = "judge"
    ) -> Ask | RunEnded:
        if complaint is None:
            return self.ask(request, None)
        subject = f"The {whose}'s reply{f' ({self.part})' if self.part else ''} could not be read"
        if len(self.replies) == MAX_ASKS:
            return _give_up(f"{subject} in {MAX_ASKS} tries: {complaint}.")
        again = replace(request, messages=with_complaint(request.messages, complaint))
        return self.ask(again, f"{subject}: {complaint}.")

    def ask(self, request: Request, note: str | None) -> Ask | RunEnded:
        """The next attempt at `request`, in the light of those so far."""
        room = request.max_output_tokens * 2 ** sum(reply.cut_off for reply in self.replies)
        request = replace(request, max_output_tokens=room, without=self.refused_parameters)
        step = Ask(request, worst_charge(self.price, request), note, part=self.part)
        since_reply = takewhile(lambda a: isinstance(a, CallFailed), reversed(self.attempts))
        failures = [attempt.failure for attempt in since_reply if isinstance(attempt, CallFailed)]
        if not failures:
            return step
        failure = failures[0]
        if failure.kind == "refused":
            return _give_up(f"{failure.message}.")
        if failure.kind == "unsupported":
            note = f"Asked again without “{failure.parameter}”, which it refused."
            return replace(step, note=note)
        if failure.kind == "interrupted":
            return replace(step, note="Asked again, since the last call was interrupted.")
        tries = sum(earlier.kind == "transient" for earlier in failures)
        if tries > self.retries:
            return _give_up(f"{failure.message}{f', after {tries} tries' if tries > 1 else ''}.")
        wait = min(FIRST_BACKOFF_SECONDS * 2 ** (tries - 1), MAX_BACKOFF_SECONDS)
        wait = max(wait, failure.retry_after or 0)
        if wait > MAX_RETRY_AFTER_SECONDS:
            return _give_up(f"{failure.message}, and asks for a wait of {wait / 60:.0f} minutes.")
        note = f"Retry {tries} of {self.retries}, after {round(wait, 1):g} s."
        return replace(step, note=note, wait_seconds=wait)


def _give_up(reason: str) -> RunEnded:
    return RunEnded(status=Status.ERROR, reason=reason)
