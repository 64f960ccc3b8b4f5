"""The most that calls still to come can cost, before their texts exist."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from judges.prompt import WARNING, Material
from loopcraft.engine.asking import MAX_ASKS, worst_charge
from loopcraft.engine.ballots import ballots, demands, filled, judge_request
from loopcraft.engine.briefing import generator_request
from loopcraft.engine.state import Spend, State
from loopcraft.spec.graph import ENDS
from loopcraft.spec.loop import Evaluator, Generator, Loop
from loopcraft.spec.templates import output_variable, variables

# Text is reserved by the byte, and a token of prose is four to five bytes.
BYTES_PER_TOKEN = 6
# The fixed words of the feedback, and of each failed item with a check's reason.
FEEDBACK_BYTES = 200
# The tags around a value in a prompt.
TAG_BYTES = 150


@dataclass(frozen=True)
class WorstCase:
    """Every round used and every token written; then the same with every retry as well."""

    rounds: int
    planned: Spend
    with_retries: Spend


def until_judged(loop: Loop, state: State, generator: str, room: int) -> Spend:
    """What must follow a draft of `room` tokens for it to be judged, up to that evaluation."""
    later = loop.graph.reached_from(generator, stop_at=loop.graph.evaluators) - {generator, *ENDS}
    room = max([room, *(loop.nodes[n].room for n in later - loop.graph.evaluators)])
    feedback = cache(partial(_most_feedback, loop, state))
    return sum((_one_visit(loop, state, feedback, node, room) for node in later), Spend())


def worst_case(loop: Loop, state: State) -> WorstCase:
    """For a run that has not begun."""
    room = max(node.room for node in loop.nodes.values() if isinstance(node, Generator))
    most_visits = {node: _most_visits(loop, node) for node in loop.nodes}
    if trial := state.setup.trial:
        room, most_visits = len(trial.output.encode()) // BYTES_PER_TOKEN + 1, {trial.node: 1}
    planned = with_retries = Spend()
    visit = partial(_one_visit, loop, state, cache(partial(_most_feedback, loop, state)))
    for node, visits in most_visits.items():
        planned += visit(node, room) * visits
        for repeat in range(MAX_ASKS):
            call = visit(node, room * 2 ** (MAX_ASKS - 1), growth=2**repeat)
            with_retries += call * (visits * (loop.settings.retries + 1))
    return WorstCase(most_rounds(loop, state) - bool(state.setup.carried), planned, with_retries)


def most_rounds(loop: Loop, state: State) -> int:
    if state.setup.trial:
        return 1
    own = sum(_most_visits(loop, evaluator) for evaluator in loop.graph.evaluators)
    return own + bool(state.setup.carried)


def _most_visits(loop: Loop, node: str) -> int:
    graph = loop.graph
    if node not in graph.on_a_cycle:
        return 1
    if node in graph.evaluators:
        return loop.settings.max_rounds or 1
    # Each of a generator's drafts goes to one of the next evaluators, or ends the run.
    following = graph.reached_from(node, stop_at=graph.evaluators)
    judged = sum(_most_visits(loop, evaluator) for evaluator in following & graph.evaluators)
    return judged + bool(following.intersection(ENDS))


def _one_visit(
    loop: Loop,
    state: State,
    most_feedback: Callable[[], int],
    node_id: str,
    draft_room: int,
    growth: int = 1,
) -> Spend:
    node, draft_bytes = loop.nodes[node_id], draft_room * BYTES_PER_TOKEN
    if isinstance(node, Generator):
        requests = [generator_request(loop, State(state.setup), node_id, node)]
        outputs = set(map(output_variable, loop.nodes))
        unknown = (draft_bytes + TAG_BYTES) * sum(
            name in outputs for name in variables(node.prompt + node.system)
        )
        if state.setup.carried or (loop.graph.sources(node_id) and loop.graph.evaluators):
            unknown += draft_bytes + most_feedback()
    elif isinstance(node, Evaluator) and node.asks_a_model:
        paths = [reference.path for reference in node.references]
        material = Material("", state.setup.inputs, dict.fromkeys(paths, ""))
        node = filled(node, state.setup.inputs)
        judges = state.setup.judges(node_id)
        requests = [judge_request(node, ballot, material) for ballot in ballots(node, judges)]
        unknown = draft_bytes + len(WARNING) + sum(state.reference_bytes[path] for path in paths)
    else:
        return Spend()
    grown = (replace(r, max_output_tokens=r.max_output_tokens * growth) for r in requests)
    charges = (worst_charge(state.setup.prices[r.model], r, unknown) for r in grown)
    return sum(map(Spend.of, charges), Spend())


def _most_feedback(loop: Loop, state: State) -> int:
    def size(node: Evaluator) -> int:
        wording = demands(filled(node, state.setup.inputs)).values()
        fixes = [rule.fix for rule in node.rubric.rules] if node.rubric else []
        items = sum(len(text.encode()) + FEEDBACK_BYTES for text in [*wording, *fixes])
        replies = len(ballots(node, [""])) if node.asks_a_model else 0
        return FEEDBACK_BYTES + items + replies * node.room * BYTES_PER_TOKEN

    return max(size(node) for node in loop.nodes.values() if isinstance(node, Evaluator))
