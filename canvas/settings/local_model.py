"""The local model on the settings page: its state, its download and its removal."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from canvas.components.run_dialog import downloads
from loopcraft.engine.events import ACTIVE
from loopcraft.errors import UsageError
from loopcraft.gateway.local import prefetch
from loopcraft.gateway.local.paths import stored_bytes
from loopcraft.gateway.local.server import running_server, stop_server
from loopcraft.gateway.local.store import is_stored, remove_stored
from loopcraft.gateway.names import LOCAL, local_source, resolve_model
from loopcraft.runs.models import Run
from loopcraft.runs.queries.history import setup_of


@require_http_methods(["GET", "HEAD", "POST"])
def card(request: HttpRequest) -> HttpResponse:
    source, error_message = _default_source(), None
    try:
        if action := _ACTIONS.get(request.POST.get("act", "")):
            action(source)
    except UsageError as error:
        error_message = str(error)
    return render(request, "settings/_local.html", local_context() | {"local_error": error_message})


def local_context() -> dict[str, Any]:
    source = _default_source()
    return {
        "local": {
            "source": source,
            "is_stored": is_stored(source),
            "is_loaded": running_server(source) is not None,
            "bytes": stored_bytes(source),
            "download": dict(downloads([f"{LOCAL}/{source}"])).get(source),
            "progress": prefetch.progress(source),
            "failure": prefetch.failure(source),
        }
    }


def _default_source() -> str:
    return local_source(resolve_model(LOCAL, judge=False)) or ""


def _remove(source: str) -> None:
    for run in Run.objects.filter(status__in=ACTIVE).values_list("id", flat=True):
        if source in map(local_source, setup_of(run).prices):
            raise UsageError(f"Run {run} is using this model. Wait for the run, or cancel it.")
    # Windows cannot delete a file that is loaded.
    stop_server(source)
    remove_stored(source)


_ACTIONS = {"download": prefetch.start, "stop": prefetch.stop, "remove": _remove}
