"""Choose the edge that a run takes from the node that has just completed."""

from dataclasses import replace
from decimal import Decimal

from loopcraft.engine.events import Judgement, NodeCompleted
from loopcraft.engine.state import State, apply
from loopcraft.spec.conditions import Outcome, parse_condition, tree
from loopcraft.spec.field_values import field_value
from loopcraft.spec.graph import GraphEdge
from loopcraft.spec.loop import Loop


def edge_to_take(loop: Loop, state: State, node: str) -> GraphEdge | None:
    facts = dict(_condition_values(loop, state))
    if node in loop.graph.approvals:
        facts[tree.ROUND] = Decimal(state.visits[node])
    edges = loop.graph.edges_from(node)
    return next((edge for edge in edges if parse_condition(edge.when).truth(facts)), None)


def apply_edge_verdict(loop: Loop, state: State, judgement: Judgement) -> Judgement:
    """Set pass or fail from the edges, for an EulerAgent pattern that routes on the score.

    The round passes if the chosen edge never leads back to this evaluator. Judgements in other
    loops are returned unchanged.
    """
    graph, node = loop.graph, str(state.node)
    if not (loop.imported_from and judgement.route) or state.setup.trial:
        return judgement
    if not any(_uses_variable(edge, tree.SCORE) for edge in graph.edges_from(node)):
        return judgement
    after = apply(state, NodeCompleted(node=node, kind="", result=judgement))
    if (edge := edge_to_take(loop, after, node)) is None:
        return judgement
    passes = node not in graph.reached_from(edge.target)
    passes &= judgement.outcome == Outcome.PASSED or not _uses_variable(edge, tree.JUDGE_ROUTE)
    verdict = replace(judgement.verdicts[0], verdict="pass" if passes else "fail")
    outcome = Outcome.PASSED if passes else Outcome.FAILED
    return replace(judgement, verdicts=(verdict,), outcome=outcome, required_missed=int(not passes))


def _uses_variable(edge: GraphEdge, variable: str) -> bool:
    return any(c.left.name == variable for c in tree.comparisons(parse_condition(edge.when)))


def _condition_values(loop: Loop, state: State) -> tree.Facts:
    """Return the current value of each variable that an edge's condition can use."""
    facts: dict[str, tree.Value] = dict.fromkeys((*tree.NUMBERS, *tree.ROUTES))
    facts |= {tree.OUTCOME: state.outcome, tree.ROUTE: state.route, tree.ROUND: Decimal(0)}
    if loop.graph.comparisons_of_inputs:
        facts |= tree.input_facts(state.setup.inputs)
    for field in loop.graph.compared_fields:
        facts[field.variable] = field_value(state.outputs.get(field.node, ""), field.path)
    if not state.rounds:
        return facts
    latest = state.rounds[-1]
    judgement, routes = latest.judgement, loop.nodes[latest.node].choices
    confidence = judgement.confidence
    return facts | {
        tree.SCORE: Decimal(str(judgement.score)),
        tree.CONFIDENCE: None if confidence is None else Decimal(str(confidence)),
        tree.ROUND: Decimal(sum(judged.node == latest.node for judged in state.own_rounds) or 1),
        # A draft that was cut off, or that split a panel, has no route but must still take an edge.
        tree.JUDGE_ROUTE: judgement.route or (routes[1] if routes else None),
    }
