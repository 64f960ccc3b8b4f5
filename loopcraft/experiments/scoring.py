"""What an ended run counts for in an experiment: as a whole, and as if it had had one pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from loopcraft.engine.endings import final_draft
from loopcraft.engine.events import Status
from loopcraft.engine.result import best_round
from loopcraft.engine.state import JudgedRound, Spend, State
from loopcraft.experiments.design import SINGLE_PASS
from loopcraft.experiments.models import Outcome
from loopcraft.spec.loop import Loop

_AT_ITS_LAST_ROUND = (Status.FINISHED, Status.FAILED)


@dataclass(frozen=True)
class Scored:
    state: str
    # By the end of each round, the last of which is the whole.
    spent: Sequence[Spend]
    score: float = 0
    output: str = ""
    # The latest round of each evaluator, up to the one that counts.
    rounds: Sequence[JudgedRound] = field(default_factory=tuple)


def scored_as(arm: str, loop: Loop, state: State) -> Scored:
    return _first_pass(loop, state) if arm == SINGLE_PASS else _whole(loop, state)


def criterion_key(loop: Loop, node: str, criterion: str) -> str:
    return f"{node} › {criterion}" if len(loop.evaluators) > 1 else criterion


def _whole(loop: Loop, state: State) -> Scored:
    spent, status = _spent_by_round(state), state.status
    if status in (Status.ERROR, Status.CANCELLED):
        return Scored(Outcome.ERROR, spent)
    final = final_draft(loop, state) if status == Status.FINISHED else None
    if not state.rounds:
        return Scored(Outcome.UNJUDGED, spent, output=final.output if final else "")
    if state.node in loop.graph.approvals and status != Status.BLOCKED:
        last = state.rounds[-1]
        return _by(state.rounds, spent, last.judgement.draft.output, passed=last.passed)
    judged = state.rounds[-1] if status in _AT_ITS_LAST_ROUND else best_round(loop, state)
    assert judged is not None
    passed = status == Status.PASSED or (status == Status.FINISHED and judged.passed)
    output = (final or judged.judgement.draft).output
    return _by(state.rounds[: judged.number], spent, output, passed=passed)


def _first_pass(loop: Loop, state: State) -> Scored:
    """Its rounds up to the first failure, or until a text comes back to an evaluator."""
    rounds: list[JudgedRound] = []
    for judged in state.rounds:
        if any(not earlier.passed or earlier.node == judged.node for earlier in rounds):
            break
        rounds.append(judged)
    passed = all(judged.passed for judged in rounds)
    if passed and len(rounds) == len(state.rounds):
        return _whole(loop, state)
    spent = sum((judged.spend for judged in rounds), Spend())
    return _by(rounds, [spent], rounds[-1].judgement.draft.output, passed=passed)


def _by(
    rounds: Sequence[JudgedRound], spent: Sequence[Spend], output: str, *, passed: bool
) -> Scored:
    latest = tuple({judged.node: judged for judged in rounds}.values())
    state = Outcome.PASSED if passed else Outcome.FAILED
    return Scored(state, spent, rounds[-1].judgement.score, output, latest)


def _spent_by_round(state: State) -> list[Spend]:
    """What the run would have spent under each lower cap."""
    used: Counter[str] = Counter()
    total, by_cap = Spend(), {1: Spend()}
    for judged in state.rounds:
        used[judged.node] += 1
        total += judged.spend
        by_cap[max(used.values())] = total
    return [*list(by_cap.values())[:-1], state.spend]
