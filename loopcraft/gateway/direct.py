"""OpenAI's protocol without litellm, at a fraction of its CPU. Replies have the same shape."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import httpx
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from loopcraft.gateway.wire import transports_to

_MOST_OF_AN_ERROR = 20_000
_HEADERS = {"Content-Type": "application/json", "Accept": "*/*", "User-Agent": "LoopCraft"}


class _Part(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_left_out(cls, given: Any) -> Any:
        is_a_map = isinstance(given, dict)
        return {key: v for key, v in given.items() if v is not None} if is_a_map else given


class _Function(_Part):
    name: str | None = None
    arguments: str | None = None

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return json.dumps(given) if isinstance(given, dict) else given


class _ToolCall(_Part):
    index: int | None = 0
    id: str | None = None
    function: _Function = _Function()


class _Message(_Part):
    content: str | None = None
    tool_calls: list[_ToolCall] | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _joined(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        parts = (part for part in given if isinstance(part, dict) and part.get("type") == "text")
        return "".join(str(part.get("text") or "") for part in parts)


class _Choice(_Part):
    message: _Message = Field(default_factory=_Message)
    delta: _Message = Field(default_factory=_Message)
    finish_reason: str | None = None


class _Details(_Part):
    cached_tokens: int | None = Field(None, ge=0)
    cache_write_tokens: int | None = Field(None, ge=0)


class _Usage(_Part):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class _Completion(_Part):
    """Or a chunk of one."""

    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def completion(*, api_base: str, api_key: str, timeout: float, **body: Any) -> Any:
    sent = _sent(api_base, api_key, timeout, body)
    if body.get("stream"):
        return _chunks(sent)
    with sent as response:
        return _read(response.read())


@contextmanager
def _sent(address: str, key: str, timeout: float, body: Any) -> Iterator[httpx.Response]:
    request = httpx.Request(
        "POST",
        f"{address}/chat/completions",
        headers={**_HEADERS, "Authorization": f"Bearer {key}"},
        content=json.dumps(body),
        extensions={"timeout": httpx.Timeout(timeout).as_dict()},
    )
    with transports_to(address).lend() as way, closing(way.handle_request(request)) as response:
        if not response.is_success:
            said = response.read()[:_MOST_OF_AN_ERROR].decode(errors="replace")
            raise httpx.HTTPStatusError(
                said or response.reason_phrase, request=request, response=response
            )
        yield response


def _chunks(sent: AbstractContextManager[httpx.Response]) -> Iterator[_Completion]:
    with sent as response:
        rest = b""
        # Not by httpx's lines, which also end at a U+2028 inside the JSON.
        for piece in response.iter_bytes():
            *lines, rest = (rest + piece).split(b"\n")
            yield from (_read(data) for data in map(_data_in, lines) if data)
        if data := _data_in(rest):
            yield _read(data)


def _data_in(line: bytes) -> bytes:
    data = line.removeprefix(b"data:").strip() if line.startswith(b"data:") else b""
    return b"" if data == b"[DONE]" else data


def _read(data: bytes) -> _Completion:
    try:
        read = _Completion.model_validate(json.loads(data.decode(errors="replace")))
    except ValidationError:
        raise ValueError("it is not in OpenAI's protocol; check the provider's address") from None
    except ValueError:
        raise ValueError("it was not JSON; check the provider's address") from None
    if read.error:
        raise ValueError(json.dumps(read.error, ensure_ascii=False))
    if read.choices is None and read.usage is None:
        raise ValueError("it holds no choices; check the provider's address")
    return read
