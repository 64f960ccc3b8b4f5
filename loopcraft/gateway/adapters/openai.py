"""The adapter for OpenAI's protocol. It takes a fraction of litellm's CPU time."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing
from typing import Any

from pydantic import BaseModel, Field, ValidationError, model_validator

from loopcraft.base.event_loop import in_thread
from loopcraft.gateway.adapters.interface import (
    LARGE_REPLY_BYTES,
    Call,
    Chunk,
    NotSent,
    TokenCounts,
    ToolCallPart,
)
from loopcraft.gateway.logprobs import parse_logprobs
from loopcraft.gateway.network.errors import StatusError
from loopcraft.gateway.network.responses import MAX_ERROR_BYTES, Response, merge_headers, send

_HEADERS = {"Content-Type": "application/json", "Accept": "*/*", "User-Agent": "LoopCraft"}
# How many lines of a stream are parsed before other tasks get a turn.
_LINES_PER_TURN = 100


class _Part(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        is_dict = isinstance(data, dict)
        return {key: v for key, v in data.items() if v is not None} if is_dict else data


class _Function(_Part):
    name: str = ""
    arguments: str | dict[str, Any] = ""


class _ToolCall(_Part):
    index: int = 0
    id: str = ""
    function: _Function = _Function()


class _Message(_Part):
    content: str | list[Any] = ""
    refusal: str = ""
    tool_calls: tuple[_ToolCall, ...] = ()
    # Servers use one name or the other for thinking.
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: Any = None


class _Choice(_Part):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    logprobs: Any = None


class _Details(_Part):
    cached_tokens: int = Field(0, ge=0)
    cache_write_tokens: int = Field(0, ge=0)
    reasoning_tokens: int = 0


class _Usage(_Part):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    reasoning_tokens: int = 0
    prompt_tokens_details: _Details = _Details()
    completion_tokens_details: _Details = _Details()


class _Completion(_Part):
    """A whole reply, or one chunk of a streamed one."""

    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


async def complete(call: Call) -> AsyncGenerator[Chunk, None]:
    with closing(await _post(call)) as response:
        if not response.is_success:
            body = (await response.read()).decode(errors="replace")
            raise StatusError(body or response.reason, response.status, response.headers)
        if not call.stream:
            yield await _parse_chunk(await response.read(), is_whole=True)
            return
        async with aclosing(_read_lines(response)) as lines:
            async for line in lines:
                if data := _event_data(line):
                    yield await _parse_chunk(data, is_whole=False)


async def _post(call: Call) -> Response:
    assert call.endpoint is not None
    endpoint, body = call.endpoint, {"model": call.model.partition("/")[2], **call.body}
    if call.stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    key = {"Authorization": f"Bearer {endpoint.key or 'no-key'}"}
    headers = merge_headers(_HEADERS, key, endpoint.headers)
    try:
        content = json.dumps({**endpoint.body, **body}).encode()
    except ValueError as error:
        raise NotSent from error
    address = f"{endpoint.address}/chat/completions"
    return await send("POST", address, headers, content, call.max_reply_bytes, call.timeout)


async def _read_lines(response: Response) -> AsyncGenerator[bytes, None]:
    unfinished: list[bytes] = []
    while piece := await response.read_piece():
        *lines, rest = piece.split(b"\n")
        for number, line in enumerate(lines, start=1):
            yield b"".join([*unfinished, line])
            unfinished.clear()
            if number % _LINES_PER_TURN == 0:
                await asyncio.sleep(0)
        unfinished.append(rest)
    yield b"".join(unfinished)


async def _parse_chunk(data: bytes, *, is_whole: bool) -> Chunk:
    def parse() -> Chunk:
        return _build_chunk(_parse_completion(data), is_whole=is_whole)

    return await in_thread(parse) if len(data) > LARGE_REPLY_BYTES else parse()


def _event_data(line: bytes) -> bytes:
    data = line.removeprefix(b"data:").strip() if line.startswith(b"data:") else b""
    return b"" if data == b"[DONE]" else data


def _parse_completion(data: bytes) -> _Completion:
    try:
        completion = _Completion.model_validate(json.loads(data.decode(errors="replace")))
    except ValidationError:
        raise ValueError("it is not in OpenAI's protocol") from None
    except ValueError:
        raise ValueError("it was not JSON") from None
    if completion.error:
        raise ValueError(json.dumps(completion.error, ensure_ascii=False)[:MAX_ERROR_BYTES])
    if completion.choices is None and completion.usage is None:
        raise ValueError("it holds no choices")
    return completion


def _build_chunk(completion: _Completion, *, is_whole: bool) -> Chunk:
    counts = _parse_usage(completion.usage) if completion.usage else None
    if not completion.choices:
        return Chunk(counts=counts)
    choice = completion.choices[0]
    message = (choice.message if is_whole else choice.delta) or _Message()
    thoughts = (
        message.reasoning_content,
        message.reasoning,
        _join_parts(message.content, "thinking"),
    )
    details = message.reasoning_details
    return Chunk(
        text=message.content if isinstance(message.content, str) else _join_parts(message.content),
        thinking=next((text for text in thoughts if text and isinstance(text, str)), ""),
        refusal=message.refusal or _join_parts(message.content, "refusal"),
        tool_calls=tuple(
            _parse_tool_call(number if is_whole else call.index, call)
            for number, call in enumerate(message.tool_calls)
        ),
        thinking_blocks={"reasoning_details": details} if isinstance(details, list) else {},
        finish_reason=choice.finish_reason,
        counts=counts,
        logprobs=parse_logprobs(choice.logprobs),
    )


def _join_parts(content: Any, kind: str = "text") -> str:
    """Join the parts of one kind. Mistral nests further parts inside a `thinking` part."""
    parts = content if isinstance(content, list) else []
    values = (p.get(kind) for p in parts if isinstance(p, dict) and p.get("type") == kind)
    return "".join(_join_parts(v) if isinstance(v, list) else str(v or "") for v in values)


def _parse_tool_call(index: int, call: _ToolCall) -> ToolCallPart:
    raw = call.function.arguments
    arguments = raw if isinstance(raw, str) else json.dumps(raw)
    return ToolCallPart(index, call.id, call.function.name, arguments)


def _parse_usage(usage: _Usage) -> TokenCounts:
    return TokenCounts(
        prompt=usage.prompt_tokens,
        completion=usage.completion_tokens,
        total=usage.total_tokens,
        cached=usage.prompt_tokens_details.cached_tokens,
        cache_write=usage.prompt_tokens_details.cache_write_tokens,
        reasoning=usage.completion_tokens_details.reasoning_tokens or usage.reasoning_tokens,
    )
