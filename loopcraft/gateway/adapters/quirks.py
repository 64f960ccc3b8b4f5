"""Workarounds for providers that depart from OpenAI's protocol in requests or replies."""

import re
from collections.abc import Iterator
from typing import Any

from loopcraft.gateway.calls import MISSING_REASONING_CONTENT, Failure, Request, Usage
from loopcraft.gateway.connections.endpoints import Endpoint
from loopcraft.gateway.model_table import entry_of
from loopcraft.gateway.names import DEFAULT_LOCAL_MODEL
from loopcraft.gateway.profiles import OPENAI_REASONING

# Finish reasons of a reply that the provider gave up on, though it answered HTTP 200.
FAILED_FINISH_REASONS = (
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
CUT_OFF_FINISH_REASONS = ("length", "model_length")
_NO_MORE_CALLS = "Call no tool now. Write your reply with what you have."
# Ollama keeps at least half of its context, which is at least 2,048 tokens by default.
_MIN_TOKENS_KEPT = 1000
_NEEDS_REASONING_CONTENT = re.compile("deepseek|kimi|moonshot")
# The thinking budget that litellm sends for each effort, for Claude without adaptive thinking.
_CLAUDE_THINKING_BUDGETS = {"high": 4096, "medium": 2048, "low": 1024}


def _is_ollama(request: Request, endpoint: Endpoint | None) -> bool:
    provider = endpoint.provider if endpoint else request.model.partition("/")[0]
    return provider in ("ollama", "ollama_chat")


def build_messages(request: Request, endpoint: Endpoint | None) -> list[dict[str, Any]]:
    """Return the request's messages, adapted to what its provider needs."""
    messages = [_attach_thinking(message, request) for message in request.messages]
    ignores_tool_choice = "tool_choice" in request.without or _is_ollama(request, endpoint)
    if request.tools and request.tool_choice == "none" and ignores_tool_choice:
        if messages[-1]["role"] == "user":
            messages[-1]["content"] += f"\n\n{_NO_MORE_CALLS}"
        else:
            messages.append({"role": "user", "content": _NO_MORE_CALLS})
    return messages


def _attach_thinking(message: dict[str, Any], request: Request) -> dict[str, Any]:
    """Return a copy of the message, with its thinking in the fields that the provider reads."""
    message = dict(message)
    thinking = message.pop("thinking", {})
    text = thinking.get("text", "")
    is_required = MISSING_REASONING_CONTENT in request.without and message["role"] == "assistant"
    is_expected = text and _NEEDS_REASONING_CONTENT.search(request.family)
    if is_required or (is_expected and "reasoning_content" not in request.without):
        message["reasoning_content"] = text or " "
    return {**message, **thinking.get("blocks", {})}


def body_for_direct_call(
    body: dict[str, Any], request: Request, endpoint: Endpoint
) -> dict[str, Any]:
    """Return the body with its token limit under the name that OpenAI's reasoning models take."""
    if endpoint.provider != "openai" or not OPENAI_REASONING.search(request.family):
        return body
    return {"max_completion_tokens" if key == "max_tokens" else key: v for key, v in body.items()}


def local_thinking_switch(request: Request, source: str) -> dict[str, Any]:
    """Return the body field that stops a local model thinking, if it should not.

    SmolLM3 thinks by default, which takes minutes on a CPU.
    """
    is_off_by_default = request.logprobs or source == DEFAULT_LOCAL_MODEL
    is_off = request.reasoning == "none" or (request.reasoning is None and is_off_by_default)
    return {"chat_template_kwargs": {"enable_thinking": False}} if is_off else {}


def body_for_litellm(body: dict[str, Any], model: str) -> dict[str, Any]:
    """Return the body without what litellm would translate wrongly for this model."""
    body = dict(body)
    if "tools" in body and model.startswith(("openai/", "azure/")):
        # The Responses route is strict by default, which makes every optional argument required.
        body["tools"] = [t | {"function": t["function"] | {"strict": False}} for t in body["tools"]]
    if "claude" in model or model.startswith(("anthropic/", "bedrock/")):
        if "response_format" in body and _has_open_object(
            body["response_format"]["json_schema"]["schema"]
        ):
            # litellm would forbid unnamed keys, so only {} fits. The prompt has the schema too.
            del body["response_format"]
        if not (entry_of(model) or {}).get("supports_adaptive_thinking") and "claude" in model:
            _fit_thinking_budget(body)
    return body


def _has_open_object(schema: Any) -> bool:
    """Return whether any object in the schema is meant to hold keys that it does not name."""

    def is_open_object(part: dict[str, Any]) -> bool:
        if part.get("additionalProperties", False) is not False or part.get("patternProperties"):
            return True
        kind, properties = part.get("type"), part.get("properties") or ()
        is_open = "additionalProperties" not in part
        if not is_open or "object" not in (kind if isinstance(kind, list) else [kind]):
            return False
        return not properties or any(name not in properties for name in part.get("required", ()))

    return any(map(is_open_object, _walk_objects(schema)))


def _walk_objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _walk_objects(item)


def _fit_thinking_budget(body: dict[str, Any]) -> None:
    """Lower the effort until its budget is under the token limit, as Anthropic requires."""
    if requested := _CLAUDE_THINKING_BUDGETS.get(body.get("reasoning_effort", "")):
        limit = body.get("max_tokens") or body["max_completion_tokens"]
        fitting = (
            effort
            for effort, size in _CLAUDE_THINKING_BUDGETS.items()
            if size <= min(requested, limit - 1)
        )
        body["reasoning_effort"] = next(fitting, "none")


def may_hide_truncation(request: Request) -> bool:
    """Return whether litellm reports even a truncated reply as complete on this route."""
    return request.model.startswith("ollama/") or request.schema_may_be_a_tool


def check_prompt_truncation(
    request: Request, endpoint: Endpoint | None, usage: Usage
) -> Failure | None:
    """Return a Failure if Ollama read only part of the prompt.

    Ollama silently drops what does not fit its context. A word is at least one token, so fewer
    input tokens than words means that the prompt was truncated.
    """
    if not _is_ollama(request, endpoint):
        return None
    word_count = sum(len(message["content"].split()) for message in request.messages)
    if not _MIN_TOKENS_KEPT <= usage.input_tokens < word_count:
        return None
    message = (
        f"{request.model} read only {usage.input_tokens:,} tokens of a prompt of "
        f"{word_count:,} words; start Ollama with a larger OLLAMA_CONTEXT_LENGTH"
    )
    return Failure("refused", message, maybe_billed=True)
