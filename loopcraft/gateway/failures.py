"""Turn an adapter's error into a Failure with a kind, a cause and a readable message."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

from judges.text.surrogates import replace_surrogates
from loopcraft.base.secrets import scrub_error
from loopcraft.gateway.adapters.interface import NotSent
from loopcraft.gateway.calls import LOGPROBS, THINKING_ALLOWANCE, Cause, Failure, Request, Usage
from loopcraft.gateway.network.errors import NetworkError, ReplyTooLarge, StatusError
from loopcraft.gateway.refused_parameters import refused_parameter

_MAX_BODY_LENGTH = 20_000
# Errors are matched by class name, since several HTTP libraries are in use.
_UNREACHABLE = {"ConnectError", "ConnectTimeout", "ProxyError", "NewConnectionError"}
_UNSENDABLE = {"UnsupportedProtocol", "LocalProtocolError", "InvalidURL", "UnicodeEncodeError"}
_DISCONNECTED = {"RemoteProtocolError", "ReadError", "WriteError"}
_NO_KEY = re.compile(r"api.key.*must be set|missing.*(key|credentials)", re.IGNORECASE)
_BAD_KEY = re.compile(r"API.key.(not.valid|invalid|expired)|incorrect API key", re.IGNORECASE)
_NO_CREDIT = re.compile("insufficient_quota|credit balance is too low")
_OVERLOADED = re.compile("overloaded|rate.?limit|throttl", re.IGNORECASE)
# OpenAI and Groq can answer HTTP 400 after the model has already generated output.
_LIMIT_HIT = re.compile("model output limit was reached|reached before generating a valid document")
_MALFORMED_OUTPUT = re.compile("json_validate_failed|tool_use_failed|output_parse_failed")


def timed_out(model: str, seconds: float) -> Failure:
    message = f"{model} timed out after {seconds:g} s"
    return Failure("transient", message, maybe_billed=True, cause="timeout")


def incomplete_reply_failure(model: str) -> Failure:
    return Failure("transient", f"{model} broke off its reply", maybe_billed=True, cause="server")


def refusal_failure(model: str, refusal: str, usage: Usage | None) -> Failure:
    excerpt = " ".join(scrub_error(replace_surrogates(refusal)).split())[:300]
    message = f"{model} refused to answer" + (f" (refusal: {excerpt})" if excerpt else "")
    return Failure("refused", message, maybe_billed=True, cause="refusal", usage=usage)


def hit_token_limit(error: Exception) -> bool:
    return bool(_LIMIT_HIT.search(_full_text(error)))


def ended_early(error: Exception) -> bool:
    """Return whether litellm reports that a stream closed cleanly but with no finish reason."""
    return "Stream ended before" in str(error)


def failure_of(
    error: BaseException, request: Request, timeout: float, *, has_output: bool
) -> Failure:
    """Return the Failure for an adapter's error.

    It uses the network error or the HTTP status where there is one, because litellm picks its
    exception class from the message text.
    """
    if isinstance(error, ReplyTooLarge):
        message = f"{request.model} sent a reply of {error}, which is the limit"
        return Failure("refused", message, maybe_billed=True, cause="too_large")
    is_unsent = isinstance(error, NotSent)
    error = error.__cause__ if is_unsent and error.__cause__ else error
    model, chain, detail = request.model, list(_error_chain(error)), _describe_error(error)
    class_names = {type(cause).__name__ for cause in chain}
    if class_names & _UNREACHABLE:
        message = f"{model} could not be reached ({_describe_error(chain[-1])})"
        return Failure("transient", message, cause="unreachable")
    if is_unsent or (class_names & _UNSENDABLE and not has_output):
        return _classify_unsent(error, request)
    if status := _http_status(chain):
        return _classify_status(status, error, request, _retry_after(chain) or _retry_delay(error))
    if any("Timeout" in name for name in class_names):
        return timed_out(model, timeout)
    if class_names & _DISCONNECTED:
        return incomplete_reply_failure(model)
    # What remains came with HTTP 200: an error inside the stream, or an unparsable body.
    if _OVERLOADED.search(str(error)):
        message = f"{model} is overloaded ({detail})"
        return Failure("transient", message, maybe_billed=has_output, cause="server")
    message = f"{model} gave no usable reply ({detail})"
    cause: Cause = "server" if has_output else "protocol"
    return Failure("transient", message, maybe_billed=True, cause=cause)


def _classify_unsent(error: BaseException, request: Request) -> Failure:
    """Return the Failure for a request that was never sent, and so cost nothing.

    It is never transient, because the same request would fail in the same way.
    """
    model, detail = request.model, _describe_error(error)
    if _NO_KEY.search(detail):
        return Failure("refused", f"{model} has no API key ({detail})", cause="key")
    if "LLM Provider NOT provided" in detail:
        message = f"{model} names no connection or provider; write it as in openai/gpt-5.5"
        return Failure("refused", message, cause="model_name")
    # litellm refuses a parameter that it knows the model lacks. Drop the advice after its reason.
    is_a_refusal = getattr(error, "status_code", None) in (400, 422)
    reason = re.split(r"\.? To drop ", detail)[0]
    if is_a_refusal and (parameter := refused_parameter(reason, request)):
        message = f"{model} does not support a parameter of the request ({reason})"
        return Failure("unsupported", message, parameter=parameter)
    return Failure("refused", f"No request could be sent to {model} ({reason})", cause="setup")


def _classify_status(
    status: int, error: BaseException, request: Request, retry_after: float | None
) -> Failure:
    model, full_text = request.model, _full_text(error)
    detail = f"HTTP {status}: {_describe_error(error)}"
    # OpenAI answers 403 for a model that gives no logprobs.
    if status == 403 and refused_parameter(full_text, request) == LOGPROBS:
        return Failure("unsupported", f"{model} refused the request ({detail})", parameter=LOGPROBS)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(full_text)):
        return Failure("refused", f"{model} refused the API key ({detail})", cause="key")
    if status == 429 and not _NO_CREDIT.search(full_text):
        message = f"{model} is rate limited ({detail})"
        return Failure("transient", message, retry_after=retry_after, cause="rate_limit")
    if status >= 500 or status == 408:
        # After a gateway timeout the model may still be running, and billing.
        maybe_billed = status in (408, 504, 524)
        return Failure(
            "transient", f"{model} failed ({detail})", maybe_billed, retry_after, cause="server"
        )
    if _MALFORMED_OUTPUT.search(full_text):
        message = f"{model} wrote output that its provider could not parse ({detail})"
        if request.schema is None or "response_format" in request.without:
            return Failure("transient", message, maybe_billed=True, cause="server")
        return Failure("unsupported", message, maybe_billed=True, parameter="response_format")
    message = f"{model} refused the request ({detail})"
    parameter = refused_parameter(full_text, request)
    # OpenRouter answers 404 when none of a model's hosts takes a parameter.
    may_name_parameter = status in (400, 422) or "No endpoints found that" in full_text
    if parameter and (may_name_parameter or parameter == THINKING_ALLOWANCE):
        return Failure("unsupported", message, parameter=parameter)
    cause: Cause = "model_name" if status == 404 else "request"
    is_out_of_credit = status == 402 or _NO_CREDIT.search(full_text)
    return Failure("refused", message, cause="credit" if is_out_of_credit else cause)


def _error_chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        if isinstance(error, NetworkError):
            return
        error = error.__cause__ or error.__context__


def _http_status(chain: list[BaseException]) -> int | None:
    """Return the status that the server really sent. litellm labels its own errors 500 too."""
    for cause in chain:
        if isinstance(cause, StatusError):
            return cause.status
        if type(cause).__name__ == "HTTPStatusError":
            return int(cause.response.status_code)  # type: ignore[attr-defined]
    return None


def _full_text(error: BaseException) -> str:
    """Return the error's text plus the response body, which litellm drops on some routes."""
    for cause in _error_chain(error):
        if type(cause).__name__ == "HTTPStatusError":
            # httpx raises this for a stream that nobody has read.
            with suppress(RuntimeError):
                return f"{error} {cause.response.text[:_MAX_BODY_LENGTH]}"  # type: ignore[attr-defined]
    return str(error)


