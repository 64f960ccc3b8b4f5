"""Exactly what a generator is sent: its prompt, and the feedback on a draft that failed."""

from collections.abc import Container, Mapping

from judges.delimiters import Delimiters, is_a_phrase
from judges.feedback import feedback, private_feedback
from judges.prompt import Message
from loopcraft.engine.ballots import demands, filled
from loopcraft.engine.state import JudgedRound, State
from loopcraft.gateway.calls import Request
from loopcraft.spec.loop import Evaluator, Generator, Input, Loop
from loopcraft.spec.templates import is_one_variable, output_variable, render, variables

_FLAW_NOTES = {
    "empty": "Your last reply was empty. Write the text now.",
    "cut_off": "Your last reply was cut off at the length limit. Write a shorter, complete one.",
}


def generator_request(loop: Loop, state: State, node_id: str, node: Generator) -> Request:
    """Raises RuleError."""
    outputs = {output_variable(name): state.outputs.get(name, "") for name in loop.nodes}
    messages = first_messages(node, loop.inputs, {**state.setup.inputs, **outputs})
    if failed := _round_to_mend(state, node_id):
        messages[-1:] = _with_feedback(messages[-1], loop, state, failed)
    return Request(state.setup.models[node_id], messages, node.room, node.temperature)


def first_messages(
    node: Generator, inputs: Mapping[str, Input], values: Mapping[str, str]
) -> list[Message]:
    """All that it is sent while there is no feedback. `values` are its variables'."""
    used = {name: values[name] for name in variables(node.system) + variables(node.prompt)}
    marked = _marked_off(used, [name for name, item in inputs.items() if item.trusted])

    def message(role: str, template: str) -> Message:
        # A value that is the whole message has nothing to be told apart from.
        content = render(template, used if is_one_variable(template) else marked)
        return {"role": role, "content": content}

    system = [message("system", node.system)] if node.system.strip() else []
    return [*system, message("user", node.prompt)]


def _marked_off(values: Mapping[str, str], trusted: Container[str]) -> dict[str, str]:
    tags = Delimiters(values.values())

    def label(name: str) -> str:
        return f"output-{name.split('.')[1]}" if "." in name else f"input-{name}"

    return {
        name: text if name in trusted or is_a_phrase(text) else tags.around(label(name), text)
        for name, text in values.items()
    }


def _round_to_mend(state: State, node_id: str) -> JudgedRound | None:
    """A failure goes to the next generator to run, and to the one that wrote the draft."""
    if not state.rounds or state.rounds[-1].passed:
        return None
    failed = state.rounds[-1]
    return failed if not state.authors_this_round or failed.author == node_id else None


def _with_feedback(task: Message, loop: Loop, state: State, failed: JudgedRound) -> list[Message]:
    """The draft as the model's own turn: small models mend it far more often that way."""
    draft, note = failed.judgement.draft, _note_on(loop, state, failed)
    if not draft.output.strip():
        # Some providers refuse an empty turn.
        return [{"role": "user", "content": f"{task['content']}\n\n{note}"}]
    return [task, {"role": "assistant", "content": draft.output}, {"role": "user", "content": note}]


def _note_on(loop: Loop, state: State, failed: JudgedRound) -> str:
    judgement, node = failed.judgement, loop.nodes[failed.node]
    assert isinstance(node, Evaluator)
    if judgement.draft.flaw:
        return _FLAW_NOTES[judgement.draft.flaw]
    wording = demands(filled(node, state.setup.inputs))
    if any(reference.path in loop.private_references for reference in node.references):
        return private_feedback(wording, judgement.verdicts)
    rules = node.rubric.rules if node.rubric else ()
    return feedback(
        wording, judgement.verdicts, judgement.draft.output, rules, judgement.suggestions
    )
