"""Send one request to one agent, with no retries."""

import asyncio
import inspect
import json
import logging
import traceback
from collections.abc import Awaitable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from loopcraft.agents.address import with_query
from loopcraft.agents.agent import FunctionAgent, Limits, RegisteredAgent, ReplyPaths
from loopcraft.agents.calls import AgentReply
from loopcraft.agents.replies import UnusableReply, excerpt, read_reply
from loopcraft.base.event_loop import in_thread
from loopcraft.base.secrets import scrub_error
from loopcraft.gateway.calls import Cause, Failure
from loopcraft.gateway.client import MAX_REPLY_BYTES
from loopcraft.gateway.failures import parse_retry_after, timed_out
from loopcraft.gateway.network import errors

KEY_HEADER = "Idempotency-Key"
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "User-Agent": "LoopCraft",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HttpAgent:
    registered: RegisteredAgent
    # The decrypted headers, and the decrypted query of its address.
    headers: Mapping[str, str] = field(repr=False)
    query: str = field(default="", repr=False)

    @property
    def limits(self) -> Limits:
        return self.registered.limits


async def call_agent(
    name: str, agent: HttpAgent | FunctionAgent, body: Any, key: str, seconds: float
) -> AgentReply | Failure:
    """Return the agent's reply or failure. Cancelling this closes the socket.

    A function cannot be stopped, so it runs on unobserved after a timeout or a cancellation.
    """
    subject, deadline = f"The agent “{name}”", asyncio.timeout(seconds)
    try:
        async with deadline:
            if isinstance(agent, FunctionAgent):
                reply = await in_thread(_call_function, agent, body, key)
                paths = ReplyPaths()
            else:
                reply = await in_thread(_parse_json, await _post(agent, body, key, seconds))
                paths = agent.registered.paths
        return await in_thread(read_reply, name, reply, paths, agent.limits.max_bytes)
    except TimeoutError:
        return timed_out(subject, seconds)
    except UnusableReply as error:
        return Failure("refused", f"{subject} {error}", maybe_billed=True, cause=error.cause)
    except errors.NetworkError as error:
        return _network_failure(subject, error)


def _call_function(agent: FunctionAgent, body: Any, key: str) -> Any:
    """Return the function's reply as plain JSON values. Raises UnusableReply."""
    try:
        reply = agent(body, key)
        if inspect.isawaitable(reply):
            reply = asyncio.run(_result_of(reply))
        return to_jsonable_python(reply, fallback=_refuse_value)
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        log.info("%s", scrub_error("".join(traceback.format_exception(error))))
        # The first two frames are this function's and FunctionAgent's.
        frames = traceback.extract_tb(error.__traceback__)[2:]
        where = f", in {frames[-1].filename} line {frames[-1].lineno}" if frames else ""
        detail = excerpt(f"{type(error).__name__}: {error}")
        raise UnusableReply(f"failed ({detail}{where})", "server") from None


async def _result_of(awaitable: Awaitable[object]) -> object:
    return await awaitable


def _refuse_value(value: object) -> None:
    raise TypeError(f"its reply holds a {type(value).__name__}, which is not text or JSON")


async def _post(agent: HttpAgent, body: Any, key: str, seconds: float) -> bytes:
    # Imported here, so that an idle server does not hold aiohttp in memory.
    from loopcraft.gateway.network.responses import merge_headers, send

    url = with_query(agent.registered.url, agent.query)
    headers = merge_headers(_HEADERS, agent.headers, {KEY_HEADER: key})
    content = json.dumps(body).encode()
    response = await send("POST", url, headers, content, MAX_REPLY_BYTES, seconds)
    with closing(response):
        content = await response.read()
    if not response.is_success:
        detail = response.headers.get("Location") or content.decode(errors="replace")
        raise errors.StatusError(detail or response.reason, response.status, response.headers)
    return content


def _parse_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        sent = excerpt(content.decode(errors="replace"))
        raise UnusableReply(f"did not reply with JSON (it sent {sent})") from None


def _network_failure(subject: str, error: errors.NetworkError) -> Failure:
    detail = excerpt(str(error))
    match error:
        case errors.StatusError():
            return _status_failure(subject, error, f"HTTP {error.status}: {detail}")
        case errors.ConnectError():
            message = f"{subject} could not be reached ({detail})"
            return Failure("transient", message, cause="unreachable")
        case errors.LocalProtocolError():
            return Failure("refused", f"{subject} could not be called ({detail})", cause="setup")
        case errors.ReplyTooLarge():
            message = f"{subject} sent a reply of {error}, which is the limit"
            return Failure("refused", message, maybe_billed=True, cause="protocol")
    return Failure("transient", f"{subject} broke off its reply", maybe_billed=True, cause="server")


def _status_failure(subject: str, error: errors.StatusError, detail: str) -> Failure:
    status, wait = error.status, parse_retry_after(error.headers.get("Retry-After", ""))
    # 409 means that a request with the same idempotency key is still being processed.
    if status in (409, 429, 503):
        message = f"{subject} is busy ({detail})"
        return Failure("transient", message, retry_after=wait, cause="rate_limit")
    if status >= 500 or status == 408:
        # The agent may have paid for model calls before it failed.
        return Failure(
            "transient",
            f"{subject} failed ({detail})",
            maybe_billed=True,
            retry_after=wait,
            cause="server",
        )
    if status < 400:
        return Failure("refused", f"{subject} redirected the request ({detail})", cause="setup")
    causes: dict[int, Cause] = {401: "key", 403: "key", 404: "setup", 405: "setup"}
    message = f"{subject} refused the request ({detail})"
    return Failure("refused", message, cause=causes.get(status, "request"))
