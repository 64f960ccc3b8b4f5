"""The Publish dialog, and rolling back."""

import json
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods, require_POST

from canvas.access.visitors import visitor_of
from canvas.api.snippets import render_dialog
from canvas.components.line_diff import line_diff
from canvas.components.whole_numbers import whole_number_or_404
from canvas.errors import error_page
from canvas.models import Board
from canvas.studio.backups import version_text
from canvas.studio.boards import open_board
from canvas.studio.live_version import is_same_loop, live_state
from canvas.studio.to_document import to_document
from loopcraft.experiments.control import experiments
from loopcraft.experiments.design import LOOP
from loopcraft.experiments.models import Outcome
from loopcraft.runs.launch import publishing
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.launch.versions import save_version
from loopcraft.runs.models import LoopVersion, Publication
from loopcraft.runs.queries.calibration_status import calibration_statuses
from loopcraft.spec.export import to_yaml
from loopcraft.spec.loop import Loop
from loopcraft.spec.validation.schema import read_schema


@require_http_methods(["GET", "HEAD", "POST"])
def dialog(request: HttpRequest, loop_id: int) -> HttpResponse:
    """Show what publishing the canvas, or `?version=N`, would change. On a POST, publish it."""
    board = open_board(loop_id)
    version = _requested_version(request, board)
    is_stale = version is None and request.POST.get("revision") != str(board.revision)
    if request.method == "POST" and is_stale:
        message = "The canvas has changed since you saw these changes. Review them again."
        return error_page(request, 409, "Nothing was published", message)
    loop = version.spec if version else check_runnable(to_document(board).source)
    if request.method != "POST":
        return render(request, "loops/_publish.html", _review(request, board, loop, version))
    version = version or save_version(board.loop, loop)
    return _confirm(request, board, publishing.publish(version, visitor_of(request).name))


@require_POST
def roll_back(request: HttpRequest, loop_id: int) -> HttpResponse:
    board, seen = open_board(loop_id), whole_number_or_404(request.POST.get("from_version", ""))
    return _confirm(request, board, publishing.roll_back(loop_id, visitor_of(request).name, seen))


def _requested_version(request: HttpRequest, board: Board) -> LoopVersion | None:
    if not (number := request.GET.get("version")):
        return None
    return get_object_or_404(board.loop.versions.all(), number=whole_number_or_404(number))


def _review(
    request: HttpRequest, board: Board, loop: Loop, version: LoopVersion | None
) -> dict[str, Any]:
    served, live = publishing.served_version(board.pk), publishing.live_publication(board.pk)
    statuses = calibration_statuses(board.pk, loop)
    is_uncalibrated = any(status.state != "calibrated" for status in statuses.values())
    return {
        "board": board,
        "version": version,
        "served": served,
        "live": live,
        "lines": line_diff(version_text(served), to_yaml(loop.document(), {})) if served else [],
        "input_changes": _breaking_input_changes(served.spec, loop) if served else [],
        "statuses": list(statuses.items()),
        "needs_calibration": is_uncalibrated and loop.settings.require_calibration,
        "experiment": _latest_experiment(board.pk, loop),
    }


def _breaking_input_changes(served: Loop, loop: Loop) -> list[str]:
    """Describe each change to the inputs that would refuse a request which works now."""

    def required(of: Loop) -> list[str]:
        return [name for name, details in of.inputs.items() if details.default is None]

    return [
        *(f"It no longer takes “{name}”." for name in served.inputs if name not in loop.inputs),
        *(f"It now needs “{name}”." for name in required(loop) if name not in required(served)),
    ]


def _latest_experiment(loop_id: int, loop: Loop) -> dict[str, Any] | None:
    """Return the newest experiment on this very loop, or else the newest on any of its versions."""
    rows = experiments().filter(version__loop=loop_id).defer("design_json")
    tested = LoopVersion.objects.filter(pk__in=rows.values("version"))
    same = rows.filter(version__in=[one.pk for one in tested if is_same_loop(one, loop)]).first()
    if (experiment := same or rows.first()) is None:
        return None
    passed = experiment.outcomes.filter(arm=LOOP, is_held_out=False, state=Outcome.PASSED)
    return {"row": experiment, "passed": passed.count(), "is_of_this_loop": same is not None}


def _confirm(request: HttpRequest, board: Board, publication: Publication) -> HttpResponse:
    """Go on to “Use it” if that is where the person came from, and otherwise reload their page."""
    if request.GET.get("then") == "use":
        response = render_dialog(request, board)
        live = live_state(board.pk, read_schema(to_document(board).source.data)[0])
        response["HX-Trigger"] = json.dumps({"published": {"live": live}})
        return response
    messages.success(request, f"Version {publication.version.number} is live.")
    return HttpResponse(headers={"HX-Refresh": "true"})
