"""Views for the list of loops and the template gallery, and to create and delete a loop."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from canvas.loops.descriptions import matching_loops
from canvas.loops.summaries import RECENT_DAYS, summarise
from canvas.studio.boards import new_board
from loopcraft import gallery
from loopcraft.calibration.from_template import create_from_template
from loopcraft.database.transactions import writing
from loopcraft.runs.launch.loop_ids import handle_for
from loopcraft.runs.models import Loop
from loopcraft.spec.nodes import Evaluator

LOOPS_PER_PAGE = 25


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    """Redirect to the list of loops, or straight to the canvas if there is only one loop."""
    loops = Loop.objects.filter(deleted=None).values_list("pk", flat=True)[:2]
    return redirect("studio", loops[0]) if len(loops) == 1 else redirect("loops")


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    loops = matching_loops(Loop.objects.filter(deleted=None), query).order_by("-changed", "-pk")
    page = Paginator(loops, LOOPS_PER_PAGE).get_page(request.GET.get("page"))
    deleted = list(Loop.objects.exclude(deleted=None).order_by("-deleted"))
    just_deleted = [loop for loop in deleted if str(loop.pk) == request.GET.get("deleted")]
    context = {
        "query": query,
        "page": page,
        "rows": summarise(list(page)),
        "recent_days": RECENT_DAYS,
        "deleted": deleted,
        "undoable": just_deleted,
    }
    return render(request, "loops/index.html", context)


@require_safe
def templates(request: HttpRequest) -> HttpResponse:
    cards = [
        (template, _criterion_ids(template)) for template in map(gallery.template, gallery.NAMES)
    ]
    return render(request, "loops/templates.html", {"cards": cards})


def _criterion_ids(template: gallery.Template) -> list[str]:
    nodes = [node for node in template.loop.nodes.values() if isinstance(node, Evaluator)]
    return [criterion.id for node in nodes if node.rubric for criterion in node.rubric.criteria]


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    template = request.POST.get("template")
    return redirect("studio", create_from_template(template).pk if template else new_board().pk)


@require_POST
def delete(request: HttpRequest, loop_id: int) -> HttpResponse:
    with writing():
        Loop.objects.filter(pk=get_object_or_404(Loop, pk=loop_id).pk).update(
            deleted=timezone.now()
        )
    return redirect(f"{reverse('loops')}?deleted={loop_id}")


@require_POST
def undelete(request: HttpRequest, loop_id: int) -> HttpResponse:
    with writing():
        loop = get_object_or_404(Loop, pk=loop_id)
        Loop.objects.filter(pk=loop_id).update(deleted=None, handle=handle_for(loop, loop.handle))
    return redirect("studio", loop_id)
