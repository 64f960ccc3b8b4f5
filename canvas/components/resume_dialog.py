"""The dialog that resumes a batch, a calibration job, an experiment or an optimization."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from canvas.components.run_dialog import BUDGETS, typed_limits
from loopcraft.engine.state import Spend
from loopcraft.runs.batches.control import resume_batch
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.models import Batch


def resume_dialog(
    request: HttpRequest, batch: Batch, spend: Spend, noun: str, explanation: str, page_url: str
) -> HttpResponse:
    """Show the dialog, or on a POST resume the batch and go to `page_url`."""
    if request.method == "POST":
        with typed_limits(request, BUDGETS) as budgets:
            resume_batch(batch.pk, budgets)
        enqueue_batch(batch.pk)
        return HttpResponse(headers={"HX-Redirect": page_url})
    limits = batch.settings.model_dump(mode="json")
    context = {
        "limits": [(key, label, limits[key]) for key, label in BUDGETS.items()],
        "spend": spend,
        "noun": noun,
        "explanation": explanation,
        "shortfall": batch.halt_reason if batch.halt == "out_of_budget" else "",
    }
    return render(request, "_resume.html", context)
