"""Check that a call fits its budgets, and work out its charge once it has ended."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from loopcraft.agents.calls import AgentReply
from loopcraft.base.money import dollars, round_up
from loopcraft.engine.events import CallCompleted, CallFailed, CallStarted, Charge
from loopcraft.engine.retries import CallRequest, worst_charge
from loopcraft.engine.state import Attempt, Spend
from loopcraft.gateway.calls import Failure, Reply, Usage
from loopcraft.gateway.prices import Price
from loopcraft.spec.loop import Settings

# Thinking allowances shrink in steps of 1/_STEPS of the range between minimum and full size.
_STEPS = 1024


class OverBudget(Exception):
    """A call could exceed a budget. The message says which, and is shown to the user."""


class OverMonthlyLimit(OverBudget):
    """A call could exceed the workspace's monthly limit, which no loop setting can raise."""


class MustWait(Exception):
    """The call must wait: other runs are ahead of it, or their calls in flight may free budget."""


class BatchHalted(Exception):
    """The run's batch has stopped. The run pauses, so that it can resume later."""


def find_shortfall(settings: Settings, spent: Spend, ask: CallRequest) -> str | None:
    """Return a message if the call and the calls that must follow it could exceed a budget."""
    needed = Spend.of(ask.reserved) + ask.ahead
    step = "The next draft and its evaluation" if ask.ahead.calls else "The next call"
    note = f" ({ask.note.rstrip('.')})" if ask.note else ""
    if (budget := settings.budget_usd) is not None:
        assert needed.cost_usd is not None and spent.cost_usd is not None, "checked before the run"
        if needed.cost_usd > (remaining := max(budget - spent.cost_usd, Decimal(0))):
            return (
                f"{step} could cost {dollars(needed.cost_usd)}, and {dollars(remaining)} "
                f"of the {dollars(budget)} budget is left{note}."
            )
    max_tokens = settings.max_tokens
    if max_tokens is not None and needed.tokens > max_tokens - spent.tokens:
        return (
            f"{step} could use {needed.tokens:,} tokens, and {max(max_tokens - spent.tokens, 0):,} "
            f"of the {max_tokens:,} allowed are left{note}."
        )
    return None


def fit_to_budget(ask: CallRequest, budgets: Sequence[tuple[Settings, Spend]]) -> CallRequest:
    """Shrink the default thinking allowances until the call fits every budget, if it can.

    Each budget is paired with the amount already spent. The allowances of the calls that must
    follow shrink in the same proportion, so that a draft's thinking leaves enough for its judge.
    """

    def exceeds_a_budget(candidate: CallRequest) -> bool:
        return any(find_shortfall(settings, spent, candidate) for settings, spent in budgets)

    if ask.minimum is None or not exceeds_a_budget(ask):
        return ask
    first_too_large = bisect_left(
        range(_STEPS), True, key=lambda steps: exceeds_a_budget(_scale_allowances(ask, steps))
    )
    return _scale_allowances(ask, max(first_too_large - 1, 0))


def _scale_allowances(ask: CallRequest, steps: int) -> CallRequest:
    """Return the call with its thinking allowances `steps` steps above their minimum."""
    assert ask.minimum is not None
    min_tokens, low, high = ask.minimum.thinking_tokens, ask.minimum.ahead, ask.ahead
    tokens = min_tokens + (ask.request.thinking_tokens - min_tokens) * steps // _STEPS
    request, cost = replace(ask.request, thinking_tokens=tokens), None
    if low.cost_usd is not None and high.cost_usd is not None:
        cost = round_up(low.cost_usd + (high.cost_usd - low.cost_usd) * steps / _STEPS)
    ahead = Spend(high.calls, low.tokens + (high.tokens - low.tokens) * steps // _STEPS, cost)
    reserved = worst_charge(ask.minimum.price, request)
    return replace(ask, request=request, reserved=reserved, ahead=ahead, minimum=None)


def settlement(started: CallStarted, price: Price | None, answer: Reply | Failure) -> Attempt:
    """Return the event that ends a call, with its charge.

    A call that may have been billed but reported no usage is charged its reservation.
    """
    charge = started.reserved
    if isinstance(answer, AgentReply) and answer.cost_usd is not None:
        charge = Charge(Usage(), answer.cost_usd)
    if answer.usage is not None:
        charge = Charge(answer.usage, price.cost(answer.usage) if price else None)
    if isinstance(answer, Failure):
        charge = charge if answer.maybe_billed else Charge(Usage(), Decimal(0))
        return CallFailed(
            node=started.node, round=started.round, call=started.call, failure=answer, charge=charge
        )
    return CallCompleted(
        node=started.node,
        round=started.round,
        call=started.call,
        text=answer.text,
        cut_off=answer.cut_off,
        tool_calls=answer.tool_calls,
        thinking=answer.thinking,
        logprobs=answer.logprobs,
        sources=answer.sources if isinstance(answer, AgentReply) else None,
        limit=started.limit,
        charge=charge,
    )
