"""Sending one request to one model, once."""

import re
import threading
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from importlib import import_module
from typing import Any

from loopcraft.gateway import dialects
from loopcraft.gateway.calls import Failure, Reply, Request, ToolCall, Usage
from loopcraft.gateway.connections import Endpoint
from loopcraft.gateway.failures import broke_off, failure_of, ran_out_of_room
from loopcraft.gateway.local import tool_calls
from loopcraft.gateway.local.progress import Report
from loopcraft.gateway.local.server import running_server, start_server
from loopcraft.gateway.names import local_source
from loopcraft.gateway.secrets import storable

HOSTED_TIMEOUT = 180
LOCAL_TIMEOUT = 1800

# Each is imported when it is first needed.
_DIRECT, _LITELLM = "loopcraft.gateway.direct", "loopcraft.gateway.providers"
_loaded: dict[str, Any] = {}
# Two threads that import libraries with parts in common can each wait for the other.
SLOW_IMPORTS = threading.Lock()


def _way_to(model: str, endpoint: Endpoint | None) -> str:
    return _DIRECT if (endpoint.is_direct if endpoint else local_source(model)) else _LITELLM


def is_ready(model: str, endpoint: Endpoint | None = None) -> bool:
    source = local_source(model)
    is_loaded = _way_to(model, endpoint) in _loaded
    return is_loaded and (source is None or running_server(source) is not None)


def prepare(model: str, report: Report, endpoint: Endpoint | None = None) -> None:
    """The slow things that come before a first call. Raises LocalModelError."""
    if source := local_source(model):
        start_server(source, report)
    way = _way_to(model, endpoint)
    with SLOW_IMPORTS:
        _loaded[way] = import_module(way).completion


def default_timeout(model: str) -> float:
    return LOCAL_TIMEOUT if local_source(model) else HOSTED_TIMEOUT


def send(
    request: Request,
    timeout: float,
    on_text: Callable[[str], None] | None = None,
    endpoint: Endpoint | None = None,
) -> Reply | Failure:
    """With `on_text` the reply is streamed, and it is given the text so far."""
    if not (request.tools and local_source(request.model)):
        answer = _send(request, timeout, on_text, endpoint)
        used = answer.usage if isinstance(answer, Reply) else None
        return (used and dialects.unread_prompt(request, endpoint, used)) or answer
    answer = _send(tool_calls.in_text(request), timeout, on_text, endpoint)
    may_call = request.tool_choice != "none"
    return tool_calls.from_text(answer) if may_call and isinstance(answer, Reply) else answer


def _send(
    request: Request,
    timeout: float,
    on_text: Callable[[str], None] | None,
    endpoint: Endpoint | None,
) -> Reply | Failure:
    if on_text is None:
        request = replace(request, without=(*request.without, "stream"))
    arguments = _arguments(request, endpoint) | {"timeout": timeout}
    if endpoint:
        arguments |= endpoint.arguments(request.model)
    elif source := local_source(request.model):
        server = running_server(source)
        if server is None:
            return Failure("transient", f"{request.model} stopped running")
        arguments |= {
            "model": "local",
            "api_base": f"{server.address}/v1",
            "api_key": server.key,
            "messages": [_without_control_tokens(message) for message in request.messages],
        }
    completion = _loaded[_way_to(request.model, endpoint)]
    try:
        if on_text is None or "stream" in request.without:
            return _whole(request, completion(**arguments))
        options = {"include_usage": True}
        stream = completion(**arguments, stream=True, stream_options=options)
        return _streamed(request, stream, on_text)
    except Exception as error:
        if ran_out_of_room(error):
            return Reply("", cut_off=True, usage=None)
        return failure_of(error, request, timeout)


def _arguments(request: Request, endpoint: Endpoint | None) -> dict[str, Any]:
    limit = "max_completion_tokens" if "max_tokens" in request.without else "max_tokens"
    arguments: dict[str, Any] = {
        "model": request.model,
        "messages": dialects.messages_of(request, endpoint),
        limit: request.max_output_tokens,
    }
    if request.temperature is not None:
        arguments["temperature"] = request.temperature
    if request.schema is not None:
        schema = {"name": "reply", "schema": request.schema, "strict": request.strict}
        arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools:
        arguments |= {"tools": deepcopy(list(request.tools)), "tool_choice": request.tool_choice}
    return {name: value for name, value in arguments.items() if name not in request.without}


