"""Estimate an experiment's worst-case cost: every row as long as the longest, and no retries."""

from dataclasses import replace
from typing import Any

from loopcraft.engine.result import as_number
from loopcraft.engine.state import Spend, initial_state
from loopcraft.engine.visit_costs import BYTES_PER_TOKEN
from loopcraft.engine.worst_case import (
    max_draft_tokens,
    within_budgets,
    worst_case,
)
from loopcraft.experiments.design import BEST_OF_N, Arm, Case
from loopcraft.experiments.planning import Plan
from loopcraft.spec.loop import Loop


def estimate_worst_case(plan: Plan) -> Spend:
    return estimate_row(plan) * plan.survey.size


def estimate_best_of_n(plan: Plan) -> Spend | None:
    """Return the part of the worst case that best-of-N adds, or None if it is left out."""
    if arm := plan.design.arms.get(BEST_OF_N):
        return (estimate_run(arm, _worst_row(plan)) + _estimate_held_out(plan)) * plan.survey.size
    return None


def estimate_row(plan: Plan) -> Spend:
    """Return the worst-case spend of one row in all the arms."""
    arms, case = plan.design.arms.values(), _worst_row(plan)
    # The held-out evaluator also judges the single pass.
    held_out = _estimate_held_out(plan) * (len(arms) + 1)
    return sum((estimate_run(arm, case) for arm in arms), held_out)


def _worst_row(plan: Plan) -> Case:
    case = plan.survey.longest
    if plan.survey.questions and all("check" in criterion for criterion in case.extra_criteria):
        return replace(case, extra_criteria=plan.survey.questions)
    return case


def _estimate_held_out(plan: Plan) -> Spend:
    """Return the held-out evaluator's worst-case spend on one text."""
    design = plan.design
    if not design.held_out or design.held_out.by_expected:
        return Spend()
    token_limit = max(max_draft_tokens(arm.loop, arm.setup) for arm in design.arms.values())
    return estimate_run(design.held_out, _worst_row(plan), "x" * token_limit * BYTES_PER_TOKEN)


def estimate_run(arm: Arm, case: Case, text: str = "") -> Spend:
    """Return the worst-case spend of one arm on one row, capped by the loop's budget."""
    setup = arm.setup_for(case, text=text)
    loop = setup.limited_loop(arm.loop)
    worst = worst_case(loop, initial_state(setup))
    planned = worst.planned
    if setup.restarts_each_round:
        # In best-of-N, every round may start again from the entry node.
        planned = worst_case(_with_one_round(loop), initial_state(setup)).planned * worst.rounds
    return within_budgets(planned, loop.settings, setup.prices.values())


def _with_one_round(loop: Loop) -> Loop:
    capped = {name: loop.nodes[name].model_copy(update={"max_rounds": 1}) for name in loop.caps}
    return loop.model_copy(update={"nodes": loop.nodes | capped})


def spend_figures(spend: Spend) -> dict[str, Any]:
    """Return an estimate's calls, tokens and cost as JSON values."""
    return vars(spend) | {"cost_usd": as_number(spend.cost_usd)}
