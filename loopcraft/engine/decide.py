"""The next step of a run: events to append, references to read, or calls to make."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from loopcraft.engine import endings
from loopcraft.engine.asking import Calls
from loopcraft.engine.budget import shortfall
from loopcraft.engine.evaluator import Read, evaluator_step
from loopcraft.engine.events import (
    Draft,
    EdgeTaken,
    Event,
    Judgement,
    NodeCompleted,
    NodeStarted,
    RunEnded,
    Status,
)
from loopcraft.engine.generator import generator_step
from loopcraft.engine.state import State, apply
from loopcraft.spec.conditions import Outcome, holds
from loopcraft.spec.graph import ENDS
from loopcraft.spec.loop import Loop

STEPS: dict[str, Callable[[Loop, State, str, Any], Calls | Read | Event | Draft | Judgement]] = {
    "generator": generator_step,
    "evaluator": evaluator_step,
}


def next_step(loop: Loop, state: State) -> Calls | Read | list[Event]:
    if state.node is None:
        given = state.setup.trial or state.setup.carried
        return [_start(loop, state, given.node if given else loop.graph.entry)]
    if state.outcome is not None and state.setup.trial:
        return [endings.after_a_trial(state)]
    if state.outcome is not None:
        return _leave(loop, state, state.node, state.outcome)
    node = loop.nodes[state.node]
    step = STEPS[node.kind](loop, state, state.node, node)
    if isinstance(step, Calls | Read):
        return step
    if isinstance(step, Event):
        return [step]
    return [NodeCompleted(node=state.node, round=state.round, kind=node.kind, result=step)]


def first_shortfall(loop: Loop, state: State) -> str | None:
    """For a run that has not begun: why its budget would end it before its first call."""
    while isinstance(step := next_step(loop, state), list):
        state = reduce(apply, step, state)
        if state.ended:
            return None
    return shortfall(loop.settings, state.spend, step.asks[0]) if isinstance(step, Calls) else None


def _start(loop: Loop, state: State, node: str) -> NodeStarted:
    return NodeStarted(node=node, round=state.round, kind=loop.nodes[node].kind)


def _leave(loop: Loop, state: State, node: str, outcome: Outcome) -> list[Event]:
    arrow = next((a for a in loop.graph.arrows_from(node) if holds(a.when, outcome)), None)
    if arrow is None:
        return [RunEnded(status=Status.ERROR, reason=f"No edge from “{node}” was true.")]
    was_carried = state.setup.carried and not (state.own_rounds or state.authors_this_round)
    if was_carried and outcome != Outcome.PASSED and arrow.target in ENDS:
        # Its edge would only end this run as it ended the last.
        return [_start(loop, state, state.author)]
    number = len(state.rounds) if node in loop.graph.evaluators else state.round
    taken = EdgeTaken(node=node, round=number, to=arrow.target, when=arrow.when)
    if arrow.target in ENDS:
        return [taken, endings.at_an_end(state, arrow.target)]
    ending = endings.out_of_rounds(loop, state, arrow.target)
    return [taken, ending or _start(loop, state, arrow.target)]
