"""Save the studio's edits. Each is one POST that names the revision it is based on."""

from contextlib import suppress
from typing import Any

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from canvas.components.line_diff import line_diff
from canvas.models import Board, Edge, Node
from canvas.studio import snapshots
from canvas.studio.backups import build_backup, save_backup
from canvas.studio.boards import editing, record_change, track_model_paths
from canvas.studio.edits.actions import LAYOUT_ACTIONS, apply_edit
from canvas.studio.evaluator_names import track_evaluator_rename
from canvas.studio.forms.row_forms import build_form
from canvas.studio.rows import find_row
from canvas.studio.state import board_state
from canvas.studio.yaml_text import lint_yaml, text_of
from loopcraft.errors import UsageError

STALE = "This loop was changed in another tab, or by its file."


@require_POST
def edit(request: HttpRequest, loop_id: int, action: str) -> HttpResponse:
    """Apply one edit and return the new state, or 409 if the page's revision is stale.

    A repeated `X-Save` id is a retry, so the edit is not applied again.
    """
    save_id = request.headers.get("X-Save", "")[:64]
    with editing(loop_id) as board:
        last_save_id, *created = board.last_save.split(" ")
        if not save_id or save_id != last_save_id:
            if request.headers.get("X-Revision") != str(board.revision):
                return JsonResponse({"message": STALE}, status=409)
            before = text_of(board, with_layout=False) if action == "restore" else None
            with track_evaluator_rename(board), track_model_paths(board):
                created = [row.key for row in apply_edit(board, action, request.POST)]
            undid_a_move = before is not None and before == text_of(board, with_layout=False)
            only_moved = action in LAYOUT_ACTIONS or undid_a_move
            record_change(board, " ".join([save_id, *created]), only_moved=only_moved)
        payload = board_state(board) | _describe_created(board, created)
    return JsonResponse(payload | ({"remarks": lint_yaml(board.text)} if action == "yaml" else {}))


def _describe_created(board: Board, created: list[str]) -> dict[str, Any]:
    """Return the keys of the created rows, and the HTML of those that are listed in the panel."""
    items = (row for key in created if not isinstance(row := find_row(board, key), Node | Edge))
    html = "".join(
        render_to_string("studio/_item.html", {"form": build_form(row)}) for row in items
    )
    return {"made": created, "html": html}


@require_POST
def conflict(request: HttpRequest, loop_id: int) -> HttpResponse:
    """Back up both sides of a conflict and return their diff, without changing the board.

    The stale page's side is built by replaying its edits on its snapshot, then rolling back.
    """
    base = snapshots.unsign(request.POST.get("snapshot", ""))
    with editing(loop_id) as board:
        saved_copy = build_backup(board, "In a conflict: as it was saved first")
        with transaction.atomic():
            snapshots.restore(board, base)
            for sent in request.POST.getlist("edit"):
                action, _, values = sent.partition("?")
                with suppress(Http404, UsageError), transaction.atomic():
                    apply_edit(board, action, QueryDict(values))
                board.refresh_from_db()
            tab_copy = build_backup(board, "In a conflict: as the later tab had it")
            transaction.set_rollback(True)
        save_backup(saved_copy)
        save_backup(tab_copy)
    context = {"board": board, "message": STALE, "lines": line_diff(saved_copy.text, tab_copy.text)}
    html = render_to_string("studio/_conflict.html", context)
    return JsonResponse({"revision": board.revision, "html": html})
