"""The provider keys and addresses that litellm would find in the environment."""

import os

from loopcraft.gateway.connections.endpoints import PROVIDERS, Endpoint, base_url
from loopcraft.gateway.connections.key_variables import key_variables

_ADDRESS_VARIABLES = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "anthropic": ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
}


def key_variable(prefix: str) -> str | None:
    """Return the name of the variable that holds this provider's key, if one is set."""
    return _first_set(key_variables(prefix))


def custom_address(prefix: str) -> str:
    """Return the address that replaces this provider's default, or ""."""
    name = _first_set(_ADDRESS_VARIABLES.get(prefix, (f"{prefix.upper()}_API_BASE",)))
    return base_url(os.environ[name]) if name else ""


def environment_endpoint(provider: str) -> Endpoint:
    """Return where a run's calls to this provider would go, and with which key."""
    prefix = PROVIDERS[provider].prefix
    key = os.environ.get(key_variable(prefix) or "", "").strip()
    return Endpoint(provider, custom_address(prefix) or PROVIDERS[provider].address, key)


def _first_set(names: tuple[str, ...]) -> str | None:
    return next((name for name in names if os.environ.get(name, "").strip()), None)
