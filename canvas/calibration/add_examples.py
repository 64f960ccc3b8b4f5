"""Views that add calibration examples: pasted, uploaded as a table, or taken from past runs."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from canvas.calibration.current_evaluator import (
    current_loop,
    find_current_evaluator,
)
from canvas.calibration.example_upload import ExampleUpload
from canvas.calibration.paste_dialog import paste_dialog, posted_label
from canvas.components.uploads import upload_dialog
from canvas.studio.boards import open_board
from loopcraft.calibration.criterion_labels import certainty_of
from loopcraft.calibration.drafts import explain_no_drafts, recent_drafts
from loopcraft.calibration.examples import RunRound, save_examples
from loopcraft.calibration.saved_rounds import save_round
from loopcraft.runs.models import Run
from loopcraft.spec.inputs import inputs_of

DRAFTS_PER_REQUEST = 20


@require_http_methods(["GET", "HEAD", "POST"])
def paste(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    subject = find_current_evaluator(loop_id, node)
    added = HttpResponse(headers={"HX-Redirect": reverse("evaluator", args=[loop_id, node])})
    return paste_dialog(
        request, subject.board, node, inputs_of(subject.loop, node), lambda _: added
    )


@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    """Upload examples. If `rubric` has the evaluator's key, return to its Rubric page."""
    next_url = reverse("evaluator", args=[loop_id, node])
    if key := request.GET.get("rubric"):
        next_url = reverse("workbench", args=[loop_id], query={"node": key, "only": "example"})
    subject = find_current_evaluator(loop_id, node)
    return upload_dialog(request, ExampleUpload(request, subject, next_url))


@require_POST
def take_drafts(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    """Add recent drafts as unlabelled examples, and open the labelling queue."""
    subject = find_current_evaluator(loop_id, node)
    known = frozenset(subject.examples.values_list("digest", flat=True))
    drafts = recent_drafts(loop_id, subject.node_filter, DRAFTS_PER_REQUEST, known)
    places = (
        RunRound(judged.run, number, certainty_of(subject.evaluator, judged))
        for number, judged in drafts
    )
    save_examples(loop_id, node, (judged.example for _, judged in drafts), places)
    if drafts:
        return redirect("queue", loop_id, node)
    messages.info(request, explain_no_drafts(loop_id, subject.node_filter))
    return redirect("evaluator", loop_id, node)


@require_POST
def keep_round(request: HttpRequest, run_id: str, number: int) -> HttpResponse:
    """Save the draft of one round of a run as a labelled example."""
    run, label = get_object_or_404(Run, id=run_id), posted_label(request)
    loop = current_loop(open_board(run.version.loop_id))
    if (node := save_round(run, number, label, loop)) is None:
        raise Http404
    return render(
        request,
        "runs/_save_example.html",
        {"run": run, "number": number, "saved": {"label": label, "node": node}},
    )
