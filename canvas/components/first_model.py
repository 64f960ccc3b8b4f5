"""Choosing a first model: when a dialog must ask, which options it offers, and saving one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from canvas.access.visitors import visitor_of
from canvas.models import Board
from canvas.studio.template_budget import fit_template_budget
from loopcraft.auth.accounts import Right
from loopcraft.database.transactions import writing
from loopcraft.errors import UsageError
from loopcraft.gateway.connections.endpoints import PROVIDERS
from loopcraft.gateway.connections.environment_keys import key_variable
from loopcraft.gateway.connections.suggestions import LOCAL_SERVERS, SUGGESTED_MODELS
from loopcraft.gateway.known_models import chat_models
from loopcraft.gateway.local.store import is_stored
from loopcraft.gateway.names import (
    DOWNLOAD_SIZES,
    LOCAL,
    local_source,
    resolve_model,
)
from loopcraft.runs.config import model_setup
from loopcraft.runs.config.available_models import format_price
from loopcraft.runs.config.model_defaults import already_uses_local_model, roles_without_a_model
from loopcraft.runs.config.model_setup import Choice
from loopcraft.runs.config.workspace_models import read_workspace_models
from loopcraft.spec.nodes import Node

BUILT_IN = "built-in"
# An editor cannot set a default, so their choice of the built-in model lasts for the session.
_SESSION_KEY = "uses_built_in_model"
# A placeholder for a local server's model, since a preview does not contact the server.
_PLACEHOLDER_MODEL = "first-chat-model"


@dataclass(frozen=True)
class Option:
    id: str
    title: str
    detail: str
    choice: Choice


def is_pending(request: HttpRequest, nodes: Iterable[Node]) -> bool:
    """Return whether these nodes would use the built-in model though nobody chose it."""
    return bool(roles_without_a_model(nodes)) and not accepts_built_in(request)


def accepts_built_in(request: HttpRequest) -> bool:
    is_remembered = not _may_store(request) and request.session.get(_SESSION_KEY)
    return bool(is_remembered) or already_uses_local_model()


def not_chosen_error() -> UsageError:
    return UsageError("No model has been chosen yet. Open this dialog again, and choose one.")


def offer(request: HttpRequest, loop_id: int) -> HttpResponse:
    """Respond to a dialog's GET with the model chooser, which then reloads the dialog.

    Raise UsageError for a POST.
    """
    if request.method == "POST":
        raise not_chosen_error()
    extra = {"loop_id": loop_id, "next": request.get_full_path()}
    return render(request, "models/_dialog.html", context(request) | extra)


def context(request: HttpRequest) -> dict[str, Any]:
    providers = [(key, PROVIDERS[key].title, _describe_suggestion(key)) for key in SUGGESTED_MODELS]
    return {"options": _list_options(request), "key_providers": providers}


def read_choice(request: HttpRequest) -> Choice:
    """Return the posted choice, or raise UsageError."""
    data = request.POST
    if not (key := data.get("choice")):
        raise UsageError("Choose a model first.")
    option = next((offered for offered in _list_options(request) if offered.id == key), None)
    if not option:
        raise UsageError(
            "That choice is no longer offered. Open this dialog again."
            if _may_store(request)
            else "Only an administrator can store a key or a default model."
        )
    choice = option.choice
    if choice.kind == "key":
        if (provider := data.get("key-provider", "")) not in SUGGESTED_MODELS:
            raise UsageError("Choose the provider that the key is from.")
        choice = Choice("key", provider, SUGGESTED_MODELS[provider], key=data.get("key-secret", ""))
    model, address = (data.get(f"{key}-{name}", "").strip() for name in ("model", "address"))
    return replace(choice, model=model or choice.model, address=address)


def apply(request: HttpRequest, choice: Choice, board: Board) -> bool:
    """Store a verified choice, and return whether the loop's budget was changed to suit it."""
    if not _may_store(request):
        request.session[_SESSION_KEY] = True
        return False
    model_setup.store(choice)
    return fit_template_budget(board)


@contextmanager
def preview_choice(request: HttpRequest, choice: Choice, board: Board) -> Iterator[bool]:
    """Apply a choice in a transaction that is rolled back, without contacting any provider."""
    with writing():
        unverified = replace(
            choice, model=choice.model or _PLACEHOLDER_MODEL, key="unused", address=""
        )
        yield _may_store(request) and apply(request, unverified, board)
        transaction.set_rollback(True)


def _may_store(request: HttpRequest) -> bool:
    return visitor_of(request).may(Right.ADMINISTER)


def _list_options(request: HttpRequest) -> list[Option]:
    if not _may_store(request):
        return [_built_in_option()]
    options, workspace_models = [], read_workspace_models()
    for name, connection in sorted(workspace_models.connections.items()):
        model = connection.model or SUGGESTED_MODELS.get(connection.provider, "")
        detail = "Its first chat model"
        if model:
            detail = f"{model} · {format_price(workspace_models.price(f'{name}/{model}'))}"
        choice = Choice("connection", connection.provider, model, connection=name)
        options.append(Option(f"connection-{name}", f"The connection “{name}”", detail, choice))
    for provider, model in SUGGESTED_MODELS.items():
        if (variable := key_variable(provider)) and provider not in workspace_models.connections:
            title = f"{PROVIDERS[provider].title}, with the key in {variable}"
            choice = Choice("environment", provider, model)
            options.append(
                Option(f"environment-{provider}", title, _describe_suggestion(provider), choice)
            )
    titles = ", ".join(PROVIDERS[provider].title for provider in SUGGESTED_MODELS)
    options.append(Option("key", "Paste an API key", titles, Choice("key")))
    for provider in LOCAL_SERVERS:
        choice = Choice("server", provider, address=PROVIDERS[provider].address)
        detail = "Free. Uses a model that you already have there."
        options.append(Option(provider, PROVIDERS[provider].title, detail, choice))
    return [*options, _built_in_option()]


def _describe_suggestion(provider: str) -> str:
    model = SUGGESTED_MODELS[provider]
    listing = chat_models().get(provider, {}).get(model)
    return f"{model} · {format_price(listing.price if listing else None)}"


def _built_in_option() -> Option:
    source = local_source(resolve_model(LOCAL, judge=False)) or ""
    download = f"Downloads {DOWNLOAD_SIZES.get(source, source)} once."
    speed = "Small and slow: up to three minutes a round on two cores."
    sentences = [
        "Free.",
        "Already downloaded." if is_stored(source) else download,
        speed if source in DOWNLOAD_SIZES else "Runs on this machine's CPU, so it is slow.",
    ]
    return Option(BUILT_IN, "The built-in model", " ".join(sentences), Choice("built-in"))
