"""Compute an upper bound on the cost of a run or a round, over every path through its graph."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from loopcraft.base.money import round_up
from loopcraft.engine.events import RunQueued
from loopcraft.engine.retries import MAX_ATTEMPTS
from loopcraft.engine.state import Spend, State
from loopcraft.engine.visit_costs import BYTES_PER_TOKEN, VisitCosts
from loopcraft.gateway.prices import MILLION, Price
from loopcraft.gateway.refused_parameters import REFUSABLE
from loopcraft.spec.bounds import Weight, heaviest_run, heaviest_until_judged
from loopcraft.spec.graph import ENDS, Graph
from loopcraft.spec.loop import Loop, Settings
from loopcraft.spec.nodes import Options

# The most unbilled calls in which a model refuses a parameter, an option or a thinking allowance
# (which is halved each time).
MAX_REFUSALS = len(REFUSABLE) + len(Options.model_fields) + 12


@dataclass(frozen=True)
class WorstCase:
    """The spend if every round and token is used (`planned`), and if every retry is used too."""

    rounds: int
    planned: Spend
    with_retries: Spend


def spend_until_judged(
    loop: Loop, state: State, generator: str, draft_tokens: int
) -> tuple[Spend, Spend]:
    """Return the worst-case spend between a draft of `draft_tokens` tokens and its verdict.

    The first total leaves out the default thinking allowances, and the second has them in full.
    """
    return state.cached(
        f"spend after {generator}",
        (loop, draft_tokens, state.learned, state.reference_bytes, state.passages),
        lambda: _spend_until_judged(loop, state, generator, draft_tokens),
    )


def _spend_until_judged(
    loop: Loop, state: State, generator: str, draft_tokens: int
) -> tuple[Spend, Spend]:
    graph = loop.graph.given(state.setup.inputs)
    later = graph.after([generator], stop_at=graph.gates).difference(ENDS)
    draft_tokens = max(
        [draft_tokens, *(loop.nodes[node].output_token_limit for node in later - graph.evaluators)]
    )
    visits = VisitCosts(
        loop, state, draft_tokens, later.intersection(loop.retrievers), with_tools=False
    )

    def total(spend: Callable[[str], Spend]) -> Spend:
        if len(later) < 2:
            return sum(map(spend, later), Spend())
        return _max_spend(spend, lambda weight: heaviest_until_judged(graph, generator, weight))

    return total(visits.min_spend), total(visits.spend)


def worst_case(loop: Loop, state: State, *, for_any_inputs: bool = False) -> WorstCase:
    """Return the worst case of a run that has not started."""
    graph = loop.graph if for_any_inputs else loop.graph.given(state.setup.inputs)
    draft_tokens, trial = max_draft_tokens(loop, state.setup), state.setup.trial
    if trial:
        draft_tokens = len(trial.output.encode()) // BYTES_PER_TOKEN + 1
    elif state.draft:
        # A fork's first draft may be a person's, which no token limit applies to.
        draft_tokens = max(draft_tokens, len(state.draft.output.encode()) // BYTES_PER_TOKEN + 1)

    def whole_run(weight: Weight) -> Decimal:
        if trial:
            return weight(trial.node)
        return _heaviest_run(loop, state, graph, weight)

    searching = loop.nodes.keys() - (trial.passages if trial else ())
    # The token limit may double each time that a reply is requested again.
    planned, grown = (
        VisitCosts(loop, state, draft_tokens * n, searching) for n in (1, 2 ** (MAX_ATTEMPTS - 1))
    )
    refusals = Spend(calls=MAX_REFUSALS * len(state.setup.prices))
    rounds = whole_run(lambda node: Decimal(node in graph.evaluators))
    with_retries = _max_spend(grown.spend_with_retries, whole_run) + refusals
    return WorstCase(int(rounds), _max_spend(planned.spend, whole_run), with_retries)


def max_draft_tokens(loop: Loop, setup: RunQueued) -> int:
    """Return the length of the longest draft that a model or an agent may write."""
    by_agents = [agent.max_bytes // BYTES_PER_TOKEN + 1 for agent in setup.agents.values()]
    return max([0, *by_agents, *(node.output_token_limit for node in loop.generators.values())])


def within_budgets(spend: Spend, settings: Settings, prices: Iterable[Price | None]) -> Spend:
    """Return a worst-case spend, lowered to what the dollar and token budgets allow."""
    tokens, cost = spend.tokens, spend.cost_usd
    if settings.max_tokens is not None and settings.max_tokens < tokens:
        tokens = settings.max_tokens
        known = list(filter(None, prices))
        # At worst, every token has the highest rate of any of the models.
        rates = (
            max(tier.input, tier.output, tier.cached or 0, tier.cache_write or 0)
            for price in known
            for tier in price.tiers
        )
        # A token budget does not limit what an agent costs.
        if cost and not any(price.per_call for price in known):
            cost = min(cost, round_up(tokens * Decimal(max(rates)) / MILLION))
    if cost is not None and settings.budget_usd is not None:
        cost = min(cost, settings.budget_usd)
    return Spend(spend.calls, tokens, cost)


def max_possible_rounds(loop: Loop, state: State) -> int:
    if state.setup.trial:
        return 1
    graph = loop.graph.given(state.setup.inputs)
    new_rounds = _heaviest_run(loop, state, graph, lambda node: Decimal(node in graph.evaluators))
    return int(new_rounds) + bool(state.setup.reused_round)


def _heaviest_run(loop: Loop, state: State, graph: Graph, weight: Weight) -> Decimal:
    carried = state.setup.carried
    total = heaviest_run(graph, loop.caps, weight, from_anywhere=bool(carried))
    if carried and carried.edit and carried.note and carried.node not in graph.nodes_on_cycles:
        # The note adds a second round to a graph that has no way back.
        total += heaviest_until_judged(graph, carried.author, weight)
    return total


def _max_spend(spend_of: Callable[[str], Spend], heaviest: Callable[[Weight], Decimal]) -> Spend:
    """Maximise calls, tokens and cost separately, since each may peak on a different path."""
    spend = cache(spend_of)
    is_unpriced = heaviest(lambda node: Decimal(spend(node).cost_usd is None))
    return Spend(
        calls=int(heaviest(lambda node: Decimal(spend(node).calls))),
        tokens=int(heaviest(lambda node: Decimal(spend(node).tokens))),
        cost_usd=None if is_unpriced else heaviest(lambda node: spend(node).cost_usd or Decimal(0)),
    )
