"""Views for one batch: its grid, its download, and what can be done to all of its rows."""

from dataclasses import replace
from pathlib import PurePath

from django.contrib import messages
from django.db.models import Count, Sum
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from canvas.access.visitors import visitor_of
from canvas.batches.grid import build_grid, filtered_rows
from canvas.components import first_model
from canvas.components.downloads import download
from canvas.components.grid import PER_PAGE, GridQuery
from canvas.components.progress import Action, ProgressDisplay, resume_action, spend_against_budget
from canvas.components.resume_dialog import resume_dialog
from canvas.studio.boards import open_board
from canvas.studio.to_document import to_document
from loopcraft.auth.accounts import Right
from loopcraft.base.formatting import counted
from loopcraft.base.money import from_nanos
from loopcraft.batches.control import batches, delete_batch
from loopcraft.batches.estimate import estimate_rest
from loopcraft.batches.export import export_batch
from loopcraft.batches.models import Row, TableBatch
from loopcraft.batches.queries import Counts, count_rows, progress_of, spend_of
from loopcraft.batches.reruns import failed_rows, rerun_failed
from loopcraft.batches.results import ERRORS
from loopcraft.engine.events import Status
from loopcraft.runs.batches.control import cancel_batch
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.launch.versions import save_version
from loopcraft.runs.models import LoopVersion, Run
from loopcraft.tables.export import FORMATS


def find_or_404(batch_id: int) -> TableBatch:
    return get_object_or_404(batches(), pk=batch_id)


@require_safe
def page(request: HttpRequest, batch_id: int) -> HttpResponse:
    batch = find_or_404(batch_id)
    counts = count_rows(batch)
    context = {
        "batch": batch,
        "loop": batch.version.loop,
        "progress": _progress(request, batch, counts),
        "has_failed_rows": failed_rows(batch.rows.all()).exists(),
        "grid": build_grid(batch, counts, GridQuery.of(request), visitor_of(request).audience),
    }
    return render(request, "batches/page.html", context)


def _progress(request: HttpRequest, batch: TableBatch, counts: Counts) -> ProgressDisplay:
    progress = progress_of(batch, counts)
    if batch.batch.is_running:
        return ProgressDisplay.running(
            batch.batch,
            progress.spend,
            progress.sentence,
            done=progress.rows_done,
            total=progress.rows,
            cancel_url=reverse("cancel-batch", args=[batch.pk]),
        )
    actions = []
    if counts.of(Status.WAITING) and visitor_of(request).may(Right.INSPECT):
        actions.append(Action("open-inbox", "Open the Inbox", reverse("inbox"), "link"))
    if counts.held or counts.of(*ERRORS):
        url = reverse("resume-batch", args=[batch.pk])
        action = resume_action(url, has_stopped=bool(counts.held))
        if counts.held and batch.status == "paused":
            action = replace(action, title=f"Run the other {counted(counts.held, 'row')}")
        actions.append(action)
    estimate = estimate_rest(batch, counts.held)
    ready = f"{counts.succeeded:,} of {counted(batch.size, 'row')} ready"
    return ProgressDisplay(
        batch.status,
        batch.reason if batch.reason or estimate else ready,
        spend_against_budget(batch.batch, progress.spend),
        highlight=estimate.sentence if estimate else "",
        actions=actions,
    )


@require_safe
def batch_of_run(request: HttpRequest, run_id: str) -> HttpResponse:
    """Redirect to a run's row, or to its batch if a later run has taken its place."""
    run = get_object_or_404(Run, id=run_id, batch__kind="table")
    if (batch := batches().filter(batch=run.batch_id).first()) is None:
        messages.info(request, "That run's batch has been deleted.")
        return redirect("run", run_id)
    url = reverse("batch", args=[batch.pk])
    if row := Row.objects.filter(run=run).first():
        page_number = batch.rows.filter(number__lt=row.number).count() // PER_PAGE + 1
        url += f"?page={page_number}&row={row.number}"
    return redirect(url)


@require_safe
def download_table(request: HttpRequest, batch_id: int, form: str) -> StreamingHttpResponse:
    if form not in FORMATS:
        raise Http404
    batch = find_or_404(batch_id)
    stem = "".join(filter(str.isprintable, PurePath(batch.name).stem))
    chunks = export_batch(batch, form, visitor_of(request).audience)
    return download(chunks, f"{stem}-batch-{batch.pk}.{form}", FORMATS[form].media_type)


@require_POST
def cancel(request: HttpRequest, batch_id: int) -> HttpResponse:
    cancel_batch(find_or_404(batch_id).batch_id)
    return redirect("batch", batch_id)


@require_http_methods(["GET", "HEAD", "POST"])
def resume(request: HttpRequest, batch_id: int) -> HttpResponse:
    batch = find_or_404(batch_id)
    counts = count_rows(batch)
    estimate = estimate_rest(batch, counts.held)
    explanation = "The rows that are left will run."
    if counts.of(*ERRORS):
        explanation = "Any rows that are left run first, and then those that ended in an error."
    return resume_dialog(
        request,
        batch.batch,
        spend_of(batch),
        "batch",
        f"{estimate.sentence} {explanation}" if estimate else explanation,
        reverse("batch", args=[batch_id]),
    )


@require_http_methods(["GET", "HEAD", "POST"])
def rerun(request: HttpRequest, batch_id: int) -> HttpResponse:
    """Offer to rerun the failed rows among those that the grid's filters match, or do so."""
    batch, query = find_or_404(batch_id), GridQuery.of(request)
    rows = filtered_rows(batch, query)
    if request.method == "POST":
        version = _canvas_version(request, batch) if request.POST.get("on") == "canvas" else None
        rerun_failed(batch, rows, visitor_of(request).name, version)
        enqueue_batch(batch.batch_id)
        return HttpResponse(headers={"HX-Redirect": reverse("batch", args=[batch_id])})
    totals = failed_rows(rows).aggregate(count=Count("pk"), nanos=Sum("cost_nanos", default=0))
    context = {
        "count": totals["count"],
        "is_filtered": query.is_filtered,
        "version": batch.latest_setup().version,
        "cost": from_nanos(int(totals["nanos"])),
    }
    return render(request, "batches/_rerun.html", context)


def _canvas_version(request: HttpRequest, batch: TableBatch) -> LoopVersion:
    board = open_board(batch.version.loop_id)
    loop = check_runnable(to_document(board).source, judging=batch.only_judges)
    if first_model.is_pending(request, loop.nodes.values()):
        raise first_model.not_chosen_error()
    return save_version(board.loop, loop)


@require_POST
def delete(request: HttpRequest, batch_id: int) -> HttpResponse:
    delete_batch(batch := find_or_404(batch_id))
    messages.info(request, f"Deleted the batch of “{batch.name}”.")
    return HttpResponse(headers={"HX-Redirect": reverse("batches", args=[batch.version.loop_id])})
