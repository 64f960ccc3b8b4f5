"""Work out from a provider's error which request parameter it refused."""

import re

from loopcraft.gateway.calls import LOGPROBS, MISSING_REASONING_CONTENT, THINKING_ALLOWANCE, Request

# For each parameter, a regex for the errors that refuse it. Among the parameters that were sent,
# the first match wins.
REFUSABLE = {
    LOGPROBS: "log_?probs|log probabilities",
    THINKING_ALLOWANCE: r"max_\w*tokens\W.{0,40}(too large|less than|at most|exceed|<=|> \d)"
    r"|range of max_tokens|max_\w*tokens.{0,40}maximum"
    r"|maximum (context length|tokens you requested)|fewer max_tokens"
    r"|request too large",
    "temperature": "temperature",
    "reasoning_effort": r"reasoning[_. ]effort|unsupported.{0,30}\breasoning\b"
    r"|not support (thinking|reasoning)|(thinking|reasoning) is (not supported|mandatory)"
    r"|only works in thinking mode",
    # Each provider has its own name for it, and litellm may have sent it as a tool.
    "response_format": r"response_format|schema|output_?(format|config)|JSON mode|grammar"
    r"|structured.output|\btool",
    "max_tokens": "max_completion_tokens",
    "stream": r"\bstream",
    # Must not match a server's advice to use --enable-auto-tool-choice, which no retry fixes.
    "tool_choice": "tool_?choice",
    "reasoning_content": r"reasoning_content.{0,60}(unsupported|not permitted|not allowed)",
    MISSING_REASONING_CONTENT: "reasoning_content",
}


def refused_parameter(message: str, request: Request) -> str | None:
    """Return the parameter of the request that the error message refuses, if any."""
    turns = [turn for turn in request.messages if turn["role"] == "assistant"]
    is_in_use = {
        LOGPROBS: request.logprobs,
        THINKING_ALLOWANCE: request.thinking_tokens > 0,
        "temperature": request.temperature is not None,
        "reasoning_effort": request.reasoning is not None,
        "response_format": request.schema is not None,
        "tool_choice": bool(request.tools),
        "reasoning_content": any("thinking" in turn for turn in turns),
        MISSING_REASONING_CONTENT: bool(turns),
    }
    options = {name: rf"(?<![a-z]){name.replace('_', '_?')}(?![a-z])" for name in request.options}
    for name, regex in (options | REFUSABLE).items():
        was_sent = is_in_use.get(name, True) and name not in request.without
        if was_sent and re.search(regex, message, re.IGNORECASE):
            return name
    return None
