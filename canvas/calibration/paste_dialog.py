"""The dialog that adds one pasted text to an evaluator's examples."""

from collections.abc import Callable, Mapping

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from canvas.components.run_dialog import suggested_inputs, typed_inputs
from canvas.models import Board
from canvas.studio.forms.fields import with_unix_newlines
from judges.examples import LABELS, Example, read_label
from loopcraft.calibration.examples import examples_of, plan_changes, save_examples
from loopcraft.calibration.models import PASTED
from loopcraft.errors import UsageError
from loopcraft.spec.inputs import text_of
from loopcraft.spec.loop import Input


def posted_label(request: HttpRequest) -> str:
    if (label := read_label(request.POST.get("label", ""))) is None:
        raise UsageError("Say whether it is good, borderline or bad.")
    return label


def paste_dialog(
    request: HttpRequest,
    board: Board,
    node: str,
    needed: Mapping[str, Input],
    when_added: Callable[[Example], HttpResponse],
) -> HttpResponse:
    """Show the dialog, or on a POST store the text. It asks before it replaces a label."""
    if request.method != "POST":
        return _show(request, board, node, needed)
    output = text_of("text", with_unix_newlines(request.POST.get("output", "")))
    if not output.strip():
        raise UsageError("The text is empty.")
    label = posted_label(request) if request.POST.get("label") else ""
    example = Example(PASTED, output, typed_inputs(request, needed), label)
    [change] = plan_changes(board.pk, node, [example])
    if change.before and change.replaces_a_label and request.POST.get("relabel") != label:
        labels = {"old": change.before.label, "new": label}
        return render(request, "calibration/_relabel.html", labels)
    save_examples(board.pk, node, [example])
    return when_added(example)


def _show(
    request: HttpRequest, board: Board, node: str, needed: Mapping[str, Input]
) -> HttpResponse:
    values = suggested_inputs(board.loop, needed)
    if last := examples_of(board.pk, node).last():
        values |= last.example.inputs
    inputs = [(name, details, values[name]) for name, details in needed.items()]
    context = {
        "inputs": inputs,
        "labels": [*((label, label) for label in reversed(LABELS)), ("", "no label yet")],
        "chosen": request.GET.get("label", ""),
    }
    return render(request, "calibration/_paste.html", context)
