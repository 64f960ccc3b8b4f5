"""Views that show a calibration job's progress and results, and cancel or resume it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from canvas.calibration.alignment import report_context
from canvas.calibration.job_status import JOB_TITLES, is_calibrated, job_progress
from canvas.calibration.job_texts import build_grid, job_texts
from canvas.components.grid import GridQuery
from canvas.components.progress import Action, answer_poll, is_poll, resume_action
from canvas.components.resume_dialog import resume_dialog
from judges.stats.agreement import MIN_EXAMPLES_PER_LABEL
from loopcraft.calibration.models import Job
from loopcraft.calibration.outcomes import Outcomes, spend_of
from loopcraft.calibration.reports import report_of
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions
from loopcraft.gateway.names import short_name
from loopcraft.runs.batches.control import cancel_batch


@require_safe
def page(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.select_related("version__loop"), pk=job_id)
    if is_poll(request):
        return answer_poll(request, job_progress(job))
    context: dict[str, Any] = {
        "job": job,
        "title": JOB_TITLES[job.kind],
        "loop": job.version.loop,
        "judges": [short_name(model) for model in job.run_setups[0].prices],
    }
    if not job.ended:
        return render(request, "calibration/job.html", context | {"progress": job_progress(job)})
    if job.kind == Job.ALIGNMENT:
        return render(request, "calibration/alignment.html", context | report_context(job))
    return render(
        request, "calibration/job.html", context | _results_context(job, GridQuery.of(request))
    )


def _results_context(job: Job, query: GridQuery) -> dict[str, Any]:
    outcomes = Outcomes(job)
    texts, next_steps = job_texts(outcomes), []
    context = {"grid": build_grid(outcomes, texts, query)}
    if any(text.unjudged for text in texts.values()):
        url = reverse("resume-job", args=[job.pk])
        next_steps.append(resume_action(url, has_stopped=job.status != Job.DONE))
    if job.kind == Job.REJUDGING:
        return context | {"progress": job_progress(job, next_steps)}
    report, wording = report_of(outcomes), criterion_descriptions(outcomes.evaluator)
    has_failed = job.status == Job.DONE and not is_calibrated(job)
    if report.abilities and job.status == Job.DONE:
        url = reverse("align", args=[job.version.loop_id, job.node_now])
        next_steps.append(Action("align", "Improve the judge", url, is_primary=has_failed))
    return context | {
        "progress": job_progress(job, next_steps),
        "abilities": [(name, wording[name], ability) for name, ability in report.abilities.items()],
        "report": report,
        "has_failed": has_failed,
        "by_criterion": list(report.by_criterion.items()),
        "enough": MIN_EXAMPLES_PER_LABEL,
        "rubric": outcomes.evaluator.rubric,
    }


@require_POST
def cancel(request: HttpRequest, job_id: int) -> HttpResponse:
    cancel_batch(get_object_or_404(Job, pk=job_id).pk)
    return redirect("job", job_id)


@require_http_methods(["GET", "HEAD", "POST"])
def resume(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    noun = "job" if job.kind == Job.REJUDGING else job.kind
    explanation = "Only the texts with no verdict are judged."
    return resume_dialog(
        request, job.batch, spend_of(job), noun, explanation, reverse("job", args=[job_id])
    )
