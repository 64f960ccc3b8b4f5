"""Builds the live part of a run's page, for the first load, the websocket and polling alike."""

import json
from contextlib import suppress
from typing import Any

from django.template.loader import render_to_string

from canvas.trace import charts
from canvas.trace.compare import latest_comparison
from canvas.trace.rounds import Trace
from canvas.trace.saved_examples import saved_examples
from canvas.trace.summary import describe_outcome, evidence_rows, round_paths
from canvas.trace.timeline import CallView, CommandView, ToolView
from judges.llm.thinking import split_thinking
from loopcraft.engine.events import Status
from loopcraft.engine.higher_budget import ran_out_before_a_round
from loopcraft.engine.result import result_of
from loopcraft.engine.visibility import Audience
from loopcraft.engine.worst_case import max_possible_rounds
from loopcraft.errors import StorageError
from loopcraft.runs.execution.control import watch
from loopcraft.runs.launch.fork import can_continue, why_not_continuable
from loopcraft.runs.models import InboxItem, Run
from loopcraft.runs.queries.fix_links import Link, link_to

_STAGE_LABELS = {
    "route": "Routing",
    "plan": "Planning",
    "execute": "Writing",
    "critique": "Judging",
}


def live_context(trace: Trace, after: int = 0) -> dict[str, Any]:
    """Build the template context. The page already has rounds that closed by event `after`."""
    run, state = trace.run, trace.state
    # Ignore the activity if the trace has moved on since the run's row was read.
    activity = json.loads(run.activity) if run.activity and run.last_seq == trace.seq else {}
    running = state.node if state.status == Status.RUNNING else None
    writing = running in trace.loop.generators
    result = result_of(run.id, trace.loop, state, Audience.INSPECTOR)
    max_rounds = max_possible_rounds(trace.loop, state)
    slots = charts.build_slots(trace, max_rounds)
    return {
        "trace": trace,
        "run": run,
        "state": state,
        "after": after,
        "settings": trace.loop.settings,
        "result": result,
        "max_rounds": max_rounds,
        "summary": describe_outcome(trace, result),
        "round_paths": json.dumps(round_paths(trace)),
        "best": result.best_round if len(result.rounds) > 1 else None,
        "comparison": latest_comparison(trace.judged),
        "can_continue": can_continue(run, state),
        "has_continuable_rounds": not why_not_continuable(run, state),
        "needs_a_higher_budget": ran_out_before_a_round(state),
        "fix": _fix_link(trace),
        "needs_a_person": state.status == Status.WAITING
        or (state.status == Status.ERROR and InboxItem.objects.filter(run=run).exists()),
        "calibration_statuses": list(result.calibration.items()),
        "diagnoses": [(diagnosis, evidence_rows(diagnosis)) for diagnosis in state.diagnoses],
        "saved_examples": saved_examples(trace, after),
        "slots": slots,
        "scores": charts.score_chart(trace, slots),
        "spend": charts.spend_chart(trace, slots),
        "grid": charts.grid(trace, slots),
        "timeline": charts.timeline(trace),
        "running": running,
        "activity_label": _describe_activity(trace, running),
        "writing": writing,
        "artifacts": [
            (name, len(text.encode()))
            for name, text in result.artifacts.items()
            if not run.is_forgotten
        ],
        "progress": activity if "label" in activity else None,
        "streamed": split_thinking(activity.get("text", "")).answer if writing else "",
    }


def _fix_link(trace: Trace) -> Link | None:
    """Return a link to the page that fixes the run's problem, if there is one.

    An exhausted budget gets no link, because it has its own button, which starts a new run.
    """
    fix = trace.state.fix
    return link_to(fix, trace.run.version.loop_id) if fix and fix.page != "budget" else None


def _describe_activity(trace: Trace, running: str | None) -> str:
    view = trace.rounds.get(trace.state.round)
    match view.work[-1] if view and view.work and running else None:
        case CallView(stage=stage) if trace.state.in_flight:
            return _STAGE_LABELS[stage]
        case ToolView(name=name, result=None) | CommandView(name=name, ran=None):
            return f"Running {name}"
    return "Getting ready"


class Feed:
    """Produces the updates for one page, which has seen the events up to `after`."""

    def __init__(self, run: Run, after: int) -> None:
        self.trace = Trace(run)
        self.after = min(after, self.trace.seq)
        self._sent: object = None

    def next_update(self) -> dict[str, Any] | None:
        run = self.trace.run
        run.refresh_from_db(
            fields=[
                "status",
                "last_seq",
                "activity",
                "watched_until",
                "cancel_requested",
                "cancelled_by",
                "is_forgotten",
            ]
        )
        # `watch` writes, but the trace must stay readable when the disk is full.
        with suppress(StorageError):
            watch(run)
        if run.last_seq > self.trace.seq:
            self.trace.catch_up()
        now = (self.trace.seq, run.activity, run.cancel_requested)
        if now == self._sent:
            return None
        content = render_to_string("runs/_live.html", live_context(self.trace, self.after))
        self._sent, self.after = now, self.trace.seq
        return {"seq": self.trace.seq, "ended": self.trace.state.ended, "content": content}
