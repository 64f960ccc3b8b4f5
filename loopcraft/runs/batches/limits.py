"""Validate the budgets and the concurrency that a person gives a batch."""

from collections.abc import Iterable, Mapping

from loopcraft.errors import UsageError
from loopcraft.gateway.names import agent_name, local_source
from loopcraft.gateway.prices import Price
from loopcraft.spec.loop import Settings
from loopcraft.spec.problems import InvalidLoopError, Problem
from loopcraft.spec.source import Source
from loopcraft.spec.validation import validate

BUDGET_KEYS = {"budget_usd", "max_tokens"}
DEFAULT_CONCURRENCY, MAX_CONCURRENCY = 4, 16


def parse_limits(budgets: Mapping[str, object], prices: Mapping[str, Price | None]) -> Settings:
    """Return the budgets, given as the user typed them, as a batch's limits.

    Raises InvalidLoopError if one is invalid, or if a dollar budget covers a model with no price.
    """
    # Validate them as a loop's settings, so that the rules and the messages are the same.
    nodes = {"write": {"kind": "generator", "prompt": "Write."}}
    limits = validate(Source({"loopcraft": 1, "settings": dict(budgets), "nodes": nodes})).settings
    unpriced = [model for model, price in prices.items() if not price]
    if unpriced and limits.budget_usd is not None:
        message = f"There is a dollar budget, but {unpriced[0]} has no known price."
        hint = (
            "Use a budget in tokens, or set a price under Settings or with `loopcraft price` and "
            "start again."
        )
        if agent := agent_name(unpriced[0]):
            message = f"There is a dollar budget, but the agent “{agent}” has no cost ceiling."
            hint = "Declare one under Settings or with `loopcraft agents add`, and start again."
        place = ("settings", "budget_usd")
        raise InvalidLoopError([Problem("UNPRICED_MODEL", message, hint, place)])
    return limits


def choose_concurrency(models: Iterable[str], at_once: int | None) -> int:
    if at_once is not None and not 1 <= at_once <= MAX_CONCURRENCY:
        raise UsageError(f"The number of calls at once must be from 1 to {MAX_CONCURRENCY}.")
    # A local model answers one call at a time, and more calls would starve ordinary runs.
    return 1 if any(map(local_source, models)) else at_once or DEFAULT_CONCURRENCY
