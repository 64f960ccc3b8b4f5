"""Whether a call can be afforded, and what it counts for once it is over."""

from decimal import Decimal

from loopcraft.engine.asking import Ask
from loopcraft.engine.events import CallCompleted, CallFailed, CallStarted, Charge
from loopcraft.engine.state import Attempt, Spend
from loopcraft.gateway.calls import Failure, Reply, Usage
from loopcraft.gateway.prices import Price
from loopcraft.money import dollars
from loopcraft.spec.loop import Settings


class OverBudget(Exception):
    """Says which budget a call could cross, in a sentence for a person."""


class NotYet(Exception):
    """The call must wait: other runs come first, or their calls in flight may yet leave enough."""


class Halted(Exception):
    """The run's experiment has stopped. The run waits, so that it can go on where it is."""


def shortfall(settings: Settings, spent: Spend, ask: Ask) -> str | None:
    needed = Spend.of(ask.reserved) + ask.ahead
    step = "The next draft and its evaluation" if ask.ahead.calls else "The next call"
    why = f" ({ask.note.rstrip('.')})" if ask.note else ""
    if (budget := settings.budget_usd) is not None:
        assert needed.cost_usd is not None and spent.cost_usd is not None, "checked before the run"
        if needed.cost_usd > (left := max(budget - spent.cost_usd, Decimal(0))):
            return (
                f"{step} could cost {dollars(needed.cost_usd)}, and {dollars(left)} "
                f"of the {dollars(budget)} budget is left{why}."
            )
    if (most := settings.max_tokens) is not None and needed.tokens > most - spent.tokens:
        return (
            f"{step} could use {needed.tokens:,} tokens, and {max(most - spent.tokens, 0):,} "
            f"of the {most:,} allowed are left{why}."
        )
    return None


def settlement(started: CallStarted, price: Price | None, answer: Reply | Failure) -> Attempt:
    """The end of a call. One that may have been billed unseen costs its reservation."""
    if isinstance(answer, Failure):
        charge = started.reserved if answer.maybe_billed else Charge(Usage(), Decimal(0))
        return CallFailed(
            node=started.node, round=started.round, call=started.call, failure=answer, charge=charge
        )
    charge = started.reserved
    if answer.usage is not None:
        charge = Charge(answer.usage, price.cost(answer.usage) if price else None)
    return CallCompleted(
        node=started.node,
        round=started.round,
        call=started.call,
        text=answer.text,
        cut_off=answer.cut_off,
        tool_calls=answer.tool_calls,
        charge=charge,
    )
