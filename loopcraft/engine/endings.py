"""The ways a run ends, each with its status and one sentence."""

from collections import Counter

from loopcraft.engine.evaluator import FLAWS
from loopcraft.engine.events import RunEnded, Status
from loopcraft.engine.state import JudgedRound, State
from loopcraft.spec.graph import BLOCK, ENDS
from loopcraft.spec.loop import Loop
from loopcraft.words import counted


def at_an_end(state: State, end: str) -> RunEnded:
    if end == BLOCK:
        reason = f"The output was withheld: “{state.node}” led to block."
        return RunEnded(status=Status.BLOCKED, reason=reason)
    judged = latest_round_of_draft(state)
    if judged is None:
        flaw = f" {FLAWS[state.draft.flaw]}" if state.draft and state.draft.flaw else ""
        return RunEnded(status=Status.FINISHED, reason=f"No evaluator saw the final text.{flaw}")
    if judged.passed:
        return RunEnded(status=Status.PASSED, reason=f"The draft passed in round {judged.number}.")
    reason = f"The run finished with a draft that did not pass round {judged.number}."
    return RunEnded(status=Status.FAILED, reason=reason)


def after_a_trial(state: State) -> RunEnded:
    if state.rounds[-1].passed:
        return RunEnded(status=Status.PASSED, reason="The text passed.")
    return RunEnded(status=Status.FAILED, reason="The text did not pass.")


def latest_round_of_draft(state: State) -> JudgedRound | None:
    return next((r for r in reversed(state.rounds) if r.judgement.draft == state.draft), None)


def at_a_limit(loop: Loop, status: Status, reason: str) -> RunEnded:
    blocks = loop.settings.on_limit == "block"
    return RunEnded(status=Status.BLOCKED if blocks else status, reason=reason)


def out_of_rounds(loop: Loop, state: State, target: str) -> RunEnded | None:
    """Ends the run if every path from `target` to an end needs a round that cannot be had."""
    cap, patience = loop.settings.max_rounds, loop.settings.patience
    rounds: dict[str, list[JudgedRound]] = {}
    for judged in state.rounds:
        rounds.setdefault(judged.node, []).append(judged)
    used = Counter(judged.node for judged in state.own_rounds)
    capped = {node for node, count in used.items() if cap and count >= cap}
    stalled = {node for node, own in rounds.items() if patience and _without_gain(own) >= patience}

    def blocked_by(spent: set[str]) -> bool:
        return bool(spent) and not loop.graph.reached_from(target, spent).intersection(ENDS)

    if blocked_by(capped):
        most = counted(cap or 0, "more round" if state.setup.carried else "round")
        return at_a_limit(loop, Status.CAPPED, f"The run reached its cap of {most}.")
    if blocked_by(capped | stalled):
        reason = f"{counted(patience or 0, 'round')} in a row brought no gain."
        return at_a_limit(loop, Status.STALLED, reason)
    return None


def _without_gain(rounds: list[JudgedRound]) -> int:
    best, streak = rounds[0].merit, 0
    for judged in rounds[1:]:
        streak = 0 if judged.passed or judged.merit > best else streak + 1
        best = max(best, judged.merit)
    return streak
