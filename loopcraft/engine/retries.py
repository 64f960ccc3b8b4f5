"""Get a usable reply from a model: decide when to retry, how, and when to give up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Generic, TypeVar

from judges.llm.answers import UnreadableReply
from judges.llm.probability import ANSWER_FORM
from judges.llm.prompt import with_retry_note
from loopcraft.base.frozen import replace
from loopcraft.engine.advice import Advisor, error
from loopcraft.engine.events import (
    CallCompleted,
    CallFailed,
    CallStarted,
    Charge,
    RunEnded,
    TokenLimit,
)
from loopcraft.engine.state import Attempt, Spend, State
from loopcraft.engine.token_limits import (
    MAX_DOUBLINGS,
    ObservedLimits,
    has_thought,
    prepare_request,
    ran_out_while_thinking,
    token_limit_for,
)
from loopcraft.gateway.calls import THINKING_ALLOWANCE, Failure, Request
from loopcraft.gateway.prices import Price
from loopcraft.gateway.profiles import Profile
from loopcraft.spec.loop import Settings

T = TypeVar("T")

# A request is sent once, and repeated at most twice if its reply is unusable.
MAX_ATTEMPTS = 3
# An interrupted call may have been billed, so it is not repeated for ever.
MAX_INTERRUPTIONS = 5
FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 900
# The code of the warning that an optional call was not made.
CALL_SKIPPED = "CALL_SKIPPED"

_THOUGHT_TOO_LONG = "Its thinking used up the token limit, so it is asked again with a higher one."
_NO_TEXT_YET = "It was cut off before any text, so it is asked again with a higher token limit."


@dataclass(frozen=True)
class CallRequest:
    """A model call that the engine wants to make.

    `ahead` is the worst case of the calls that must follow it. That must fit the budget too, but is
    not spent yet.
    """

    request: Request
    reserved: Charge
    note: str | None = None
    wait_seconds: float = 0
    ahead: Spend = field(default_factory=Spend)
    part: str = ""
    doublings: int = 0
    # What the call and `ahead` need with every default thinking allowance at its minimum. None if
    # nothing can shrink.
    minimum: "Minimum | None" = None
    # Whether the run goes on without this call if no budget can pay for it.
    is_optional: bool = False

    def started(self, call: int, node: str | None = None, round: int | None = None) -> CallStarted:
        request = self.request
        return CallStarted(
            node=node,
            round=round,
            call=call,
            model=request.model,
            reserved=self.reserved,
            note=self.note,
            part=self.part,
            limit=TokenLimit(request.max_output_tokens, request.thinking_tokens, self.doublings),
        )


@dataclass(frozen=True)
class Minimum:
    price: Price | None
    thinking_tokens: int
    ahead: Spend = field(default_factory=Spend)


@dataclass(frozen=True)
class Calls:
    """A step that starts these calls and then waits for any call in flight to end."""

    asks: tuple[CallRequest, ...] = ()


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T


@dataclass(frozen=True)
class Unanswered:
    """There is no usable reply yet. `parse_error` says why the last reply was unreadable."""

    parse_error: str | None = None


def worst_charge(price: Price | None, request: Request, extra_input: int = 0) -> Charge:
    """Return the most that the request can cost, with `extra_input` more input tokens."""
    usage = request.worst_usage()
    usage = replace(usage, input_tokens=usage.input_tokens + extra_input)
    return Charge(usage, price.worst_cost(usage) if price else None, estimated=True)


@dataclass(frozen=True)
class Exchange:
    """The attempts so far at getting one reply from one model."""

    retries: int
    price: Price | None
    profile: Profile
    advisor: Advisor
    learned: ObservedLimits = field(default_factory=ObservedLimits)
    attempts: tuple[Attempt, ...] = ()
    part: str = ""

    @classmethod
    def of(cls, settings: Settings, state: State, model: str, part: str = "") -> "Exchange":
        setup, learned = state.setup, state.learned.get(model, ObservedLimits())
        if (price := setup.prices[model]) and learned.highest_cost:
            price = replace(price, per_call=learned.highest_cost)
        return cls(
            settings.retries,
            price,
            setup.profile(model),
            Advisor(model, setup.connections.get(model), state.node),
            learned,
            state.attempts.get(part, ()),
            part,
        )

    @property
    def replies(self) -> list[CallCompleted]:
        return [attempt for attempt in self.attempts if isinstance(attempt, CallCompleted)]

    def parse_reply(self, read: Callable[[CallCompleted], T]) -> Answer[T] | Unanswered:
        """Parse the latest reply with `read`."""
        if not self.replies:
            return Unanswered()
        try:
            return Answer(read(self.replies[-1]))
        except UnreadableReply as error:
            return Unanswered(str(error))

    def ask_until_readable(
        self, request: Request, parse_error: str | None, role: str = "judge"
    ) -> CallRequest | RunEnded:
        """Return the next attempt at a readable reply, telling the model what was wrong before."""
        if parse_error is None:
            return self.ask(request, None)
        which = f" ({self.part})" if self.part else ""
        subject = f"The {role}'s reply{which} could not be read"
        last = self.replies[-1]
        if ran_out_while_thinking(last) and has_thought(last):
            return self.ask(request, None)
        if len(self.replies) == MAX_ATTEMPTS:
            reason = f"{subject} in {MAX_ATTEMPTS} tries: {parse_error}."
            return self.advisor.explain_unreadable_replies(reason, were_cut_off=last.cut_off)
        if not ran_out_while_thinking(last):
            form = ANSWER_FORM if request.logprobs else "the JSON"
            request = replace(
                request, messages=with_retry_note(request.messages, parse_error, form)
            )
        return self.ask(request, f"{subject}: {parse_error}.")

    def ask(self, request: Request, note: str | None) -> CallRequest | RunEnded:
        """Return the next attempt at `request`, or the run's ending if it is time to give up."""
        step = self._apply_token_limit(request, note)
        since_reply = takewhile(lambda a: isinstance(a, CallFailed), reversed(self.attempts))
        failures = [attempt.failure for attempt in since_reply if isinstance(attempt, CallFailed)]
        if not failures or isinstance(step, RunEnded):
            return step
        return self._retry(step, failures)

    def _retry(self, step: CallRequest, failures: list[Failure]) -> CallRequest | RunEnded:
        """Return the call to make after these failures, latest first, or else the run's ending."""
        failure = failures[0]
        if failure.kind == "refused":
            return self.advisor.explain_failed_call(f"{failure.message}.", failure.cause)
        if failure.parameter == THINKING_ALLOWANCE:
            return replace(
                step, note="Asked again with a lower token limit, as the server demands."
            )
        if failure.kind == "unsupported":
            note = f"Asked again without “{failure.parameter}”, which it refused."
            return replace(step, note=note)
        if failure.kind == "interrupted":
            if sum(earlier.kind == "interrupted" for earlier in failures) >= MAX_INTERRUPTIONS:
                reason = (
                    f"The call to {step.request.model} was interrupted {MAX_INTERRUPTIONS} times."
                )
                return error(reason, "Find out why LoopCraft keeps stopping, then run it again.")
            return replace(step, note="Asked again, since the last call was interrupted.")
        tries = sum(earlier.kind == "transient" for earlier in failures)
        if tries > self.retries:
            after = f", after {tries} tries" if tries > 1 else ""
            return self.advisor.explain_failed_call(f"{failure.message}{after}.", failure.cause)
        wait = min(FIRST_BACKOFF_SECONDS * 2 ** (tries - 1), MAX_BACKOFF_SECONDS)
        wait = max(wait, failure.retry_after or 0)
        if wait > MAX_RETRY_AFTER_SECONDS:
            reason = f"{failure.message}, and asks for a wait of {wait / 60:.0f} minutes."
            return self.advisor.explain_failed_call(reason, failure.cause)
        note = f"Retry {tries} of {self.retries}, after {round(wait, 1):g} s."
        return replace(step, note=note, wait_seconds=wait)

    def _apply_token_limit(self, request: Request, note: str | None) -> CallRequest | RunEnded:
        """Return the call with its token limit, or an ending if thinking needs too much."""
        limit = self._next_limit(request)
        min_thinking = 0 if request.max_thinking_tokens is None else limit.thinking
        if self.replies and ran_out_while_thinking(last := self.replies[-1]):
            # Without a higher limit, a retry would be cut off in the same way and still be billed.
            if len(self.replies) == MAX_ATTEMPTS or limit.total <= last.limit.total:
                return self.advisor.explain_endless_thinking(
                    last.limit.total, has_an_allowance=limit.thinking > 0
                )
            min_thinking = max(min_thinking, last.limit.total + 1 - limit.text)
            note = _THOUGHT_TOO_LONG if has_thought(last) else _NO_TEXT_YET
        request = prepare_request(request, self.profile, self.learned, limit)
        minimum = Minimum(self.price, min_thinking) if min_thinking < limit.thinking else None
        reserved = worst_charge(self.price, request)
        return CallRequest(
            request, reserved, note, part=self.part, doublings=limit.doublings, minimum=minimum
        )

    def _next_limit(self, request: Request) -> TokenLimit:
        doublings = self.learned.doublings.get(self.advisor.node, 0)
        limit = token_limit_for(request, self.profile, self.learned, doublings)
        if not self.replies or not (last := self.replies[-1]).cut_off:
            return limit
        is_new_allowance = limit.thinking and not last.limit.thinking
        is_a_chosen_maximum = limit.thinking and request.max_thinking_tokens is not None
        if ran_out_while_thinking(last) and (is_new_allowance or is_a_chosen_maximum):
            return limit
        doublings = max(doublings, min(last.limit.doublings + 1, MAX_DOUBLINGS))
        return token_limit_for(request, self.profile, self.learned, doublings)
