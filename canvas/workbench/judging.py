"""Show what judging the grid's empty cells would cost, and start or stop it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from canvas.access.visitors import visitor_of
from canvas.components import first_model
from canvas.components.progress import ProgressDisplay
from canvas.components.run_dialog import downloads
from canvas.models import Board
from canvas.workbench.bench import Bench
from loopcraft.auth.accounts import Right
from loopcraft.base.formatting import counted
from loopcraft.base.money import dollars
from loopcraft.engine.descriptions import format_budget, format_spend
from loopcraft.engine.events import UNFINISHED
from loopcraft.engine.state import Spend
from loopcraft.errors import UsageError
from loopcraft.gateway.names import short_name
from loopcraft.runs.batches.control import cancel_batch
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.budget.ledger import spend_by_run
from loopcraft.runs.models import Batch, Call, Run
from loopcraft.spec.problems import InvalidLoopError
from loopcraft.workbench.judging import JudgingPlan, last_batch


def judging_context(bench: Bench) -> dict[str, Any]:
    """Return the progress of the running batch, or else the plan for the empty cells."""
    batch = last_batch(bench.board.pk)
    context: dict[str, Any] = {"plan": None, "problem": None, "is_running": False}
    if batch and batch.is_running:
        return context | {"progress": _running(bench, batch), "is_running": True}
    due = sum(len(column.due) for column in bench.columns)
    status, title, sentence = "done", "Up to date", "No cell on this page is waiting for the judge."
    if due:
        status, title, sentence = "pending", "Not judged", f"{counted(due, 'cell')} to judge."
    if due and visitor_of(bench.request).may(Right.EDIT):
        try:
            plan = JudgingPlan(bench.subject, bench.columns)
        except InvalidLoopError as error:
            context["problem"] = error.problems[0]
        else:
            context |= {"plan": plan, "needs_model": _needs_model(bench, plan)}
            sentence = "No model is chosen yet." if context["needs_model"] else _describe_cost(plan)
    progress = ProgressDisplay(
        status,
        sentence,
        f"Last time: {format_spend(_spend_of(batch))}" if batch else "",
        status_title=title,
        highlight=f"It stopped early. {batch.halt_reason}" if due and batch and batch.halt else "",
    )
    return context | {"progress": progress}


def _spend_of(batch: Batch) -> Spend:
    return sum(spend_by_run(Call.objects.filter(run__batch=batch)).values(), Spend())


def _running(bench: Bench, batch: Batch) -> ProgressDisplay:
    total = batch.workbench_texts.count()
    done = Run.objects.filter(batch=batch).exclude(status__in=UNFINISHED).count()
    return ProgressDisplay.running(
        batch,
        _spend_of(batch),
        f"{done:,} of {counted(total, 'text')}",
        done=done,
        total=total,
        cancel_url=reverse("workbench-stop", args=[bench.board.pk]),
    )


def _describe_cost(plan: JudgingPlan) -> str:
    worst, settings = plan.worst, plan.loop.settings
    if not worst.calls:
        return "Commands only, so it is free."
    if worst.cost_usd is None:
        price = f"No known price; up to {counted(worst.tokens, 'token')}"
    else:
        price = f"Up to {dollars(worst.cost_usd)}" if worst.cost_usd else "Free"
    models = " and ".join(map(short_name, plan.models))
    budget = f"; budget {format_budget(settings)}" if settings.has_budget else ""
    sentences = [f"{price}, in {counted(worst.calls, 'call')} to {models}{budget}."]
    sentences += [f"It first downloads {size or name}." for name, size in downloads(plan.models)]
    return " ".join(sentences)


def _needs_model(bench: Bench, plan: JudgingPlan) -> bool:
    node = plan.loop.nodes[bench.subject.node]
    return bool(plan.worst.calls) and first_model.is_pending(bench.request, [node])


@require_http_methods(["GET", "HEAD", "POST"])
def start(request: HttpRequest, loop_id: int) -> HttpResponse:
    """Start the plan whose cost the page showed. A GET offers the choice of a first model."""
    bench = Bench(request, get_object_or_404(Board, pk=loop_id))
    try:
        plan = JudgingPlan(bench.subject, bench.columns)
    except InvalidLoopError as error:
        raise UsageError(f"The loop has a problem. {error.problems[0].message}") from None
    if _needs_model(bench, plan):
        return first_model.offer(request, loop_id)
    if request.method != "POST":
        return HttpResponse(headers={"HX-Refresh": "true"})
    if not plan.cell_count or request.POST.get("plan") != plan.fingerprint:
        raise UsageError("Nothing was judged, because the cells or their cost have just changed.")
    enqueue_batch(plan.start().pk)
    return HttpResponse(status=204)


@require_POST
def stop(request: HttpRequest, loop_id: int) -> HttpResponse:
    if batch := last_batch(loop_id):
        cancel_batch(batch.pk)
    return HttpResponse(status=204)
