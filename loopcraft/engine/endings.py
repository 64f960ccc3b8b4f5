"""Build the event that ends a run, with its status and a one-sentence reason."""

from collections import Counter

from judges.checks.base import quoted
from judges.verdicts import is_failed_or_unsure
from loopcraft.base.formatting import counted
from loopcraft.engine.advice import error, node_error
from loopcraft.engine.events import Draft, Event, Fix, RunEnded, Status, ToolCompleted, Warned
from loopcraft.engine.state import JudgedRound, State
from loopcraft.spec.conditions import Outcome
from loopcraft.spec.graph import BLOCK, ENDS, FINISH
from loopcraft.spec.loop import Loop

REACHED_FINISH = (Status.PASSED, Status.FINISHED, Status.FAILED)


def final_draft(loop: Loop, state: State) -> Draft | None:
    """Return the output of a run that reaches `finish`."""
    return state.artifacts.get(loop.settings.output_artifact or "", state.draft)


def best_round(loop: Loop, state: State) -> JudgedRound | None:
    if state.status == Status.PASSED:
        return latest_round_of(final_draft(loop, state), state)
    rank, rounds = loop.graph.progress, state.competing_rounds
    return max(rounds, key=lambda r: (rank[r.node], r.rank_key, r.number), default=None)


def end_at_terminal(loop: Loop, state: State, end: str) -> RunEnded:
    """Return the ending of a run whose edge leads to `finish` or `block`."""
    if end == BLOCK:
        return _end_blocked(state)
    if (draft := final_draft(loop, state)) in state.refused:
        return RunEnded(status=Status.BLOCKED, reason="The output was withheld: it was rejected.")
    if draft is None:
        return RunEnded(status=Status.FINISHED, reason="No generator ran, so there is no text.")
    judged = latest_round_of(draft, state)
    if judged is None and draft.edited:
        return RunEnded(
            status=Status.FINISHED, reason="A person edited the text, and the edit was not judged."
        )
    if judged is None:
        reason = f"No evaluator saw the final text. {draft.flaw_description or ''}".strip()
        return RunEnded(status=Status.FINISHED, reason=reason)
    if judged.passed:
        return RunEnded(status=Status.PASSED, reason=f"The draft passed in round {judged.number}.")
    reason = f"The run finished with a draft that did not pass round {judged.number}."
    return RunEnded(status=Status.FAILED, reason=reason)


def end_before_approval(loop: Loop, state: State) -> RunEnded:
    """End an experiment's run where it would otherwise wait for a person."""
    reason = f"The run ended at “{state.node}”, because experiments do not ask for approval."
    return RunEnded(status=end_at_terminal(loop, state, FINISH).status, reason=reason)


def _end_blocked(state: State) -> RunEnded:
    """Return a blocked ending. It omits what a judge or person wrote, which may quote the draft."""
    cause = f"“{state.node}” led to block"
    if state.outcome in (Outcome.FAILED, Outcome.UNSURE):
        verdicts = state.rounds[-1].judgement.verdicts
        missed = quoted([v.id for v in verdicts if is_failed_or_unsure(v)][:3])
        cause = f"it could not be verified by “{state.node}”"
        if missed:
            cause += f" on {missed}"
    elif state.outcome == Outcome.REJECTED and state.decision:
        who = "a person rejected it" if state.decision.person else "the deadline passed"
        cause = f"{who} at “{state.node}”"
    return RunEnded(status=Status.BLOCKED, reason=f"The output was withheld: {cause}.")


def on_unknown_outcome(state: State) -> list[Event]:
    """Return the next event if a tool call that may write never reported its result.

    The call is first recorded as `unknown`, and then the run ends. It is never repeated, because
    the first attempt may have taken effect.
    """
    if started := state.writing:
        text = "LoopCraft stopped while the call was under way."
        return [
            ToolCompleted(
                node=started.node,
                round=started.round,
                tool=started.tool,
                outcome="unknown",
                text=text,
            )
        ]
    if not state.tool_results or state.tool_results[-1].outcome != "unknown":
        return []
    reason = (
        f"The outcome of “{state.tool_results[-1].tool}” is unknown: it was called, and no answer "
        "came. It was not repeated. Check whether it took effect."
    )
    return [error(reason, "", summary=reason)]


