"""Set up the first model: check a choice with its provider, then store it as the default."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import count
from typing import Literal
from urllib.parse import urlsplit

from loopcraft.base.secrets import scrub_error
from loopcraft.database.transactions import Lock, lock, writing
from loopcraft.errors import UsageError
from loopcraft.gateway.connections.endpoints import (
    PROVIDERS,
    Endpoint,
    checked_address,
    checked_key,
)
from loopcraft.gateway.connections.environment_keys import environment_endpoint, key_variable
from loopcraft.gateway.connections.suggestions import LOCAL_SERVERS, issuer_of
from loopcraft.gateway.known_models import is_chat_model
from loopcraft.gateway.names import LOCAL
from loopcraft.runs.config.connections import endpoint_of, save_connection
from loopcraft.runs.config.model_check import is_listed
from loopcraft.runs.config.workspace_models import full_name
from loopcraft.runs.models import Connection, DefaultModel


@dataclass(frozen=True)
class Choice:
    """The provider and model that the user chose during setup."""

    kind: Literal["built-in", "environment", "connection", "key", "server"]
    provider: str = ""
    # The name without the provider's prefix. For a local server it may be blank until verified.
    model: str = ""
    address: str = ""
    key: str = field(default="", repr=False)
    # The name of the stored connection that was chosen.
    connection: str = ""
    listed: tuple[str, ...] = ()


def verify(choice: Choice) -> Choice:
    """Check a choice against the provider's model list, and return it completed.

    Listing models is free, and nothing is stored. Raises UsageError.
    """
    if choice.kind == "built-in":
        return choice
    listed, title = fetch_models(choice), PROVIDERS[choice.provider].title
    chat_models = [name for name in listed if is_chat_model(name)]
    if choice.kind == "server" and not chat_models:
        fix = LOCAL_SERVERS[choice.provider][1]
        raise UsageError(f"{title} is running, but has no chat model. {fix}, and try again.")
    # Ollama's cloud models are not on this machine, so they are the last resort.
    model = choice.model or min(chat_models, key=lambda name: name.endswith("cloud"), default="")
    if not model:
        raise UsageError(f"{title} lists no chat model. Type one under Model.")
    if listed and not is_listed(model, listed):
        nearest = get_close_matches(model, chat_models, n=3, cutoff=0)
        such_as = f", such as {', '.join(nearest)}" if nearest else ""
        raise UsageError(f"{title} does not list “{model}”. Under Model, choose another{such_as}.")
    return replace(choice, model=model, listed=tuple(sorted(listed)))


def fetch_models(choice: Choice) -> list[str]:
    """Return the models that the chosen provider lists. Raises UsageError with a suggested fix."""
    # Import lazily, so that an idle server does not load httpx.
    from loopcraft.gateway.connections.key_check import check_key
    from loopcraft.gateway.connections.model_list import NoModelList, list_models

    endpoint, provider = _build_endpoint(choice), PROVIDERS[choice.provider]
    try:
        check_key(endpoint)
        return list_models(endpoint)
    except UsageError as error:
        is_a_proxy = choice.kind != "server" and endpoint.address != provider.address
        if isinstance(error, NoModelList) and (is_a_proxy or choice.connection):
            return []
        # An address from the environment may hold a password.
        raise UsageError(
            f"{provider.title}: {scrub_error(str(error))} {_suggest_fix(choice)}"
        ) from None


def store(choice: Choice) -> None:
    """Save the choice as the default writer, which judges too by default. Raises UsageError."""
    provider = PROVIDERS.get(choice.provider)
    with writing():
        lock(Lock.MODEL_SETTINGS)
        if provider is None:
            name = LOCAL
        elif choice.kind in ("environment", "connection"):
            name = full_name(f"{choice.connection or provider.prefix}/{choice.model}")
        else:
            connection = Connection(
                name=_unused_name(choice.provider),
                provider=choice.provider,
                address=_resolve_address(choice),
                model=choice.model,
                is_free=choice.kind == "server",
                listed=list(choice.listed),
            )
            save_connection(connection, choice.key)
            name = connection.name
        DefaultModel.objects.update_or_create(role="writer", defaults={"model": name})


def _build_endpoint(choice: Choice) -> Endpoint:
    if choice.kind == "environment":
        return environment_endpoint(choice.provider)
    if stored := endpoint_of(choice.connection or None):
        return stored
    key, title = checked_key(choice.key), PROVIDERS[choice.provider].title
    if choice.kind == "key" and not key:
        raise UsageError(f"Paste your {title} key under API key.")
    if (issuer := issuer_of(key)) and issuer != choice.provider and not choice.address:
        raise UsageError(
            f"That looks like a key from {PROVIDERS[issuer].title}, so it was not sent to {title}. "
            "Change the provider."
        )
    return Endpoint(choice.provider, _resolve_address(choice), key)


def _resolve_address(choice: Choice) -> str:
    address = checked_address(choice.address or PROVIDERS[choice.provider].address)
    # Ollama and LM Studio both show their address without this path.
    return f"{address}/v1" if choice.kind == "server" and not urlsplit(address).path else address


def _suggest_fix(choice: Choice) -> str:
    if choice.kind == "server":
        return f"{LOCAL_SERVERS[choice.provider][0]}, or change the address."
    if choice.kind == "environment":
        variable = key_variable(PROVIDERS[choice.provider].prefix)
        return f"Check {variable} and restart LoopCraft, or paste a key."
    if choice.kind == "connection":
        return f"Check the connection “{choice.connection}” under Settings."
    return "Check the key and the provider, and try again."


def _unused_name(provider: str) -> str:
    taken = set(Connection.objects.values_list("name", flat=True))
    if key_variable(provider):
        # A connection of this name would take over the loops that use the environment's key.
        taken.add(provider)
    names = (provider if number == 1 else f"{provider}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)
