"""Views for one experiment: its progress, report, rows, exports and blind comparison."""

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_list_or_404, get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from canvas.access.visitors import visitor_of
from canvas.components.downloads import download
from canvas.components.progress import (
    ProgressDisplay,
    answer_poll,
    is_poll,
    resume_action,
    spend_against_budget,
)
from canvas.components.resume_dialog import resume_dialog
from canvas.components.whole_numbers import whole_number_or_404
from loopcraft.base.formatting import counted
from loopcraft.errors import UsageError
from loopcraft.experiments import control, preferences
from loopcraft.experiments.design import LOOP, SINGLE_PASS
from loopcraft.experiments.models import Experiment, Outcome
from loopcraft.experiments.reports.exports import EXPORTS
from loopcraft.experiments.reports.page import report_context
from loopcraft.experiments.reports.report import Report
from loopcraft.experiments.work import failed_outcomes
from loopcraft.runs.batches.control import cancel_batch
from loopcraft.runs.batches.work import DONE


def find_or_404(experiment_id: int) -> Experiment:
    experiments = Experiment.objects.select_related("version__loop", "dataset", "batch")
    return get_object_or_404(experiments, pk=experiment_id)


def page_context(experiment: Experiment) -> dict[str, object]:
    return {"experiment": experiment, "loop": experiment.version.loop}


@require_safe
def page(request: HttpRequest, experiment_id: int) -> HttpResponse:
    experiment = find_or_404(experiment_id)
    progress = _progress(experiment)
    if is_poll(request):
        return answer_poll(request, progress)
    context = page_context(experiment) | {"progress": progress}
    if experiment.ended:
        report = Report(experiment)
        context |= report_context(report)
        context["can_choose"] = report.has_verdicts and not experiment.design.is_guarded
    return render(request, "experiments/page.html", context)


def _progress(experiment: Experiment) -> ProgressDisplay:
    progress = control.progress_of(experiment)
    if not experiment.ended:
        return ProgressDisplay.running(
            experiment.batch,
            progress.spend,
            progress.sentence,
            done=progress.rows_done,
            total=progress.rows,
            cancel_url=reverse("cancel-experiment", args=[experiment.pk]),
            poll_url=reverse("experiment", args=[experiment.pk]),
        )
    sentence = (
        f"{progress.rows_done:,} of {counted(progress.rows, 'row')} done. {experiment.reason}"
    )
    if experiment.optimization_id:
        # The spend and the budget are the whole optimization's, and so is resuming.
        return ProgressDisplay(experiment.status, sentence)
    actions = []
    if experiment.status != DONE or failed_outcomes(experiment).exists():
        url = reverse("resume-experiment", args=[experiment.pk])
        actions.append(resume_action(url, has_stopped=bool(experiment.reason)))
    spend = spend_against_budget(experiment.batch, progress.spend)
    return ProgressDisplay(experiment.status, sentence, spend, actions=actions)


@require_safe
def experiment_of_run(request: HttpRequest, run_id: str) -> HttpResponse:
    """Redirect to the experiment that a run belongs to."""
    if outcome := Outcome.objects.filter(run=run_id).first():
        return redirect("experiment", outcome.experiment_id)
    # A retry has taken this run's place.
    experiment = get_list_or_404(Experiment, batch__runs=run_id)[0]
    if experiment.optimization_id:
        return redirect("optimization", experiment.optimization_id)
    return redirect("experiment", experiment.pk)


@require_POST
def cancel(request: HttpRequest, experiment_id: int) -> HttpResponse:
    cancel_batch(find_or_404(experiment_id).batch_id)
    return redirect("experiment", experiment_id)


@require_http_methods(["GET", "HEAD", "POST"])
def resume(request: HttpRequest, experiment_id: int) -> HttpResponse:
    experiment = get_object_or_404(control.experiments(), pk=experiment_id)
    return resume_dialog(
        request,
        experiment.batch,
        control.get_batch_spend(experiment.batch_id, experiment.design),
        "experiment",
        "Each row resumes where it stopped. Rows that ended in an error then start again.",
        reverse("experiment", args=[experiment_id]),
    )


@require_safe
def export(request: HttpRequest, experiment_id: int, form: str) -> StreamingHttpResponse:
    if form not in EXPORTS:
        raise Http404
    media_type, write = EXPORTS[form]
    return download(
        write(Report(find_or_404(experiment_id))), f"experiment-{experiment_id}.{form}", media_type
    )


@require_http_methods(["GET", "HEAD", "POST"])
def prefer(request: HttpRequest, experiment_id: int) -> HttpResponse:
    """Show two sides' texts for a random row unlabelled, or record which one the user chose."""
    experiment = find_or_404(experiment_id)
    rival = next(iter(experiment.design.rivals), SINGLE_PASS)
    keys = request.GET.get("first", LOOP), request.GET.get("second", rival)
    context = page_context(experiment) | {"all_sides": preferences.sides_of(experiment).values()}
    try:
        matchup = preferences.find_matchup(experiment, *keys)
    except UsageError as error:
        context |= {"keys": keys, "error_message": str(error)}
        return render(request, "experiments/prefer.html", context)
    if request.method == "POST":
        row = whole_number_or_404(request.POST.get("row", ""))
        matchup.record(row, request.POST.get("side", ""), visitor_of(request).name)
        if matchup.undecided().exists():
            return redirect(request.get_full_path())
        return redirect(reverse("experiment", args=[experiment_id]) + "#preference")
    context |= {
        "keys": keys,
        "matchup": matchup,
        "pair": matchup.next_pair(),
        "left": matchup.undecided().count(),
        "chosen": matchup.choices.count(),
    }
    return render(request, "experiments/prefer.html", context)
