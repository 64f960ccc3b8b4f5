"""A generator's step: ask for a draft."""

from dataclasses import replace

from judges.thinking import without_thinking
from loopcraft.engine.asking import MAX_ASKS, Ask, ask, replies
from loopcraft.engine.events import Draft, RunEnded
from loopcraft.engine.requests import generator_request
from loopcraft.engine.state import State
from loopcraft.engine.worst_case import until_judged
from loopcraft.spec.loop import Generator, Loop


def generator_step(
    loop: Loop, state: State, node_id: str, node: Generator
) -> Ask | Draft | RunEnded:
    note = None
    if answers := replies(state):
        text, cut_off = without_thinking(answers[-1].text), answers[-1].cut_off
        if text.strip():
            return Draft(text, "cut_off" if cut_off else None)
        if not cut_off or len(answers) == MAX_ASKS:
            return Draft(text, "cut_off" if cut_off else "empty")
        # A reasoning model can spend all its room on thought.
        note = "The reply was cut off at the token limit before any text, so it needs more room."
    step = ask(loop.settings, state, generator_request(loop, state, node_id, node), note)
    if isinstance(step, RunEnded) or not loop.settings.has_budget:
        return step
    return replace(step, ahead=until_judged(loop, state, node_id, step.request.max_output_tokens))
