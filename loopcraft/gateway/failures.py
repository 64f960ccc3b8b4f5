"""From whatever litellm raised to a Failure: its kind, and words for a person."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

from loopcraft.gateway.calls import NO_THOUGHTS, Failure, Request
from loopcraft.gateway.secrets import scrub_error

_MOST_READ = 20_000
_NEVER_SENT = {"ConnectError", "ConnectTimeout", "UnsupportedProtocol", "LocalProtocolError"}
_BROKEN = {"RemoteProtocolError", "ReadError", "WriteError", "MidStreamFallbackError"}
_NO_KEY = re.compile(r"api.key.*must be set|missing.*(key|credentials)", re.IGNORECASE)
# OpenAI and Groq can answer 400 after the model has written.
_NO_ROOM = re.compile("model output limit was reached|reached before generating a valid document")
_MISWRITTEN = re.compile("json_validate_failed|tool_use_failed|output_parse_failed")
# The parameters that a call can do without, by the words in which a provider refuses each.
REFUSABLE = {
    "temperature": "temperature",
    # Each provider has its own name for it, and litellm may have sent it as a tool.
    "response_format": r"response_format|schema|output_?(format|config)|JSON mode|grammar"
    r"|structured.output|\btool",
    "max_tokens": "max_completion_tokens",
    "stream": r"\bstream",
    # Not a server's advice to start it with --enable-auto-tool-choice, which no retry mends.
    "tool_choice": "tool_?choice",
    NO_THOUGHTS: "reasoning_content",
}


def timed_out(model: str, seconds: float) -> Failure:
    return Failure("transient", f"{model} timed out after {seconds:g} s", maybe_billed=True)


def broke_off(model: str) -> Failure:
    return Failure("transient", f"{model} broke off its reply", maybe_billed=True)


def ran_out_of_room(error: Exception) -> bool:
    return bool(_NO_ROOM.search(_all_of(error)))


def failure_of(error: Exception, request: Request, timeout: float) -> Failure:
    """By what happened on the wire, where that is known: litellm goes by words in the message."""
    model, chain = request.model, list(_causes(error))
    kinds = {type(cause).__name__ for cause in chain}
    detail = _detail(error)
    if status := _http_status(chain):
        return _by_status(status, error, request, _retry_after(chain) or _retry_delay(error))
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
    model, said, whole = request.model, f"HTTP {status}: {_detail(error)}", _all_of(error)
    if status in (401, 403):
        return Failure("refused", f"{model} refused the API key ({said})")
    if status == 429 and "insufficient_quota" not in whole:
        return Failure("transient", f"{model} is rate limited ({said})", retry_after=wait)
    if status >= 500 or status == 408:
        # A gateway that gave up waiting may have left the model at work.
        return Failure("transient", f"{model} failed ({said})", status in (408, 504, 524), wait)
    if _MISWRITTEN.search(whole):
        message = f"{model} wrote what its provider could not read ({said})"
        if request.schema is None or "response_format" in request.without:
            return Failure("transient", message, maybe_billed=True)
        return Failure("unsupported", message, maybe_billed=True, parameter="response_format")
    message = f"{model} refused the request ({said})"
    # OpenRouter answers 404 when none of a model's hosts takes a parameter.
    may_name_one = status in (400, 422) or "No endpoints found that" in whole
    parameter = _refused_parameter(whole, request) if may_name_one else None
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


def _all_of(error: BaseException) -> str:
    """With the server's own answer: on some routes litellm keeps only its message."""
    for cause in _causes(error):
        if type(cause).__name__ == "HTTPStatusError":
            # httpx raises this for a stream that nobody has read.
            with suppress(RuntimeError):
                return f"{error} {cause.response.text[:_MOST_READ]}"  # type: ignore[attr-defined]
    return str(error)


def _detail(error: BaseException) -> str:
    text = scrub_error(str(error)).split("Traceback (most recent call last)")[0]
    if passed_on := re.search(r'"raw": *"(.+?)(?<!\\)"', _all_of(error)):
        # OpenRouter's own message says only that the model's host failed.
        text = scrub_error(passed_on[1]).replace("\\n", " ").replace('\\"', '"')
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
    if all(turn["role"] != "assistant" for turn in request.messages):
        unsent.add(NO_THOUGHTS)
    named = (name for name, words in REFUSABLE.items() if re.search(words, message, re.I))
    return next((name for name in named if name not in unsent), None)


def _retry_after(chain: list[BaseException]) -> float | None:
    for cause in chain:
        headers = getattr(getattr(cause, "response", None), "headers", None) or {}
        if value := headers.get("retry-after"):
            return _seconds(value)
    return None


def _retry_delay(error: Exception) -> float | None:
    """Google sends no Retry-After, and says it in the body."""
    said = re.search(r"retryDelay\W+([\d.]+)s", _all_of(error))
    return _seconds(said[1]) if said else None


def _seconds(retry_after: str) -> float | None:
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None
