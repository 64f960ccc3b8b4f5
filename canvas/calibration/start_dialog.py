"""The dialog that starts a calibration, an alignment or a re-judging job.

The view's `step` says whether to render the dialog, refresh its cost estimate, or start the job.
"""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from canvas.calibration.current_evaluator import CurrentEvaluator, find_current_evaluator
from canvas.components import first_model
from canvas.components.run_dialog import BUDGETS, downloads, typed_limits
from canvas.errors import error_page
from canvas.studio.to_document import to_document
from canvas.studio.views.save import STALE
from loopcraft.calibration import plans
from loopcraft.calibration.alignment.plan import plan_alignment
from loopcraft.calibration.drafts import MAX_DRAFTS, explain_no_drafts, recent_drafts
from loopcraft.calibration.jobs import create_job
from loopcraft.calibration.models import Job
from loopcraft.errors import UsageError
from loopcraft.gateway.names import local_source
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.launch.versions import save_version
from loopcraft.spec.loop import Loop

DEFAULT_DRAFT_COUNT = 20


def dialog(request: HttpRequest, loop_id: int, node: str, kind: str, step: str) -> HttpResponse:
    subject = find_current_evaluator(loop_id, node)
    loop = check_runnable(to_document(subject.board).source, judging=True)
    with typed_limits(request, BUDGETS) as budgets:
        plan = _build_plan(request, subject, plans.with_budgets(loop, budgets, None), kind)
    if first_model.is_pending(request, [loop.nodes[node]]):
        return first_model.offer(request, loop_id)
    if step == "start":
        if request.POST.get("revision") != str(subject.board.revision):
            return error_page(request, 409, "Not started", f"{STALE} Open this dialog again.")
        job = create_job(save_version(subject.board.loop, loop), plan)
        enqueue_batch(job.pk)
        return HttpResponse(headers={"HX-Redirect": reverse("job", args=[job.pk])})
    settings = plan.loop.settings.model_dump(mode="json")
    context = {
        "plan": plan,
        "worst": plan.worst,
        "all_local": bool(plan.models) and all(map(local_source, plan.models)),
        "downloads": downloads(plan.models),
        "limits": [(key, label, settings[key]) for key, label in BUDGETS.items()],
        "drafts": DEFAULT_DRAFT_COUNT,
    }
    template = "calibration/_start.html" if step == "dialog" else "calibration/_estimate.html"
    return render(request, template, subject.context | context)


def _build_plan(
    request: HttpRequest, subject: CurrentEvaluator, loop: Loop, kind: str
) -> plans.Plan:
    examples, rival = (
        (row.example for row in subject.examples),
        request.POST.get("rival", "").strip(),
    )
    if kind == Job.CALIBRATION:
        return plans.plan_calibration(loop, subject.node, examples, rival)
    if kind == Job.ALIGNMENT:
        return plan_alignment(loop, subject.node, examples, rival, None, subject.board.pk)
    draft_count = request.POST.get("drafts", str(DEFAULT_DRAFT_COUNT)).strip()
    if draft_count not in map(str, range(1, MAX_DRAFTS + 1)):
        raise UsageError(f"The number of drafts must be from 1 to {MAX_DRAFTS}.")
    drafts = recent_drafts(subject.board.pk, subject.node_filter, int(draft_count))
    if not drafts:
        raise UsageError(explain_no_drafts(subject.board.pk, subject.node_filter))
    return plans.plan_rejudging(loop, subject.node, [judged for _, judged in drafts])
