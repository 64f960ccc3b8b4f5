"""A loop's overview page: its pass rate, its cost and the criteria that fail most."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions
from loopcraft.runs.models import Loop, Run
from loopcraft.runs.queries.overview import MAX_RUNS, overview
from loopcraft.spec.nodes import Evaluator

MAX_FAILURES_SHOWN = 10


@require_safe
def page(request: HttpRequest, loop_id: int) -> HttpResponse:
    loop = get_object_or_404(Loop, pk=loop_id)
    versions = loop.versions.order_by("-number")
    numbers = list(map(str, versions.values_list("number", flat=True)))
    if (chosen := request.GET.get("version", "")) in numbers:
        versions = versions.filter(number=int(chosen))
    latest = versions.first()
    cap = latest.spec.settings.max_rounds if latest else None
    figures = overview(Run.objects.filter(version__in=versions, batch=None), cap)
    nodes = latest.spec.nodes if latest else {}
    wording = {
        name: criterion_descriptions(node)
        for name, node in nodes.items()
        if isinstance(node, Evaluator)
    }
    failures = [
        (row, wording.get(row.node, {}).get(row.criterion))
        for row in (figures.failures[:MAX_FAILURES_SHOWN] if figures else ())
    ]
    context = {"loop": loop, "numbers": numbers, "chosen": chosen, "max_runs": MAX_RUNS}
    return render(
        request, "loops/overview.html", context | {"figures": figures, "failures": failures}
    )