def _without_control_tokens(message: dict[str, Any]) -> dict[str, Any]:
    """llama.cpp would obey an <|end_of_text|> in a user's text. A zero-width space prevents it."""
    return {**message, "content": re.sub(r"<(?=\|\w+\|>)", "<\u200b", message["content"])}


def _whole(request: Request, response: Any) -> Reply | Failure:
    choice = response.choices[0] if response.choices else None
    text = (choice and choice.message.content) or ""
    if choice and getattr(choice.message, "reasoning_content", None):
        # litellm has taken a <think> block out, and left the blank lines after it.
        text = text.lstrip()
    calls = _tool_calls(enumerate((choice and choice.message.tool_calls) or ()))
    usage = getattr(response, "usage", None)
    return _reply(request, text, choice and dialects.finish_of(choice), usage, calls)


def _streamed(request: Request, stream: Any, on_text: Callable[[str], None]) -> Reply | Failure:
    text, finish_reason, usage = "", None, None
    pieces: list[Any] = []
    try:
        for chunk in stream:
            usage = getattr(chunk, "usage", None) or usage
            for choice in (chunk.choices or ())[:1]:
                text += choice.delta.content or ""
                pieces += choice.delta.tool_calls or ()
                finish_reason = dialects.finish_of(choice) or finish_reason
            on_text(text)
    except Exception as error:
        if text or pieces or failure_of(error, request, 0) != broke_off(request.model):
            raise
    finally:
        stream.close()
    if not (text or pieces) and finish_reason != "length" and _usage(usage, wrote=False) is None:
        # A server that cannot stream sends a whole reply, which reads as a stream of nothing.
        message = f"{request.model} streamed nothing"
        return Failure("unsupported", message, maybe_billed=True, parameter="stream")
    if finish_reason is None:
        return broke_off(request.model)
    for chunk in getattr(stream, "chunks", ())[-2:]:
        # litellm adds the total up again. The provider's own is in the chunks that it keeps.
        if usage and (own := getattr(chunk, "usage", None)):
            usage.total_tokens = max(usage.total_tokens or 0, own.total_tokens or 0)
    return _reply(request, text, finish_reason, usage, _tool_calls((p.index, p) for p in pieces))


def _tool_calls(pieces: Iterable[tuple[int, Any]]) -> tuple[ToolCall, ...]:
    """A stream sends each in pieces. Some servers number them all 0, and only the id tells."""
    calls: list[ToolCall] = []
    latest: dict[int, int] = {}
    for number, piece in pieces:
        if number not in latest or (piece.id and piece.id != calls[latest[number]].id):
            latest[number] = len(calls)
            calls.append(ToolCall(piece.id or f"call_{len(calls)}", "", ""))
        so_far, more = calls[latest[number]], piece.function
        name, arguments = so_far.name or more.name or "", so_far.arguments + (more.arguments or "")
        calls[latest[number]] = ToolCall(so_far.id, name, arguments)
    return tuple(ToolCall(*map(storable, (c.id, c.name, c.arguments))) for c in calls)


def _reply(
    request: Request, text: str, finish_reason: str | None, usage: Any, calls: tuple[ToolCall, ...]
) -> Reply | Failure:
    if finish_reason == "content_filter":
        message = f"{request.model} stopped its reply with a content filter"
        return Failure("refused", message, maybe_billed=True)
    if finish_reason in dialects.GAVE_UP:
        return broke_off(request.model)
    used, cut_off = _usage(usage, wrote=bool(text)), finish_reason == "length"
    if used and dialects.may_hide_a_cut(request):
        cut_off |= used.output_tokens >= request.max_output_tokens
    return Reply(storable(text), cut_off, used, calls if request.tools else ())


def _usage(usage: Any, *, wrote: bool) -> Usage | None:
    """litellm reports missing usage as zeros, and no real call reads nothing."""
    if usage is None or (usage.prompt_tokens or 0) <= 0 or (usage.completion_tokens or 0) < wrote:
        return None
    # Grok and Gemini bill their thinking as output, but count it only in the total.
    rest = (usage.total_tokens or 0) - usage.prompt_tokens
    return Usage(
        input_tokens=usage.prompt_tokens,
        output_tokens=max(usage.completion_tokens or 0, rest),
        cached_tokens=getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0,
        cache_write_tokens=getattr(usage.prompt_tokens_details, "cache_write_tokens", None) or 0,
    )
