"""Views that show an optimization's attempts, cancel or resume it, and accept its best prompt."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from canvas.components.accepted_changes import accept_change
from canvas.components.line_diff import line_diff
from canvas.components.progress import Action, ProgressDisplay, spend_against_budget
from canvas.components.resume_dialog import resume_dialog
from loopcraft.errors import UsageError
from loopcraft.experiments.control import get_batch_spend
from loopcraft.experiments.design import with_keys
from loopcraft.experiments.models import Optimization
from loopcraft.experiments.optimizer.attempts import best_attempt
from loopcraft.experiments.optimizer.goal import SearchSpec
from loopcraft.experiments.optimizer.inline import build_optimization_report
from loopcraft.experiments.optimizer.report import OptimizationReport
from loopcraft.experiments.optimizer.work import can_resume
from loopcraft.runs.batches.control import cancel_batch
from loopcraft.spec.loop import Loop


def _find(optimization_id: int) -> Optimization:
    optimizations = Optimization.objects.select_related("version__loop", "dataset", "accepted")
    return get_object_or_404(optimizations, pk=optimization_id)


@require_safe
def page(request: HttpRequest, optimization_id: int) -> HttpResponse:
    optimization = _find(optimization_id)
    report, attempts = build_optimization_report(optimization), []
    for attempt in report.attempts:
        before = best_attempt(report.attempts[: attempt.number])
        attempts.append((attempt, line_diff(before.prompt, attempt.prompt) if before else []))
    context = {
        "loop": optimization.version.loop,
        "optimization": optimization,
        "report": report,
        "progress": _progress(optimization, report),
        "attempts": attempts,
        "lines": line_diff(report.attempts[0].prompt, report.best.prompt) if report.best else [],
    }
    return render(request, "experiments/optimization.html", context)


def _progress(optimization: Optimization, report: OptimizationReport) -> ProgressDisplay:
    search = SearchSpec.model_validate_json(optimization.brief)
    spend = get_batch_spend(optimization.batch_id, search.design)
    if optimization.ended:
        return ProgressDisplay(
            optimization.status,
            f"{report.summary} {report.reason}",
            spend_against_budget(optimization.batch, spend),
            actions=_next_steps(optimization, report),
        )
    if optimization.steps.filter(step__endswith=" reserved").exists():
        sentence = "Confirming the best prompt on rows that the search has not used."
    elif report.attempts:
        sentence = f"Attempt {len(report.attempts)} of at most {search.max_iterations}"
    else:
        sentence = "Scoring the original prompt."
    return ProgressDisplay.running(
        optimization.batch,
        spend,
        sentence,
        # The original prompt is scored first, and the best one is confirmed last.
        done=len(report.attempts),
        total=search.max_iterations + 2,
        cancel_url=reverse("cancel-optimization", args=[optimization.pk]),
    )


def _next_steps(optimization: Optimization, report: OptimizationReport) -> list[Action]:
    if version := optimization.accepted:
        url = reverse("studio", args=[version.loop_id])
        return [Action("accepted", f"Accepted as version {version.number}", url, "link")]
    actions = []
    if can_resume(optimization):
        url = reverse("resume-optimization", args=[optimization.pk])
        actions.append(Action("resume", "Resume", url, is_primary=not report.improved))
    if report.improved:
        url = reverse("accept-prompt", args=[optimization.pk])
        actions.append(Action("accept", "Accept as a new version", url, "post", is_primary=True))
    return actions


@require_POST
def cancel(request: HttpRequest, optimization_id: int) -> HttpResponse:
    cancel_batch(_find(optimization_id).batch_id)
    return redirect("optimization", optimization_id)


@require_http_methods(["GET", "HEAD", "POST"])
def resume(request: HttpRequest, optimization_id: int) -> HttpResponse:
    optimization = _find(optimization_id)
    design = SearchSpec.model_validate_json(optimization.brief).design
    return resume_dialog(
        request,
        optimization.batch,
        get_batch_spend(optimization.batch_id, design),
        "optimization",
        "The search resumes where it stopped, and keeps its attempts so far.",
        reverse("optimization", args=[optimization_id]),
    )


@require_POST
def accept(request: HttpRequest, optimization_id: int) -> HttpResponse:
    """Save the best prompt as a new version of the loop."""
    optimization = _find(optimization_id)
    report = build_optimization_report(optimization)

    def change(current: Loop) -> dict[str, Any]:
        if not (report.best and report.improved):
            raise UsageError("The optimizer has not found a better prompt.")
        generator = current.generators.get(report.generator)
        if generator is None or generator.prompt != report.attempts[0].prompt:
            raise UsageError(
                f"The prompt of “{report.generator}” has changed since the optimizer started. "
                "Copy the new prompt in by hand."
            )
        return with_keys(current.document(), report.generator, prompt=report.best.prompt)

    accept_change(optimization, change)
    return redirect("optimization", optimization_id)
