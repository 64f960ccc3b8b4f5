"""Views for labelling one example. The judge's verdict is hidden until the example has a label."""

from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from canvas.access.visitors import visitor_of
from canvas.calibration import worked_examples
from canvas.calibration.current_evaluator import CurrentEvaluator, find_current_evaluator
from canvas.calibration.example_grid import ExampleGrid
from judges.examples import LABELS, Example
from judges.llm.holistic import OVERALL
from loopcraft.auth.accounts import Right
from loopcraft.calibration import models
from loopcraft.calibration.drafts import rounds_of
from loopcraft.calibration.examples import implied_label, relabel
from loopcraft.errors import UsageError
from loopcraft.production.models import Feedback

MAX_FEEDBACK_SHOWN = 3

_MEETS = {"pass": True, "fail": False}


@require_safe
def queue(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    """Redirect to the examples, with the next unlabelled one open."""
    if address := ExampleGrid(request, find_current_evaluator(loop_id, node)).queue_address():
        return redirect(address)
    messages.info(request, "Nothing is waiting for a label.")
    return redirect("evaluator", loop_id, node)


@require_http_methods(["GET", "HEAD", "POST"])
def example(request: HttpRequest, loop_id: int, node: str, example_id: int) -> HttpResponse:
    """Label an example, show its `panel`, or redirect to the grid with that panel open."""
    subject = find_current_evaluator(loop_id, node)
    row = get_object_or_404(subject.examples, pk=example_id)
    if request.method == "POST":
        _save_labels(request, subject, row)
        return HttpResponse(status=204)
    grid = ExampleGrid(request, subject)
    if "panel" not in request.GET:
        return redirect(grid.address_of(row))
    context: dict[str, Any] = {"shown": grid.row(row), "feedback": _feedback(request, row)}
    context |= subject.context | _context(subject, row)
    return render(request, "calibration/_example.html", context)


def _save_labels(request: HttpRequest, subject: CurrentEvaluator, row: models.Example) -> None:
    label, criteria = _posted_labels(request, subject, row)
    is_leaving = "leaving" in request.POST
    if label not in LABELS and (label or not (criteria or is_leaving)):
        raise UsageError("Say whether it is good, borderline or bad, or label a criterion.")
    # Passing over an example does not confirm a label that a model gave it.
    if not is_leaving or (subject.evaluator.rubric and criteria != row.example.criteria):
        relabel(row, label, criteria)


def _feedback(request: HttpRequest, row: models.Example) -> list[Feedback]:
    """Return the latest feedback on the text. A comment can quote what its run withholds."""
    rows = Feedback.objects.filter(Q(example=row) | Q(correction=row)).order_by("-created")
    if not visitor_of(request).may(Right.INSPECT):
        rows = rows.filter(run__is_guarded=False)
    return list(rows[:MAX_FEEDBACK_SHOWN])


def _posted_labels(
    request: HttpRequest, subject: CurrentEvaluator, row: models.Example
) -> tuple[str, dict[str, bool]]:
    """Return the example's label and criterion labels, as the submitted form leaves them."""
    answers = {name: request.POST.get(f"meets-{n}") for n, name in enumerate(subject.wording)}
    # Keep the labels of renamed or removed criteria, in case those criteria come back.
    criteria = {k: meets for k, meets in row.example.criteria.items() if k not in answers}
    criteria |= {name: _MEETS[answer] for name, answer in answers.items() if answer in _MEETS}
    implied = partial(implied_label, subject.evaluator)
    explicit_label = "" if row.label == implied(row.example.criteria) else row.label
    return request.POST.get("label") or explicit_label or implied(criteria), criteria


def _context(subject: CurrentEvaluator, row: models.Example) -> dict[str, Any]:
    judged = (
        rounds_of(row.judged_in_id)[row.round][1] if row.is_labelled and row.judged_in_id else None
    )
    verdicts = {verdict.id: verdict for verdict in judged.verdicts} if judged else {}
    worked, labels = subject.evaluator.worked_examples, _criterion_labels(subject, row.example)
    items = []
    for name, wording in subject.wording.items():
        verdict, meets = verdicts.get(name), labels.get(name)
        is_decided = verdict and verdict.verdict != "skipped" and meets is not None
        items.append(
            {
                "id": name,
                "wording": wording,
                "meets": meets,
                "verdict": verdict,
                "differs": is_decided and verdict and (verdict.verdict == "pass") != meets,
                "is_taught": any(
                    taught.output == row.example.output for taught in worked.get(name, ())
                ),
                "can_be_taught": name in worked,
            }
        )
    return {
        "row": row,
        "example": row.example,
        "inputs": list(row.example.inputs.items()),
        "judged": judged,
        "is_wrong": judged and row.label == ("bad" if judged.passed else "good"),
        "items": items,
        "output_title": "Text",
        "trace": judged and judged.run,
    }


def _criterion_labels(subject: CurrentEvaluator, example: Example) -> dict[str, bool]:
    """Return an example's label for each criterion.

    A holistic evaluator has a single criterion, which takes the label of the whole text.
    """
    if subject.evaluator.holistic and example.label in ("good", "bad"):
        return {OVERALL: example.label == "good"}
    return dict(example.criteria)


@require_POST
def add_worked_example(
    request: HttpRequest, loop_id: int, node: str, example_id: int
) -> HttpResponse:
    """Add a labelled example to the judge's prompt as a worked example."""
    subject, criterion = find_current_evaluator(loop_id, node), request.POST.get("criterion", "")
    row = get_object_or_404(subject.examples, pk=example_id)
    if (meets := _criterion_labels(subject, row.example).get(criterion)) is None:
        raise UsageError(f"First label whether this example meets “{criterion}”.")
    worked_examples.add(
        subject, criterion, row.example, meets=meets, reason=request.POST.get("reason", "")
    )
    return HttpResponse(status=204)


@require_POST
def remove_worked_example(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    """Remove a worked example from the judge's prompt."""
    subject = find_current_evaluator(loop_id, node)
    fields = (request.POST.get(name, "") for name in ("criterion", "number", "revision"))
    worked_examples.remove(subject, *fields)
    return redirect("evaluator", loop_id, node)
