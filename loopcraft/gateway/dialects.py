"""Where providers depart from OpenAI's protocol, in what they need and in what they say."""

from typing import Any

from loopcraft.gateway.calls import NO_THOUGHTS, Failure, Request, Usage
from loopcraft.gateway.connections import Endpoint

# Finish reasons of a reply that the provider gave up on, though it answered 200.
GAVE_UP = (
    "error",
    "abort",
    "aborted",
    "insufficient_system_resource",
    "network_error",
    "malformed_model_output",
    "malformed_tool_use",
    "ERROR",
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
)
_NO_MORE_CALLS = "Call no tool now. Write your reply with what you have."
# Ollama keeps at least half of its context, which is at least 2,048 tokens by default.
_LEAST_KEPT = 1000


def _is_ollama(request: Request, endpoint: Endpoint | None) -> bool:
    provider = endpoint.provider if endpoint else request.model.partition("/")[0]
    return provider in ("ollama", "ollama_chat")


def messages_of(request: Request, endpoint: Endpoint | None) -> list[dict[str, Any]]:
    messages = [dict(message) for message in request.messages]
    if NO_THOUGHTS in request.without:
        for message in messages:
            if message["role"] == "assistant":
                message["reasoning_content"] = " "
    is_unheard = "tool_choice" in request.without or _is_ollama(request, endpoint)
    if request.tools and request.tool_choice == "none" and is_unheard:
        if messages[-1]["role"] == "user":
            messages[-1]["content"] += f"\n\n{_NO_MORE_CALLS}"
        else:
            messages.append({"role": "user", "content": _NO_MORE_CALLS})
    return messages


def finish_of(choice: Any) -> str | None:
    """litellm calls a reason that OpenAI lacks “stop”, and may keep the provider's beside it."""
    own = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    reason: str | None = own if own in GAVE_UP else choice.finish_reason
    return "length" if reason == "model_length" else reason


def may_hide_a_cut(request: Request) -> bool:
    """On these routes litellm reports every reply as complete."""
    return request.model.startswith("ollama/") or request.schema_may_be_a_tool


def unread_prompt(request: Request, endpoint: Endpoint | None, used: Usage) -> Failure | None:
    """Ollama silently drops what does not fit its context. A word is at least one token."""
    if not _is_ollama(request, endpoint):
        return None
    words = sum(len(message["content"].split()) for message in request.messages)
    if not _LEAST_KEPT <= used.input_tokens < words:
        return None
    message = (
        f"{request.model} read only {used.input_tokens:,} tokens of a prompt of {words:,} words; "
        "start Ollama with a larger OLLAMA_CONTEXT_LENGTH"
    )
    return Failure("refused", message, maybe_billed=True)
