"""Exactly what each kind of node sends to its model."""

from collections.abc import Mapping

from judges.criteria import Question
from judges.feedback import feedback
from judges.prompt import Message, judge_messages, reply_schema
from judges.rubric import Rubric
from loopcraft.engine.state import JudgedRound, State
from loopcraft.gateway.calls import Request
from loopcraft.gateway.names import local_source
from loopcraft.spec.loop import Evaluator, Generator, Loop
from loopcraft.spec.templates import output_variable, render

_FLAW_NOTES = {
    "empty": "Your last reply was empty. Write the text now.",
    "cut_off": "Your last reply was cut off at the length limit. Write a shorter, complete one.",
}


def filled_rubric(node: Evaluator, inputs: Mapping[str, str]) -> Rubric:
    """The rubric, with the run's inputs in its questions."""
    criteria = tuple(
        c.model_copy(update={"ask": render(c.ask, inputs)}) if isinstance(c, Question) else c
        for c in node.rubric.criteria
    )
    return node.rubric.model_copy(update={"criteria": criteria})


def judge_request(
    state: State, node_id: str, node: Evaluator, draft: str, complaint: str | None = None
) -> Request:
    model, inputs = state.setup.models[node_id], state.setup.inputs
    questions = filled_rubric(node, inputs).questions
    return Request(
        model=model,
        messages=judge_messages(questions, inputs, draft, complaint),
        max_output_tokens=node.room,
        temperature=node.temperature or 0,
        schema=reply_schema(questions, exact=bool(local_source(model))),
    )


def generator_request(loop: Loop, state: State, node_id: str, node: Generator) -> Request:
    outputs = {output_variable(name): state.outputs.get(name, "") for name in loop.nodes}
    values = {**state.setup.inputs, **outputs}
    messages = [{"role": "user", "content": render(node.prompt, values)}]
    if failed := _round_to_mend(state, node_id):
        messages = _with_feedback(messages[0], loop, state, failed)
    if node.system.strip():
        messages.insert(0, {"role": "system", "content": render(node.system, values)})
    return Request(state.setup.models[node_id], messages, node.room, node.temperature)


def _round_to_mend(state: State, node_id: str) -> JudgedRound | None:
    """A failure goes to the next generator to run, and to the one that wrote the draft."""
    if not state.rounds or state.rounds[-1].passed:
        return None
    failed = state.rounds[-1]
    return failed if not state.authors_this_round or failed.author == node_id else None


def _with_feedback(task: Message, loop: Loop, state: State, failed: JudgedRound) -> list[Message]:
    """The draft as the model's own turn: small models mend it far more often that way."""
    draft, evaluator = failed.judgement.draft, loop.nodes[failed.node]
    assert isinstance(evaluator, Evaluator)
    if draft.flaw:
        note = _FLAW_NOTES[draft.flaw]
    else:
        note = feedback(filled_rubric(evaluator, state.setup.inputs), failed.judgement.verdicts)
    if not draft.output.strip():
        # Some providers refuse an empty turn.
        return [{"role": "user", "content": f"{task['content']}\n\n{note}"}]
    return [task, {"role": "assistant", "content": draft.output}, {"role": "user", "content": note}]
