"""Decide who may see which of a run's texts.

`visibility` is the only place that decides this. Results, traces, the search index, telemetry and
calibration examples all follow its answer. docs/reference/security.md has the rules.
"""

from dataclasses import dataclass
from enum import Enum, auto

from loopcraft.engine.endings import REACHED_FINISH, best_round, final_draft
from loopcraft.engine.events import RunQueued, Status
from loopcraft.engine.state import State
from loopcraft.spec.graph import BLOCK
from loopcraft.spec.loop import Loop


class Audience(Enum):
    # Someone who may only read. Anything that every role shares is built for this audience.
    VIEWER = auto()
    # An editor, approver or administrator, the terminal, or a Python program. They may read any
    # trace, but a program may pass their result on, so that still omits what the run withholds.
    INSPECTOR = auto()


@dataclass(frozen=True)
class Visibility:
    """What one audience may see of one run."""

    # Whether it may read the events, prompts and replies, which hold every text unscreened.
    trace: bool
    # Whether its result may repeat what a provider, tool or check said in an error.
    error_details: bool
    # The only drafts that its result may show or quote, or None if there is no such limit.
    only_drafts: frozenset[str] | None = None

    def shows(self, draft: str) -> bool:
        return self.only_drafts is None or draft in self.only_drafts


def visibility(loop: Loop, state: State, audience: Audience) -> Visibility:
    """Return what the audience may see of the run in this state."""
    is_withheld = withholding_reason(loop, state) is not None
    if not may_withhold(loop, state.setup):
        return Visibility(
            True, error_details=True, only_drafts=frozenset() if is_withheld else None
        )
    is_unapproved = _has_unapproved_text(loop, state)
    has_hidden_text = is_withheld or is_unapproved or _guardrails_hide(loop)
    # Until a model has been called, there is nothing for an error to quote.
    error_details = not (has_hidden_text and (state.spend.calls or state.draft))
    if audience is Audience.INSPECTOR:
        return Visibility(True, error_details, frozenset() if is_withheld else None)
    if is_withheld or state.setup.experiment:
        return Visibility(False, error_details=False, only_drafts=frozenset())
    has_trace = not has_hidden_text and retention_days(loop, state.setup) is None
    return Visibility(has_trace, has_trace, _released_texts(loop, state) if is_unapproved else None)


def may_withhold(loop: Loop, setup: RunQueued) -> bool:
    """Return whether the run could come to hold a text that somebody must not see."""
    if setup.judges_a_withheld_text or loop.settings.keep_texts_days is not None:
        return True
    blocks = loop.settings.on_limit == "block" or bool(_other_gates(loop, setup))
    return not setup.trial and (blocks or _guardrails_hide(loop) or bool(loop.graph.approvals))


def retention_days(loop: Loop, setup: RunQueued) -> float | None:
    """Return how many days the run's texts are kept, or None to keep them indefinitely."""
    return None if setup.is_never_purged else loop.settings.keep_texts_days


def withholding_reason(loop: Loop, state: State) -> str | None:
    """Return why no audience's result may hold any of the run's drafts, or None if it may."""
    if not state.ended:
        return "the run has not ended" if may_withhold(loop, state.setup) else None
    if state.status == Status.BLOCKED:
        return "the run is blocked"
    if state.setup.judges_a_withheld_text:
        return "it comes from a run that withholds it"
    if state.status in REACHED_FINISH:
        stopped_at_approval = state.setup.experiment and state.node in loop.graph.approvals
        return "nobody approved it" if stopped_at_approval else None
    best = best_round(loop, state)
    if state.request or (best and state.is_overruled(best.judgement.draft)):
        return "nobody approved it"
    blocks = loop.settings.on_limit == "block" and not state.setup.trial
    return "the loop sets on_limit to block" if blocks else None


def _has_unapproved_text(loop: Loop, state: State) -> bool:
    """Return whether a person turned a text down, or one never got past the gate ahead of it.

    A fork holds texts of the run that it continues, so that run's count too.
    """
    if state.setup.trial:
        return False
    if state.was_overruled or (state.setup.carried and state.setup.carried.is_guarded):
        return True
    graph = loop.graph.given(state.setup.inputs)
    gates = set(graph.approvals)
    if state.status in (Status.ERROR, Status.CANCELLED):
        gates |= _other_gates(loop, state.setup)
    if state.status not in REACHED_FINISH and state.node in graph.leading_to(gates):
        return True
    # A draft that only feeds another generator is never shown to the approver, so it needs no
    # approval of its own once the run has passed its last one.
    generators, released = graph.of_kind("generator"), _released_texts(loop, state)
    authors = {author for author, text in state.written if text not in released}
    return not graph.approvals.isdisjoint(graph.after(authors, stop_at=generators))


def _released_texts(loop: Loop, state: State) -> frozenset[str]:
    """Return the texts that a person approved, or that reached `finish` without meeting one."""
    approved = frozenset(text for text, answer in state.answers.items() if answer == "approved")
    if state.status not in REACHED_FINISH:
        return approved
    finished = {d.output for d in (final_draft(loop, state), *state.artifacts.values()) if d}
    return approved | (finished - state.answers.keys())


def _guardrails_hide(loop: Loop) -> bool:
    return any(measure != "warn" for measure in loop.guardrails.measures.values())


def _other_gates(loop: Loop, setup: RunQueued) -> set[str]:
    """Return the nodes with an edge to `block`, and those whose tool calls may need approval."""
    writing = [name for name, tool in setup.tools.items() if not tool.only_reads]
    return set(loop.graph.sources(BLOCK)) | {
        name
        for name, node in loop.generators.items()
        if node.tools.approve_all or any(map(node.tools.permits, writing))
    }
