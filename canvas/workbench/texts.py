"""The views that add, label and remove the workbench's texts."""

import json

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_http_methods, require_POST

from canvas.calibration.paste_dialog import paste_dialog
from canvas.models import Board
from canvas.workbench.bench import Bench
from judges.examples import LABELS, Example
from loopcraft.calibration.examples import delete_examples, digest, examples_of
from loopcraft.errors import UsageError
from loopcraft.spec.loop import Input


@require_http_methods(["GET", "HEAD", "POST"])
def paste(request: HttpRequest, loop_id: int) -> HttpResponse:
    bench = Bench(request, get_object_or_404(Board, pk=loop_id))
    # Every input is asked for, since a criterion that is added later may need it.
    needed = {
        name: Input.model_validate(item) for name, item in bench.subject.document["inputs"].items()
    }
    return paste_dialog(request, bench.board, bench.texts.node, needed, _announce_text)


def _announce_text(example: Example) -> HttpResponse:
    """Close the dialog, and tell the page which text to go to."""
    event = {"target": "body", "message": "The text is added.", "text": digest(example)}
    return HttpResponse(status=204, headers={"HX-Trigger": json.dumps({"done": event})})


@require_POST
def label(request: HttpRequest, loop_id: int) -> HttpResponse:
    """Set or clear the label of a text, or of the criterion whose key is `row`."""
    bench = Bench(request, get_object_or_404(Board, pk=loop_id))
    chosen, key = request.POST.get("label", ""), request.POST.get("row", "")
    if chosen not in ("", *(("good", "bad") if key else LABELS)):
        raise UsageError(f"There is no label “{chosen[:40]}”.")
    if key and (bench.subject.is_holistic or not bench.rows.get(key)):
        raise UsageError("That criterion is unfinished, or has been deleted.")
    bench.texts.set_label(
        bench.texts.find(request.POST.get("text", "")), chosen, bench.rows.get(key)
    )
    return HttpResponse(status=204)


@require_POST
def remove(request: HttpRequest, loop_id: int) -> HttpResponse:
    bench = Bench(request, get_object_or_404(Board, pk=loop_id))
    text = bench.texts.find(request.POST.get("text", ""))
    delete_examples(loop_id, examples_of(loop_id, bench.texts.node).filter(digest=text.digest))
    return HttpResponse(status=204)
