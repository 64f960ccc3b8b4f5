"""Asking a connection which models it has. No provider charges for that."""

import json
import time
from typing import Any

import httpx

from loopcraft.errors import UsageError
from loopcraft.gateway.connections import Endpoint
from loopcraft.gateway.secrets import scrub_error, storable

SECONDS = 15
MOST_BYTES = 10_000_000
MOST_MODELS = 2000


class NoList(UsageError):
    """The server answered, but not with its models. It may serve them all the same."""


def list_models(endpoint: Endpoint) -> list[str]:
    """Raises UsageError, with what to change."""
    status, body = _get(endpoint)
    if status in (401, 403):
        refused = "It refused the key" if endpoint.key else "It needs a key"
        raise UsageError(f"{refused} (HTTP {status}).")
    if status != 200 or (names := _names(body)) is None:
        hint = "" if "/v1" in endpoint.address else " Most addresses end in /v1."
        raise NoList(f"It answered HTTP {status}, without a list of models.{hint}")
    return names


def _get(endpoint: Endpoint) -> tuple[int, bytes]:
    path, headers = "/models", {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    if endpoint.provider == "anthropic":
        path = "/v1/models?limit=1000"
        headers = {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"}
    elif endpoint.provider == "gemini":
        path, headers = "/models?pageSize=1000", {"x-goog-api-key": endpoint.key}
    body, deadline = bytearray(), time.monotonic() + SECONDS
    try:
        # No redirect is followed, since the key would go along.
        with httpx.stream("GET", endpoint.address + path, headers=headers, timeout=SECONDS) as got:
            for chunk in got.iter_bytes():
                body += chunk
                if len(body) > MOST_BYTES or time.monotonic() > deadline:
                    raise NoList("Its list of models did not end.")
            return got.status_code, bytes(body)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = scrub_error(str(error)) or type(error).__name__
        raise UsageError(f"{endpoint.address} could not be reached ({cause}).") from None


def _names(body: bytes) -> list[str] | None:
    try:
        listed: Any = json.loads(body)
        if isinstance(listed, dict):
            # Ollama with no model yet says null.
            listed = listed["data" if "data" in listed else "models"] or []
        names = {entry.get("id") or entry["name"].removeprefix("models/") for entry in listed}
        usable = (name for name in names if name.isprintable() and len(name) <= 400)
        return sorted(map(storable, usable))[:MOST_MODELS]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
