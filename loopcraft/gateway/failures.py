"""From whatever litellm raised to a Failure: its kind, and words for a person."""

import math
import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

from loopcraft.gateway.calls import Failure, Request
from loopcraft.gateway.secrets import scrub_error

_NEVER_SENT = {"ConnectError", "ConnectTimeout", "UnsupportedProtocol", "LocalProtocolError"}
_BROKEN = {"RemoteProtocolError", "ReadError", "WriteError", "MidStreamFallbackError"}
_NO_KEY = re.compile(r"api.key.*must be set|missing.*(key|credentials)", re.IGNORECASE)
# The parameters that a call can do without, by the words in which a provider refuses each.
REFUSABLE = {
    "temperature": "temperature",
    "response_format": "response_format|json_schema",
    "max_tokens": "max_completion_tokens",
    "stream": r"\bstream",
    # Not a server's advice to start it with --enable-auto-tool-choice, which no retry mends.
    "tool_choice": "tool_choice",
}


def timed_out(model: str, seconds: float) -> Failure:
    return Failure("transient", f"{model} timed out after {seconds:g} s", maybe_billed=True)


def broke_off(model: str) -> Failure:
    return Failure("transient", f"{model} broke off its reply", maybe_billed=True)


def failure_of(error: Exception, request: Request, timeout: float) -> Failure:
    """By what happened on the wire, where that is known: litellm goes by words in the message."""
    model, chain = request.model, list(_causes(error))
    kinds = {type(cause).__name__ for cause in chain}
    detail = _detail(error)
    if status := _http_status(chain):
        return _by_status(status, error, request, _retry_after(chain))
    if kinds & _NEVER_SENT:
        return Failure("transient", f"{model} could not be reached ({_detail(chain[-1])})")
    if any("Timeout" in kind for kind in kinds):
        return timed_out(model, timeout)
    if kinds & _BROKEN:
        return broke_off(model)
    if _NO_KEY.search(detail):
        return Failure("refused", f"{model} has no API key ({detail})")
    if "LLM Provider NOT provided" in detail:
        message = f"{model} names no connection or provider; write it as in openai/gpt-4o"
        return Failure("refused", message)
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and 400 <= status < 500:
        # litellm's own refusal, before anything was sent.
        return _by_status(status, error, request, None)
    # Perhaps a 200 that could not be parsed, which the provider bills.
    return Failure("transient", f"{model} gave no usable reply ({detail})", maybe_billed=True)


def _by_status(status: int, error: Exception, request: Request, wait: float | None) -> Failure:
    model, said = request.model, f"HTTP {status}: {_detail(error)}"
    if status in (401, 403):
        return Failure("refused", f"{model} refused the API key ({said})")
    if status == 429 and "insufficient_quota" not in str(error):
        return Failure("transient", f"{model} is rate limited ({said})", retry_after=wait)
    if status >= 500 or status == 408:
        # A gateway that gave up waiting may have left the model at work.
        return Failure("transient", f"{model} failed ({said})", status in (408, 504, 524), wait)
    message = f"{model} refused the request ({said})"
    parameter = _refused_parameter(str(error), request) if status in (400, 422) else None
    return Failure("unsupported" if parameter else "refused", message, parameter=parameter)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _http_status(chain: list[BaseException]) -> int | None:
    """The status that the server really sent. litellm calls its own failures 500 too."""
    for cause in chain:
        if type(cause).__name__ == "HTTPStatusError":
            return int(cause.response.status_code)  # type: ignore[attr-defined]
    return None


def _detail(error: BaseException) -> str:
    text = scrub_error(str(error)).split("Traceback (most recent call last)")[0]
    if quoted := re.search(r"""["']message["']: *(["'])(.+?)(?<!\\)\1""", text):
        text = quoted[2]
    elif "<APIResponse" in text:
        text = "it was not JSON; check the provider's address"
    text = re.sub(r"^((litellm\.)?\w+(Error|Exception)(: | - ))+", "", " ".join(text.split()))
    return text[:300].rstrip(". ") or type(error).__name__


def _refused_parameter(message: str, request: Request) -> str | None:
    unsent = {*request.without}
    if request.temperature is None:
        unsent.add("temperature")
    if request.schema is None:
        unsent.add("response_format")
    if not request.tools:
        unsent.add("tool_choice")
    named = (name for name, words in REFUSABLE.items() if re.search(words, message, re.I))
    return next((name for name in named if name not in unsent), None)


def _retry_after(chain: list[BaseException]) -> float | None:
    for cause in chain:
        headers = getattr(getattr(cause, "response", None), "headers", None) or {}
        if value := headers.get("retry-after"):
            return _seconds(value)
    return None


def _seconds(retry_after: str) -> float | None:
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None
