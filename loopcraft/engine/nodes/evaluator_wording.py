"""Fill a run's inputs into an evaluator, and describe its criteria."""

import re
from collections.abc import Mapping
from functools import partial

from judges.checks import Check
from judges.checks.input_variables import fill_inputs
from judges.guardrails.flags import flags_of
from judges.llm.holistic import OVERALL
from judges.rubric.criteria import Criterion, Question
from judges.text.delimiters import is_short_phrase
from loopcraft.engine.state import State
from loopcraft.spec.nodes import Evaluator
from loopcraft.spec.variables import render

MAX_TERM_WORDS = 6


def with_inputs(node: Evaluator, inputs: Mapping[str, str]) -> Evaluator:
    """Return the node with the run's inputs filled into its criteria or instructions.

    The judge treats a question as instructions, so an input that could contain one is only referred
    to by name there. The judge gets every input in full between tags.
    """
    values = {k: text if _is_short_term(text) else f"the input “{k}”" for k, text in inputs.items()}
    if holistic := node.holistic:
        wording = {"instructions": render(holistic.instructions, values)}
        return node.model_copy(update={"holistic": holistic.model_copy(update=wording)})
    assert node.rubric is not None

    def fill(criterion: Criterion) -> Criterion:
        if isinstance(criterion, Check):
            return fill_inputs(criterion, inputs)
        if isinstance(criterion, Question):
            return criterion.model_copy(update={"ask": render(criterion.ask, values)})
        return criterion

    criteria = tuple(map(fill, node.rubric.criteria))
    return node.model_copy(update={"rubric": node.rubric.model_copy(update={"criteria": criteria})})


def for_this_run(node: Evaluator, state: State) -> Evaluator:
    """Return `with_inputs` for the run's inputs, which is computed once in each run."""
    compute = partial(with_inputs, node, state.setup.inputs)
    return state.cached(f"evaluator {id(node)}", node, compute)


def _is_short_term(text: str) -> bool:
    """Return whether the text is a short term, such as a name or topic, and not a sentence."""
    is_short = is_short_phrase(text) and len(text.split()) <= MAX_TERM_WORDS
    return is_short and not re.search(r"[.?!;:]\s", text) and not flags_of(text)


def criterion_descriptions(node: Evaluator) -> dict[str, str]:
    """Return the wording of everything that gets a verdict, by its id."""
    if node.holistic:
        return {OVERALL: node.holistic.instructions}
    return {c.id: c.describe() for c in node.rubric.criteria} if node.rubric else {}


def model_judged_ids(node: Evaluator) -> list[str]:
    """Return the ids of the criteria that a model judges, as opposed to a check."""
    return [criterion.id for criterion in node.rubric.model_judged] if node.rubric else [OVERALL]
