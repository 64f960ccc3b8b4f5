"""An agent that an administrator registered, or that a run's caller passed as a function."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from typing import Any

from loopcraft.base.money import dollars, round_up, without_currency
from loopcraft.errors import UsageError
from loopcraft.gateway.names import agent_as_model, agent_name
from loopcraft.gateway.prices import FREE, Price
from loopcraft.tools.functions import Functions
from loopcraft.tools.tool import KEY_PARAMETER

TIMEOUT_SECONDS, MAX_BYTES = 300, 30_000
# The lowest and highest value of each limit.
_SECONDS_RANGE, _BYTES_RANGE, _DOLLARS_RANGE = ("0.1", "86400"), ("100", "1000000"), ("0", "10000")

AgentFunction = Callable[..., object]


@dataclass(frozen=True)
class Limits:
    # The most that one call costs, or None if nobody has declared it.
    max_cost_usd: Decimal | None = None
    timeout_seconds: float = TIMEOUT_SECONDS
    # The limit on the output, and separately on the text of the sources.
    max_bytes: int = MAX_BYTES

    @property
    def price(self) -> Price | None:
        return None if self.max_cost_usd is None else Price(FREE.tiers, self.max_cost_usd)

    def __str__(self) -> str:
        cost = "no cost ceiling" if self.max_cost_usd is None else dollars(self.max_cost_usd)
        return f"Limits for a call: {self.timeout_seconds:g} s, {self.max_bytes:,} bytes, {cost}"


def parse_limits(max_cost_usd: object, timeout_seconds: object, max_bytes: object) -> Limits:
    """Read limits as a person typed them. A blank one gets its default. Raises UsageError."""
    cost = _parse_number(max_cost_usd, "The cost ceiling", "dollars", *_DOLLARS_RANGE)
    seconds = _parse_number(timeout_seconds, "The timeout", "seconds", *_SECONDS_RANGE)
    size = _parse_number(max_bytes, "The size limit", "bytes", *_BYTES_RANGE)
    return Limits(
        cost and round_up(cost), float(seconds or TIMEOUT_SECONDS), int(size or MAX_BYTES)
    )


def _parse_number(typed: object, subject: str, unit: str, low: str, high: str) -> Decimal | None:
    if typed is None or not (text := str(typed).strip()):
        return None
    with suppress(ArithmeticError):
        number = Decimal(without_currency(text) if unit == "dollars" else text)
        if Decimal(low) <= number <= Decimal(high):
            return number
    raise UsageError(
        f"{subject} must be a number of {unit} from {low} to {high}, not “{text[:30]}”."
    )


@dataclass(frozen=True)
class ReplyPaths:
    """The JSONPath of each part of a reply."""

    output: str = "$.output"
    sources: str = "$.sources"
    cost: str = "$.cost_usd"


@dataclass(frozen=True)
class RegisteredAgent:
    """Exactly one of `url` and `function` is set."""

    name: str
    limits: Limits = Limits()
    # The address as it is shown, with the values in its query hidden.
    url: str = ""
    # In the form “module:name”, and the folder that it was registered in.
    function: str = ""
    folder: str = ""
    body_template: str = ""
    paths: ReplyPaths = ReplyPaths()
    # Each header's value, encrypted.
    sealed_headers: dict[str, str] = field(default_factory=dict)
    # The address's query, encrypted.
    sealed_query: str = ""


@dataclass(frozen=True)
class Agent:
    """A function for `loopcraft.run(agents=...)`, with its limits.

    `max_cost_usd` is the most that one call can cost. A loop with a dollar budget needs it.
    """

    function: AgentFunction
    _: KW_ONLY
    max_cost_usd: Decimal | float | None = None
    timeout_seconds: float = TIMEOUT_SECONDS
    max_bytes: int = MAX_BYTES


@dataclass(frozen=True)
class FunctionAgent:
    """An agent that can be called in this process."""

    function: AgentFunction
    limits: Limits

    def __call__(self, request: dict[str, Any], key: str) -> object:
        """Call the function, with the idempotency key if it has a parameter for that."""
        try:
            takes_a_key = KEY_PARAMETER in inspect.signature(self.function).parameters
        except ValueError:
            takes_a_key = False
        return self.function(request, **({KEY_PARAMETER: key} if takes_a_key else {}))


def as_functions(given: Any) -> dict[str, FunctionAgent]:
    """Return a caller's `agents` under keys that no tool can have. Raises UsageError.

    They then reach the run in one map with the caller's tools.
    """
    if not isinstance(given, Mapping):
        raise UsageError("“agents” is a map from names to functions, as in {'support': answer}.")
    agents = {}
    for name, value in given.items():
        agent = value if isinstance(value, Agent) else Agent(value)
        if not callable(agent.function):
            raise UsageError(
                f"The agent “{name}” must be a function, not {type(agent.function).__name__}. "
                "Wrap it in one that takes the request and returns the text."
            )
        limits = parse_limits(agent.max_cost_usd, agent.timeout_seconds, agent.max_bytes)
        agents[agent_as_model(str(name))] = FunctionAgent(agent.function, limits)
    return agents


def agents_in(functions: Functions) -> dict[str, FunctionAgent]:
    """Return the agents among a caller's functions, by name."""
    return {str(agent_name(k)): f for k, f in functions.items() if isinstance(f, FunctionAgent)}
