"""Views to list, compare and restore a loop's versions and backup copies."""

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from canvas.components.line_diff import line_diff
from canvas.components.whole_numbers import whole_number_or_404
from canvas.loops.copies import list_copies
from canvas.models import Board, Copy
from canvas.studio import backups
from canvas.studio.boards import open_board, record_change
from canvas.studio.evaluator_names import track_evaluator_rename
from canvas.studio.state import board_state
from canvas.studio.stored_renames import editing_with_stored_data
from canvas.studio.to_document import to_document
from canvas.studio.yaml_text import text_of
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.launch.publishing import live_publication
from loopcraft.runs.launch.versions import save_version
from loopcraft.runs.models import LoopVersion
from loopcraft.spec.problems import InvalidLoopError

CANVAS = "canvas"


@require_safe
def index(request: HttpRequest, loop_id: int) -> HttpResponse:
    return _render_list(request, open_board(loop_id), [])


def _render_list(
    request: HttpRequest, board: Board, problems: list[dict[str, str]]
) -> HttpResponse:
    """Render the page. `problems` are those that kept the canvas from becoming a version."""
    annotated = board.loop.versions.defer("document", "layout").annotate(
        run_count=Count("runs", filter=Q(runs__batch=None))
    )
    versions = [(f"version-{v.number}", v) for v in annotated.order_by("-number")]
    latest, canvas_text = versions[0][0] if versions else CANVAS, _load_text(board, CANVAS)
    is_saved = bool(versions) and _load_text(board, latest) == canvas_text
    # By default, show the most recent change.
    default = (versions[1][0], latest) if is_saved and len(versions) > 1 else (latest, CANVAS)
    before, after = request.GET.get("a", default[0]), request.GET.get("b", default[1])
    context = {
        "loop": board.loop,
        "versions": versions,
        "live": live_publication(board.pk),
        "copies": list_copies(board, canvas_text),
        "problems": problems,
        "is_saved": is_saved,
        "sides": [("a", "From", before), ("b", "To", after)],
        "before": before,
        "lines": line_diff(_load_text(board, before), text := _load_text(board, after)),
        "text": text,
    }
    return render(request, "loops/versions.html", context, status=400 if problems else 200)


@require_POST
def save(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    try:
        save_version(board.loop, check_runnable(to_document(board).source))
    except InvalidLoopError:
        return _render_list(request, board, board_state(board)["problems"])
    return redirect("versions", loop_id)


@require_POST
def restore(request: HttpRequest, loop_id: int) -> HttpResponse:
    with editing_with_stored_data(open_board(loop_id).pk) as board:
        with track_evaluator_rename(board):
            backups.restore(board, _find_saved(board, request.POST.get("key", "")))
        record_change(board)
    return redirect("studio", loop_id)


def _find_saved(board: Board, key: str) -> LoopVersion | Copy:
    kind, _, digits = key.partition("-")
    number = whole_number_or_404(digits)
    if kind == "copy":
        return get_object_or_404(board.copies.all(), pk=number)
    return get_object_or_404(board.loop.versions.all(), number=number)


def _load_text(board: Board, key: str) -> str:
    if key == CANVAS:
        return text_of(board, with_layout=False)
    saved = _find_saved(board, key)
    return saved.text if isinstance(saved, Copy) else backups.version_text(saved)
