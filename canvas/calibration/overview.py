"""An evaluator's calibration page, with its calibration status, examples and jobs."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from canvas.calibration.current_evaluator import current_loop, find_current_evaluator
from canvas.calibration.example_grid import ExampleGrid
from canvas.calibration.job_status import JOB_TITLES, job_badge
from canvas.studio.boards import open_board
from loopcraft.calibration.examples import evaluators_with_data, transfer_examples
from loopcraft.calibration.models import Job
from loopcraft.calibration.uploads import last_upload
from loopcraft.runs.queries.calibration_status import calibration_statuses

MAX_JOBS_SHOWN = 8
# The five examples that a new user is asked to add: each label, with advice on what to choose.
STARTER_EXAMPLES = (
    ("good", "One that you would send as it is."),
    ("good", "Another, in other words."),
    ("borderline", "One that you would hesitate over."),
    ("bad", "One that looks right and is wrong."),
    ("bad", "One that is plainly poor."),
)


@require_safe
def index(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    loop = current_loop(board)
    if loop is None or not loop.evaluators:
        return render(
            request, "calibration/no_evaluator.html", {"loop": board.loop, "board": board}
        )
    requested = request.GET.get("node")
    return redirect(
        "queue" if "queue" in request.GET else "evaluator",
        loop_id,
        requested if requested in loop.evaluators else next(iter(loop.evaluators)),
    )


@require_safe
def page(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    subject = find_current_evaluator(loop_id, node)
    counts = Counter(subject.examples.values_list("label", flat=True))
    wanted: Counter[str] = Counter()
    slots = []
    for label, advice in STARTER_EXAMPLES:
        wanted[label] += 1
        slots.append((label, advice, counts[label] >= wanted[label]))
    jobs = Job.objects.filter(version__loop=loop_id, node_now=node).order_by("-pk")
    worked = subject.evaluator.worked_examples
    grid = ExampleGrid(request, subject)
    context = {
        "status": calibration_statuses(loop_id, subject.loop)[node],
        "slots": [] if wanted <= counts else slots,
        "counts": [(label, counts[label]) for label in wanted],
        "can_calibrate": counts["good"] and counts["bad"],
        "waiting": subject.examples.filter(is_labelled=False).count(),
        "grid": grid.build(),
        "last_id": grid.examples.values_list("pk", flat=True).last(),
        "last_upload": last_upload(loop_id, node).values_list("upload", flat=True).first(),
        "worked": [
            (name, *numbered)
            for name, examples in worked.items()
            for numbered in enumerate(examples)
        ],
        "jobs": [
            (job, JOB_TITLES[job.kind], job_badge(job))
            for job in jobs.select_related("version")[:MAX_JOBS_SHOWN]
        ],
        "orphans": sorted(evaluators_with_data(loop_id) - subject.loop.evaluators.keys()),
    }
    return render(request, "calibration/page.html", subject.context | context)


@require_POST
def move_examples(request: HttpRequest, loop_id: int, node: str) -> HttpResponse:
    """Move the examples and results of an evaluator that no longer exists to this one."""
    subject, old = find_current_evaluator(loop_id, node), request.POST.get("old", "")
    if old not in subject.loop.evaluators:
        transfer_examples(loop_id, old, node)
    return redirect("evaluator", loop_id, node)
