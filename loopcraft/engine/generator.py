"""A generator's step: ask for a draft."""

from dataclasses import replace

from judges.rules import RuleError
from judges.thinking import without_thinking
from loopcraft.engine.asking import MAX_ASKS, Calls, Exchange
from loopcraft.engine.briefing import generator_request
from loopcraft.engine.events import Draft, RunEnded, Status
from loopcraft.engine.state import State
from loopcraft.engine.worst_case import until_judged
from loopcraft.spec.loop import Generator, Loop


def generator_step(
    loop: Loop, state: State, node_id: str, node: Generator
) -> Calls | Draft | RunEnded:
    if state.in_flight:
        return Calls()
    exchange, note = Exchange.of(loop.settings, state, state.setup.models[node_id]), None
    if answers := exchange.replies:
        text, cut_off = without_thinking(answers[-1].text), answers[-1].cut_off
        if text.strip():
            return Draft(text, "cut_off" if cut_off else None)
        if not cut_off or len(answers) == MAX_ASKS:
            return Draft(text, "cut_off" if cut_off else "empty")
        # A reasoning model can spend all its room on thought.
        note = "The reply was cut off at the token limit before any text, so it needs more room."
    try:
        step = exchange.ask(generator_request(loop, state, node_id, node), note)
    except RuleError as error:
        return RunEnded(status=Status.ERROR, reason=str(error))
    if isinstance(step, RunEnded):
        return step
    if loop.settings.has_budget:
        ahead = until_judged(loop, state, node_id, step.request.max_output_tokens)
        step = replace(step, ahead=ahead)
    return Calls((step,))
