"""Ask a connection which models it has. No provider charges for this."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import httpx

from loopcraft.base.secrets import scrub_error, scrub_output
from loopcraft.errors import UsageError
from loopcraft.gateway.connections import bedrock, openrouter, vertex
from loopcraft.gateway.connections.endpoints import Endpoint
from loopcraft.gateway.http import ROUTING_TRANSPORT
from loopcraft.gateway.model_table import Entry

TIMEOUT_SECONDS = 15
MAX_RESPONSE_BYTES = 10_000_000
MAX_MODELS = 2000

# Later API versions list deployments only through Azure's management API, which takes no key.
_AZURE_DEPLOYMENTS = "/openai/deployments?api-version=2023-03-15-preview"
_BEDROCK_MODELS = "/foundation-models?byInferenceType=ON_DEMAND&byOutputModality=TEXT"
_BEDROCK_PROFILES = "/inference-profiles?maxResults=1000"

Listing = dict[str, Entry]


class NoModelList(UsageError):
    """The server answered, but not with a model list. It may still serve models."""


def list_models(endpoint: Endpoint) -> list[str]:
    """Return the model names in the server's order. Raises UsageError with a fix."""
    return list(_fetch_listing(endpoint, TIMEOUT_SECONDS))


def describe_models(endpoint: Endpoint, timeout: float = TIMEOUT_SECONDS) -> Listing:
    """Return each model's details from the list, sorted by name. Raises UsageError."""
    return dict(sorted(_fetch_listing(endpoint, timeout).items()))


def _fetch_listing(endpoint: Endpoint, timeout: float) -> Listing:
    models = _LISTERS.get(endpoint.provider, _list_openai_style)(endpoint, timeout)
    usable = [name for name in models if name.isprintable() and len(name) <= 400]
    return {scrub_output(name): models[name] for name in usable[:MAX_MODELS]}


def _list_openai_style(endpoint: Endpoint, timeout: float) -> Listing:
    path, auth = "/models", {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    if endpoint.provider == "anthropic":
        path = "/v1/models?limit=1000"
        auth = {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"}
    elif endpoint.provider == "gemini":
        path, auth = "/models?pageSize=1000", {"x-goog-api-key": endpoint.key}
    status, body = _get(endpoint.address, path, {**auth, **endpoint.headers}, timeout)
    _check_key_was_accepted(endpoint, status)
    with _expect_model_list(
        status, "" if "/v1" in endpoint.address else " Most addresses end in /v1."
    ):
        listed: Any = json.loads(body)
        if isinstance(listed, dict):
            # Ollama returns null when it has no models yet.
            listed = listed["data" if "data" in listed else "models"] or []
        has_details = endpoint.provider == "openrouter"
        return {
            _model_name(item): openrouter.table_entry(item) if has_details else {}
            for item in listed
        }


def _list_azure(endpoint: Endpoint, timeout: float) -> Listing:
    headers = {"api-key": endpoint.key, **endpoint.headers}
    status, body = _get(endpoint.address, _AZURE_DEPLOYMENTS, headers, timeout)
    _check_key_was_accepted(endpoint, status)
    with _expect_model_list(status, " Enter a deployment's name as the model."):
        return {
            _model_name(item): {"base_model": scrub_output(item["model"])[:100]}
            for item in json.loads(body)["data"]
        }


def _list_bedrock(endpoint: Endpoint, timeout: float) -> Listing:
    """List the models and the inference profiles, by which most recent models must be called."""
    region, address = endpoint.options["region"], endpoint.address
    if address == bedrock.address(region):
        address = bedrock.address(region, service="bedrock")
    models: Listing = {}
    for path, summaries, id_field in (
        (_BEDROCK_MODELS, "modelSummaries", "modelId"),
        (_BEDROCK_PROFILES, "inferenceProfileSummaries", "inferenceProfileId"),
    ):
        auth = bedrock.auth_headers(address + path, endpoint.key, region)
        status, body = _get(address, path, {**endpoint.headers, **auth}, timeout)
        # A key may be allowed to call models but not to list them, so a 403 is not a failure.
        hint = (
            " Check the key, and that it has bedrock:ListFoundationModels and "
            "bedrock:ListInferenceProfiles. Calls work without those: enter a model's ID."
        )
        with _expect_model_list(status, hint if status in (401, 403) else " Enter a model's ID."):
            models |= {_model_name(item, id_field): {} for item in json.loads(body)[summaries]}
    return models


def _list_vertex(endpoint: Endpoint, timeout: float) -> Listing:
    """Check that the key can sign in, and return the Vertex AI models in litellm's table."""
    vertex.sign_in(endpoint.key, timeout)
    return {name: {} for name in vertex.known_models()}


_LISTERS: dict[str, Callable[[Endpoint, float], Listing]] = {
    "azure": _list_azure,
    "bedrock": _list_bedrock,
    "vertex": _list_vertex,
}


def _get(address: str, path: str, headers: Mapping[str, str], timeout: float) -> tuple[int, bytes]:
    """Send a GET through the same proxy as a run, and return the status and the body.

    Redirects are not followed, because they would forward the key.
    """
    body, deadline = bytearray(), time.monotonic() + timeout
    try:
        request = httpx.Request(
            "GET", address + path, extensions={"timeout": httpx.Timeout(timeout).as_dict()}
        )
        for name, value in {"Accept": "*/*", "User-Agent": "LoopCraft", **headers}.items():
            request.headers[name] = value
        with closing(ROUTING_TRANSPORT.handle_request(request)) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES or time.monotonic() > deadline:
                    raise NoModelList(
                        "Its list of models was too large or took too long to arrive."
                    )
            return response.status_code, bytes(body)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        cause = scrub_error(str(error)) or type(error).__name__
        raise UsageError(f"{address} could not be reached ({cause}).") from None


def _check_key_was_accepted(endpoint: Endpoint, status: int) -> None:
    if status in (401, 403):
        refused = "It refused the key" if endpoint.key else "It needs a key"
        also = ", and check the extra headers" if endpoint.headers else ""
        raise UsageError(f"{refused} (HTTP {status}). Enter a valid one{also}.")


@contextmanager
def _expect_model_list(status: int, hint: str) -> Iterator[None]:
    """Raise NoModelList if the status is not 200, or if the block cannot read the reply."""
    no_list = NoModelList(f"It answered HTTP {status}, without a list of models.{hint}")
    if status != 200:
        raise no_list
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise no_list from None


def _model_name(listed: dict[str, Any], id_field: str = "id") -> str:
    name = listed.get(id_field) or listed["name"].removeprefix("models/")
    if not isinstance(name, str):
        raise TypeError(name)
    return name
