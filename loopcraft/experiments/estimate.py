"""The most that an experiment can cost: every row as long as the longest, and no retries."""

from dataclasses import replace

from loopcraft.engine.state import Spend, begin
from loopcraft.engine.worst_case import BYTES_PER_TOKEN, worst_case
from loopcraft.experiments.design import Arm, Case
from loopcraft.experiments.planning import Plan
from loopcraft.spec.loop import Loop, Settings


def worst_of(plan: Plan) -> Spend:
    design, case = plan.design, plan.survey.longest
    if plan.survey.questions and all("check" in one for one in case.extra_criteria):
        case = replace(case, extra_criteria=plan.survey.questions)
    row = sum((worst_of_a_run(arm, case) for arm in design.arms.values()), Spend())
    if design.held_out and not design.held_out.by_expected:
        room = max(
            node.room for arm in design.arms.values() for node in arm.loop.generators.values()
        )
        text = "x" * room * BYTES_PER_TOKEN
        row += worst_of_a_run(design.held_out, case, text) * (len(design.arms) + 1)
    return row * plan.survey.size


def worst_of_a_run(arm: Arm, case: Case, text: str = "") -> Spend:
    setup = arm.setup_for(case, text=text)
    loop = setup.limited(arm.loop)
    worst = worst_case(loop, begin(setup))
    if not setup.is_afresh:
        return _within(worst.planned, loop.settings)
    # Every round may start from the entry.
    return _within(worst_case(_once(loop), begin(setup)).planned * worst.rounds, loop.settings)


def _once(loop: Loop) -> Loop:
    capped = {name: loop.nodes[name].model_copy(update={"max_rounds": 1}) for name in loop.caps}
    return loop.model_copy(update={"nodes": loop.nodes | capped})


def _within(spend: Spend, limits: Settings) -> Spend:
    tokens, cost = spend.tokens, spend.cost_usd
    if cost is not None and limits.budget_usd is not None:
        cost = min(cost, limits.budget_usd)
    return Spend(
        spend.calls, tokens if limits.max_tokens is None else min(tokens, limits.max_tokens), cost
    )
