"""Decide how long a model call may take."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from loopcraft.gateway.calls import Request
from loopcraft.gateway.connections.endpoints import PROVIDERS, Endpoint
from loopcraft.gateway.connections.environment_keys import custom_address

HOSTED_SECONDS = 180
# A reply that is not streamed sends nothing until the thinking is over.
THINKING_SECONDS = 600
SELF_HOSTED_SECONDS = 1800

_SELF_HOSTED_PREFIXES = ("local", "ollama", "ollama_chat", "lm_studio", "hosted_vllm", "llamafile")
_PRIVATE_DOMAINS = (".local", ".localhost", ".internal", ".lan", ".home.arpa")


@dataclass(frozen=True)
class Timeout:
    seconds: float
    # If false, this is an idle timeout: each chunk of a stream restarts it.
    covers_whole_call: bool


def timeout_for(request: Request, endpoint: Endpoint | None, configured: float | None) -> Timeout:
    """Return the timeout for a call. `configured` is the loop's `timeout_seconds`, if set."""
    if configured:
        return Timeout(configured, covers_whole_call=True)
    hosted = THINKING_SECONDS if request.thinking_tokens else HOSTED_SECONDS
    seconds = SELF_HOSTED_SECONDS if _is_self_hosted(request.model, endpoint) else hosted
    return Timeout(seconds, covers_whole_call=False)


def _is_self_hosted(model: str, endpoint: Endpoint | None) -> bool:
    if endpoint:
        return PROVIDERS[endpoint.provider].is_self_hosted or _is_private(endpoint.address)
    prefix = model.partition("/")[0]
    if prefix == "openai":
        return _is_private(custom_address(prefix))
    return prefix in _SELF_HOSTED_PREFIXES


def _is_private(address: str) -> bool:
    host = ""
    try:
        host = urlsplit(address).hostname or ""
        return not ip_address(host).is_global
    except ValueError:
        return bool(host) and ("." not in host or host.endswith(_PRIVATE_DOMAINS))