def _describe_error(error: BaseException) -> str:
    """Return a short description of the error, without secrets or litellm's prefixes."""
    text = scrub_error(str(error)).split("Traceback (most recent call last)")[0]
    if upstream := re.search(r'"raw": *"(.+?)(?<!\\)"', _full_text(error)):
        # OpenRouter's own message says only that the model's host failed.
        text = scrub_error(upstream[1]).replace("\\n", " ").replace('\\"', '"')
    if quoted := re.search(r"""["']message["']: *(["'])(.+?)(?<!\\)\1""", text):
        text = quoted[2]
    elif "<APIResponse" in text:
        text = "it was not JSON"
    text = re.sub(r"^((litellm\.)?\w+(Error|Exception)(: | - ))+", "", " ".join(text.split()))
    return text[:300].rstrip(". ") or type(error).__name__


def _retry_after(chain: list[BaseException]) -> float | None:
    for cause in chain:
        headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
        if value := headers.get("retry-after"):
            return parse_retry_after(value)
    return None


def _retry_delay(error: BaseException) -> float | None:
    """Return the retry delay in the response body. Google sends it there, not in Retry-After."""
    match = re.search(r"retryDelay\W+([\d.]+)s", _full_text(error))
    return parse_retry_after(match[1]) if match else None


def parse_retry_after(retry_after: str) -> float | None:
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None
