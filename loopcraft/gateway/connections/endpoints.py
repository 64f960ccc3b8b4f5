"""The supported providers, and the address, key and options that a call to one needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from loopcraft.errors import UsageError
from loopcraft.gateway.connections import azure, bedrock, extra_body, vertex


@dataclass(frozen=True)
class Provider:
    title: str
    address: str
    # litellm's provider prefix. If empty, the provider is called directly over OpenAI's protocol
    # and has no listed prices.
    prefix: str = ""
    is_self_hosted: bool = False
    # Whether its model list has prices, which are then used in place of litellm's.
    lists_prices: bool = False
    # The default region, if the address depends on one.
    region: str = ""
    key_name: str = "an API key"


PROVIDERS = {
    "openai": Provider("OpenAI", "https://api.openai.com/v1", "openai"),
    "anthropic": Provider("Anthropic", "https://api.anthropic.com", "anthropic"),
    "gemini": Provider("Gemini", "https://generativelanguage.googleapis.com/v1beta", "gemini"),
    "mistral": Provider("Mistral", "https://api.mistral.ai/v1", "mistral"),
    "groq": Provider("Groq", "https://api.groq.com/openai/v1", "groq"),
    "openrouter": Provider(
        "OpenRouter", "https://openrouter.ai/api/v1", "openrouter", lists_prices=True
    ),
    "azure": Provider("Azure OpenAI", "", "azure"),
    "bedrock": Provider(
        "Bedrock", "", "bedrock", region="us-east-1", key_name="an API key or IAM access keys"
    ),
    "vertex": Provider(
        "Vertex AI", "", "vertex_ai", region="global", key_name="a service account key"
    ),
    "ollama": Provider("Ollama", "http://localhost:11434/v1", is_self_hosted=True),
    "lm-studio": Provider("LM Studio", "http://localhost:1234/v1", is_self_hosted=True),
    "vllm": Provider("vLLM", "", is_self_hosted=True),
    "other": Provider("OpenAI-compatible", ""),
}


def table_name(provider: str, model_id: str, base_models: Mapping[str, str]) -> str:
    """Return the name that litellm's table has for a model, or "" if litellm is not used."""
    prefix = PROVIDERS[provider].prefix
    return prefix and f"{prefix}/{base_models.get(model_id, model_id)}"


@dataclass(frozen=True)
class Endpoint:
    provider: str
    address: str
    key: str = field(repr=False)
    # The maximum number of concurrent calls, named after the column of the Connection model.
    most_calls: int | None = None
    # Extra headers and body fields, sent with every call.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: Mapping[str, Any] = field(default_factory=dict)
    # The provider's own settings, such as a region.
    options: Mapping[str, Any] = field(default_factory=dict)
    # The model behind each Azure deployment.
    base_models: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_direct(self) -> bool:
        """Return whether every call to the provider is made without litellm."""
        return not PROVIDERS[self.provider].prefix

    def litellm_name(self, model: str) -> str:
        """Return the model's name in litellm's table, or "" for a direct connection."""
        return table_name(self.provider, model.partition("/")[2], self.base_models)

    def arguments(self, model: str) -> dict[str, Any]:
        """Return the litellm arguments that send a call to this endpoint.

        `model` has the form CONNECTION/MODEL. The address and the key are always passed: litellm
        would take a missing one from the environment, and so send a key to a server that it was not
        meant for.
        """
        model_id = model.partition("/")[2]
        arguments: dict[str, Any] = {"api_base": self.address, "api_key": self.key or "no-key"}
        if self.is_direct:
            return arguments | {"model": model_id}
        arguments["model"] = f"{PROVIDERS[self.provider].prefix}/{model_id}"
        if self.provider == "azure":
            arguments |= azure.litellm_arguments(
                model_id, self.base_models.get(model_id, model_id), self.options
            )
        elif self.provider == "bedrock":
            arguments |= bedrock.litellm_arguments(
                model_id, self.key, self.address, self.options["region"]
            )
        elif self.provider == "vertex":
            arguments |= vertex.litellm_arguments(self.key, self.options)
        if self.headers:
            arguments["extra_headers"] = dict(self.headers)
        if self.body:
            arguments["extra_body"] = extra_body.for_litellm(self.body, self.provider)
        return arguments


def base_url(text: str) -> str:
    """Return an address without the trailing slash or route that people often paste with it."""
    return text.strip().rstrip("/").removesuffix("/chat/completions")


def checked_address(text: str, example: str = "http://localhost:11434/v1") -> str:
    """Return the normalised base URL. Raises UsageError."""
    address = base_url(text)
    check_url(address, example)
    return address


def check_url(address: str, example: str) -> None:
    """Raise UsageError unless requests may be sent to this address."""
    # Imported here, so that an idle server does not hold httpx in memory.
    import httpx

    try:
        parts = urlsplit(address)
        httpx.Request("GET", address)
        is_complete = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (ValueError, httpx.InvalidURL):
        is_complete = False
    if not is_complete or not address.isprintable() or " " in address:
        raise UsageError(f"Give the whole address, such as {example}.")
    if parts.username is not None:
        raise UsageError("An address is stored and shown unencrypted, so it must have no password.")
    if "?" in address or "#" in address:
        raise UsageError(
            "An address is stored and shown unencrypted, so it must have no “?” or “#”."
        )
    if _is_link_local(parts.hostname or ""):
        raise UsageError("That is a link-local address, which no model is served from.")


def _is_link_local(host: str) -> bool:
    try:
        return ip_address(host).is_link_local
    except ValueError:
        return host.rstrip(".") == "metadata.google.internal"


def checked_key(text: str) -> str:
    """Return the key if it is safe to send in a header. Raises UsageError."""
    key = text.strip()
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise UsageError("A key cannot contain spaces, line breaks or accents. Copy it again.")
    return key
