"""What is known about a model before its first call, from litellm's table and its name."""

import re
from dataclasses import dataclass
from typing import Literal

from loopcraft.gateway.model_table import listed_entry
from loopcraft.gateway.names import DEFAULT_LOCAL_MODEL, local_source

# Google advises that Gemini 3 and later stay at their default temperature, or they may loop.
_GEMINI_3_OR_LATER = re.compile(r"gemini-(?:[3-9]|[1-9]\d\b|[a-z-]*latest)")
OPENAI_REASONING = re.compile(r"(?:^|[/.:])(?:o\d|gpt-(?:[5-9]|[a-z-]*latest)|chat-latest)")


@dataclass(frozen=True)
class Profile:
    # Whether it is a reasoning model. None if litellm's table does not list it.
    thinks: bool | None = None
    # The maximum output tokens in one reply, including thinking.
    max_tokens: int | None = None
    # When it may be sent LoopCraft's default temperature.
    takes_temperature: Literal["always", "unless_thinking", "never"] = "always"
    # Its name in litellm's table, if a connection calls it something else.
    listed_as: str = ""
    # The method by which it judges if the evaluator names none.
    judge_method: Literal["probability", "reasoning"] = "reasoning"


def profile_of(model: str, listed_as: str = "") -> Profile:
    """Return the model's profile.

    `listed_as` is the model's name in litellm's table, if its connection uses another.
    """
    if source := local_source(model):
        # Other models have not been measured, or do better by reasoning.
        return Profile(judge_method="probability" if source == DEFAULT_LOCAL_MODEL else "reasoning")
    name = listed_as or model
    known = listed_entry(name) or {}
    thinks = bool(known.get("supports_reasoning")) if known else None
    takes_temperature: Literal["always", "unless_thinking", "never"] = "always"
    if known.get("supports_sampling_params") is False or _GEMINI_3_OR_LATER.search(name.lower()):
        takes_temperature = "never"
    elif thinks and OPENAI_REASONING.search(name):
        is_off_by_default = known.get("default_reasoning_effort") == "none"
        takes_temperature = "unless_thinking" if is_off_by_default else "never"
    elif "claude" in name:
        takes_temperature = "unless_thinking"
    max_tokens = known.get("max_output_tokens")
    max_tokens = max_tokens if isinstance(max_tokens, int) else None
    return Profile(thinks, max_tokens, takes_temperature, "" if name == model else name)
