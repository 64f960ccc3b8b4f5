from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from canvas.studio.boards import new_board
from loopcraft.runs.models import Loop, Run


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    """With one loop there is nothing to choose, so a newcomer lands on its canvas."""
    loops = Loop.objects.values_list("pk", flat=True)[:2]
    return redirect("studio", loops[0]) if len(loops) == 1 else redirect("loops")


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    latest = Run.objects.filter(version__loop=OuterRef("pk"), is_trial=False).order_by("-created")
    loops = Loop.objects.order_by("-changed").annotate(
        run_count=Count("versions__runs"), last_status=Subquery(latest.values("status")[:1])
    )
    return render(request, "loops.html", {"loops": loops})


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    return redirect("studio", new_board().pk)
