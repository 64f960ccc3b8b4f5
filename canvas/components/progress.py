"""The progress display of every kind of batch, which `_progress.html` renders."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from loopcraft.engine.descriptions import format_budget, format_spend
from loopcraft.engine.events import Status
from loopcraft.engine.state import Spend
from loopcraft.runs.models import Batch, Run

_STOPPING = "No further call starts. Those in flight are already paid for, so they may finish."


@dataclass(frozen=True)
class Action:
    """A control in the display. Only a link is shown to someone who may not edit."""

    id: str
    title: str
    url: str
    kind: Literal["dialog", "post", "link"] = "dialog"
    is_primary: bool = False


@dataclass(frozen=True)
class ProgressDisplay:
    status: str
    sentence: str
    spend: str = ""
    # The badge's words, if they are not the status itself.
    status_title: str = ""
    # A further sentence, which stands out.
    highlight: str = ""
    actions: Sequence[Action] = ()
    # The number of items that are done, and of all items. Only a running batch has them.
    done: int = 0
    total: int | None = None
    # Where the display reloads itself from (see `answer_poll`), unless its page does that.
    poll_url: str = ""

    @classmethod
    def running(
        cls,
        batch: Batch,
        spend: Spend,
        sentence: str,
        *,
        done: int,
        total: int,
        cancel_url: str,
        poll_url: str = "",
    ) -> Self:
        actions = []
        runs = Run.objects.filter(batch=batch, status=Status.RUNNING).order_by("created")
        if run_id := runs.values_list("id", flat=True).first():
            actions.append(Action("watch", "Watch a run", reverse("run", args=[run_id]), "link"))
        if not batch.halt:
            actions.append(Action("cancel-batch", "Cancel", cancel_url, "post"))
        return cls(
            status="running",
            status_title="Stopping" if batch.halt else "Running",
            sentence=_STOPPING if batch.halt else sentence,
            spend=spend_against_budget(batch, spend),
            actions=actions,
            done=done,
            total=total,
            poll_url=poll_url,
        )


def spend_against_budget(batch: Batch, spend: Spend) -> str:
    # Calls in flight are counted at their worst case, so the figure can fall.
    spent = f"At most {format_spend(spend)} so far" if batch.is_running else format_spend(spend)
    if not batch.settings.has_budget:
        return spent
    return f"{spent}; budget {format_budget(batch.settings)}"


def resume_action(url: str, *, has_stopped: bool) -> Action:
    """Return the action that resumes a batch. One that did not stop early has only errors left."""
    title = "Resume" if has_stopped else "Try the errors again"
    return Action("resume", title, url, is_primary=has_stopped)


def is_poll(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def answer_poll(request: HttpRequest, progress: ProgressDisplay) -> HttpResponse:
    """Return the display while its batch runs. After that, have the whole page reloaded."""
    if not progress.poll_url:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "_progress.html", {"progress": progress})
