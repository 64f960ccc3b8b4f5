"""The routes under /v1. A request starts a run, waits for it, and gets only its final text."""

import math
from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse

from canvas.access.visitors import visitor_of
from canvas.api import run_requests, waiting
from canvas.api.auth import EDITOR, READER
from canvas.api.errors import ApiError
from canvas.api.idempotency import Idempotency
from canvas.api.loops import active_loops, model_name
from canvas.api.model_names import resolve_model
from canvas.api.schemas import IdempotencyKey, new_api
from canvas.api.streams import event_stream
from canvas.chat.answers import read_answer
from canvas.chat.completions import CompletionRequest
from canvas.chat.inputs import bind_messages
from canvas.chat.request import ChatRequest
from canvas.chat.responses import ResponseRequest
from canvas.chat.retries import RetryDetector
from loopcraft.engine.events import RunQueued
from loopcraft.runs.models import Loop, LoopVersion, Run

api = new_api("openai", openapi_url=None)


@api.get("/models", auth=READER)
def list_models(request: HttpRequest) -> Any:
    with_versions = active_loops().filter(latest__isnull=False)
    names = {
        name: loop for loop in with_versions.order_by("changed") for name in _model_names(loop)
    }
    return {"object": "list", "data": [_serialise_model(*named) for named in names.items()]}


@api.get("/models/{path:name}", auth=READER)
def get_model(request: HttpRequest, name: str) -> Any:
    return _serialise_model(name, resolve_model(name).loop)


def _model_names(loop: Loop) -> list[str]:
    return [model_name(loop), *filter(None, [loop.handle])]


def _serialise_model(name: str, loop: Loop) -> dict[str, Any]:
    created = int(loop.changed.timestamp())
    return {
        "id": name,
        "object": "model",
        "created": created,
        "owned_by": "loopcraft",
        "name": loop.name,
    }


@api.post("/chat/completions", auth=EDITOR)
def complete(
    request: HttpRequest, body: CompletionRequest, key: IdempotencyKey = None
) -> HttpResponseBase:
    return _answer(request, body, key)


@api.post("/responses", auth=EDITOR)
def respond(
    request: HttpRequest, body: ResponseRequest, key: IdempotencyKey = None
) -> HttpResponseBase:
    return _answer(request, body, key)


def _answer(request: HttpRequest, body: ChatRequest, key: str | None) -> HttpResponseBase:
    run_id = waiting.resumed_run(request) or _start_or_rejoin(request, body, key)
    if waiting.defer(request, Run.objects.get(id=run_id), math.inf):
        response = event_stream("") if body.stream else HttpResponse()
    elif body.stream:
        response = event_stream("".join(_stream(run_id, body)))
    else:
        answer = read_answer(run_id, body.output_schema)
        response = JsonResponse(body.format_answer(answer))
        response["X-LoopCraft-Status"] = answer.summary["status"]
    response["X-LoopCraft-Run"] = run_id
    return response


def _stream(run_id: str, body: ChatRequest) -> Iterator[str]:
    try:
        answer = read_answer(run_id, body.output_schema)
    except ApiError as refusal:
        yield body.stream_error(refusal)
    else:
        yield from body.stream_answer(answer)


def _start_or_rejoin(request: HttpRequest, body: ChatRequest, key: str | None) -> str:
    """Start a run and return its id. For a retry, return the run that the first try started."""
    waiting.reserve_place(request)
    idempotency = (
        Idempotency.by_key(request, key)
        if key
        else Idempotency.by_content(request, RetryDetector(request, body.output_schema))
    )
    if run_id := idempotency.previous_id():
        return run_id
    version = resolve_model(body.model)
    setup = _build_setup(body, version, visitor_of(request).name)
    return run_requests.start(request, version, setup, idempotency)


def _build_setup(body: ChatRequest, version: LoopVersion, caller: str) -> RunQueued:
    body.refuse_forced_call()
    body.check_output_schema(version.spec)
    inputs, conversation = bind_messages(version.spec, body.all_messages(caller), body.inputs)
    setup = body.tags.added_to(run_requests.setup_for_run(version, inputs))
    return setup.model_copy(
        update={"conversation": conversation, "output_schema": body.output_schema}
    )
