"""Find the round that a run's result stands for."""

from loopcraft.engine.endings import REACHED_FINISH, best_round, final_draft, latest_round_of
from loopcraft.engine.events import Status
from loopcraft.engine.state import JudgedRound, State
from loopcraft.spec.loop import Loop


def output_round(loop: Loop, state: State) -> JudgedRound | None:
    """Return the round that judged the run's output, or the last draft of one that has none."""
    if state.status in REACHED_FINISH:
        return latest_round_of(final_draft(loop, state), state)
    if state.status in (Status.WAITING, Status.BLOCKED):
        return state.rounds[-1] if state.rounds else None
    return best_round(loop, state)
