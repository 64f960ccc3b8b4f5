"""Choose an evaluator's judges for a run, and list every call that they may make."""

from collections.abc import Iterator
from typing import Any

from judges.llm.claims import MAX_CLAIMS
from loopcraft.base.frozen import replace
from loopcraft.engine.nodes.judge_tasks import (
    Judge,
    JudgeTask,
    ReasonTask,
    prefers_probability,
    tasks_for,
)
from loopcraft.engine.state import State
from loopcraft.spec.nodes import Evaluator


def panel_of(node: Evaluator, name: str, state: State) -> list[Judge]:
    """Return the judges. One whose server has shown that it gives no logprobs uses reasoning."""
    models = state.setup.judges(name)
    judges = []
    for index, model in enumerate(models):
        label = f"judge {index + 1}" if len(models) > 1 else ""
        wants_logprobs = prefers_probability(node, state.setup.profile(model))
        by_probability = wants_logprobs and not lacks_logprobs(model, state)
        judges.append(Judge(node, model, label, index, by_probability))
    return judges


def lacks_logprobs(model: str, state: State) -> bool:
    return model in state.learned and state.learned[model].lacks_logprobs


def second_judge(node: Evaluator, name: str, state: State) -> Judge | None:
    model = state.setup.escalations.get(name)
    return Judge(node, model, "the second judge") if model and node.escalate else None


def wants_reasons(state: State) -> bool:
    return state.setup.trial is None or state.setup.trial.wants_reasons


def possible_tasks(
    node: Evaluator, name: str, state: State, claim_count: int = MAX_CLAIMS
) -> Iterator[JudgeTask[Any]]:
    """Yield every task that judging one draft may need, with its claims left empty."""
    claims, panel = [""] * claim_count, panel_of(node, name, state)
    for judge in panel:
        tasks = tasks_for(judge, claims)
        yield from tasks
        is_known_to_work = state.setup.profile(judge.model).judge_method == "probability"
        if judge.prefers_probability and not is_known_to_work:
            fallback = tasks_for(replace(judge, prefers_probability=False), claims)
            subjects = {task.subject for task in tasks}
            yield from (task for task in fallback if task.subject not in subjects)
    if second := second_judge(node, name, state):
        yield from tasks_for(second, claims)
    for question in node.rubric.questions if node.rubric and wants_reasons(state) else ():
        yield from (ReasonTask(j, question) for j in panel if j.uses_probability(question))
