"""Which edge a run takes from the node that has just ended."""

from decimal import Decimal

from loopcraft.engine.state import State
from loopcraft.spec.conditions import parse_condition, tree
from loopcraft.spec.graph import Arrow
from loopcraft.spec.loop import Loop


def edge_to_take(loop: Loop, state: State, node: str) -> Arrow | None:
    facts = dict(_facts(loop, state))
    if node in loop.graph.approvals:
        facts[tree.ROUND] = Decimal(state.visits[node])
    arrows = loop.graph.arrows_from(node)
    return next((arrow for arrow in arrows if parse_condition(arrow.when).truth(facts)), None)


def _facts(loop: Loop, state: State) -> tree.Facts:
    facts: dict[str, tree.Value] = dict.fromkeys((*tree.NUMBERS, *tree.ROUTES))
    facts |= {tree.OUTCOME: state.outcome, tree.ROUTE: state.route, tree.ROUND: Decimal(0)}
    if loop.graph.comparisons_of_inputs:
        facts |= tree.input_facts(state.setup.inputs)
    if not state.rounds:
        return facts
    latest = state.rounds[-1]
    judgement, routes = latest.judgement, loop.nodes[latest.node].choices
    return facts | {
        tree.SCORE: Decimal(str(judgement.score)),
        tree.CONFIDENCE: None
        if judgement.confidence is None
        else Decimal(str(judgement.confidence)),
        tree.ROUND: Decimal(sum(judged.node == latest.node for judged in state.own_rounds) or 1),
        # A draft that was cut off, or that split a panel, has no route and must still go somewhere.
        tree.JUDGE_ROUTE: judgement.route or (routes[1] if routes else None),
    }
