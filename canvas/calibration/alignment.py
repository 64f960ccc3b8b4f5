"""Show what an alignment found, and accept its changes into the loop."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from canvas.calibration.job_status import job_progress
from canvas.components.accepted_changes import accept_change
from canvas.components.line_diff import line_diff
from canvas.components.progress import Action, resume_action
from loopcraft.calibration.alignment.changes import evaluator_texts, with_changes
from loopcraft.calibration.alignment.report import alignment_of
from loopcraft.calibration.models import Job
from loopcraft.errors import UsageError
from loopcraft.spec.loop import Loop


def report_context(job: Job) -> dict[str, Any]:
    result = alignment_of(job)
    texts = evaluator_texts(job.version.spec, job.node, result.changes if result else ())
    lines, next_steps = line_diff(*texts), []
    if job.accepted:
        url = reverse("calibration", args=[job.version.loop_id], query={"node": job.node_now})
        title = f"Accepted as version {job.accepted.number}"
        next_steps.append(Action("accepted", title, url, "link"))
    elif result is None:
        next_steps.append(resume_action(reverse("resume-job", args=[job.pk]), has_stopped=True))
    elif lines:
        url = reverse("accept-alignment", args=[job.pk])
        next_steps.append(Action("accept", "Accept as a new version", url, "post", is_primary=True))
    return {"alignment": result, "lines": lines, "progress": job_progress(job, next_steps)}


@require_POST
def accept(request: HttpRequest, job_id: int) -> HttpResponse:
    accept_alignment(get_object_or_404(Job, pk=job_id, kind=Job.ALIGNMENT))
    return redirect("job", job_id)


def accept_alignment(job: Job) -> None:
    """Save the changes as a new version, keeping other edits to the loop. Raises UsageError."""
    result = alignment_of(job)
    if not (result and result.improved):
        raise UsageError("The alignment has found no change to accept.")

    def change(current: Loop) -> dict[str, Any]:
        node = job.node_now
        if current.evaluators.get(node) != job.version.spec.evaluators[job.node]:
            raise UsageError(
                f"“{node}” has changed since the alignment started, so its figures no longer "
                "hold. Improve the judge again."
            )
        return with_changes(current, node, result.changes)

    accept_change(job, change)