def end_without_edge(state: State) -> RunEnded:
    if state.outcome == Outcome.REJECTED:
        return _end_blocked(state)
    reason = f"No edge from “{state.node}” was true."
    return node_error(reason, "Add one for this case.", state.node, summary=reason)


def end_on_broken_contract(loop: Loop, state: State, target: str) -> RunEnded | None:
    """End the run if a draft that breaks its output contract is not going to an evaluator.

    An evaluator would fail the draft, but any other node would treat it as valid.
    """
    node = loop.generators.get(state.node or "")
    is_broken = node and node.output_schema is not None and state.draft and state.draft.flaw
    if not is_broken or target in loop.graph.evaluators or target == BLOCK:
        return None
    reason = (
        f"“{state.node}” wrote nothing that fits its output contract, and no evaluator follows."
    )
    advice = "Add an evaluator, or choose a stronger model."
    return node_error(reason, advice, state.node, summary=reason)


def end_trial(state: State) -> RunEnded:
    if state.rounds[-1].passed:
        return RunEnded(status=Status.PASSED, reason="The text passed.")
    return RunEnded(status=Status.FAILED, reason="The text did not pass.")


def latest_round_of(draft: Draft | None, state: State) -> JudgedRound | None:
    return next((r for r in reversed(state.rounds) if r.judgement.draft == draft), None)


def end_at_limit(loop: Loop, status: Status, reason: str, fix: Fix | None = None) -> RunEnded:
    """Return the ending of a run that hit a limit, which is `blocked` under `on_limit: block`."""
    blocks = loop.settings.on_limit == "block"
    return RunEnded(status=Status.BLOCKED if blocks else status, reason=reason, fix=fix)


def end_if_out_of_rounds(loop: Loop, state: State, target: str) -> list[Event]:
    """End the run if every path from `target` to an end needs a node that is capped or stalled."""
    caps, patience = loop.caps, loop.settings.patience
    rounds: dict[str, list[JudgedRound]] = {}
    for judged in state.competing_rounds:
        rounds.setdefault(judged.node, []).append(judged)
    used = Counter(judged.node for judged in state.own_rounds)
    used.update({node: state.visits.get(node, 0) for node in loop.graph.approvals})
    capped = {node for node, count in used.items() if node in caps and count >= caps[node]}
    stalled = {
        node
        for node, history in rounds.items()
        if patience and _count_rounds_without_gain(history) >= patience
    }

    def blocking_nodes(exhausted: set[str]) -> set[str]:
        if not exhausted:
            return set()
        reached = loop.graph.given(state.setup.inputs).reached_from(target, exhausted)
        return set() if reached.intersection(ENDS) else reached & exhausted

    if exhausted := blocking_nodes(capped):
        node = min(exhausted, key=loop.graph.order.__getitem__)
        cap = counted(caps[node], "more round" if state.setup.reused_round else "round")
        subject = f"“{node}”" if len(loop.graph.gates) > 1 else "The run"
        setting = "max_iterations" if loop.imported_from else "max_rounds"
        message = f"“{node}” reached {setting} ({caps[node]}) before the work was accepted."
        return [
            Warned(node=node, code=f"{setting.upper()}_REACHED", message=message),
            end_at_limit(loop, Status.CAPPED, f"{subject} reached its cap of {cap}."),
        ]
    if blocking_nodes(capped | stalled):
        reason = f"{counted(patience or 0, 'round')} in a row brought no gain."
        return [end_at_limit(loop, Status.STALLED, reason)]
    return []


def _count_rounds_without_gain(rounds: list[JudgedRound]) -> int:
    """Count the latest consecutive rounds that neither passed nor beat the best so far."""
    best, streak = rounds[0].rank_key, 0
    for judged in rounds[1:]:
        streak = 0 if judged.passed or judged.rank_key > best else streak + 1
        best = max(best, judged.rank_key)
    return streak
