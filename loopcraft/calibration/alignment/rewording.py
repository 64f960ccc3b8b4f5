"""Ask a model to reword a question, and check its proposal."""

from collections.abc import Sequence

from judges.examples import Example
from loopcraft.calibration.alignment.changes import Document
from loopcraft.spec.loop import FORMAT, Loop
from loopcraft.spec.variables import variables

PROPOSER = "reword"
MAX_QUESTION_LENGTH = 400
_MAX_SHOWN, _MAX_TEXT_LENGTH = 4, 400

_PROMPT = """\
A reviewer is asked this question about each draft:
{{ question }}

These are some drafts, with the right answers:
{{ examples }}

The reviewer often answers wrongly. Reword the question so that it is plain what gets a yes. Keep \
its meaning, use no detail of a single draft, and keep any placeholder in double braces. Reply \
with one question only."""


def proposer_loop(loop: Loop, node: str) -> Document:
    """Build a one-node loop, so that a proposal is budgeted, stored and traced like any run."""
    thinking = loop.evaluators[node].model_dump(include={"reasoning", "max_thinking_tokens"})
    generator = {"kind": "generator", "prompt": _PROMPT, "max_output_tokens": 200, **thinking}
    return {
        "loopcraft": FORMAT,
        "name": loop.name,
        "inputs": ["question", "examples"],
        "nodes": {PROPOSER: generator},
    }


def proposal_inputs(name: str, question: str, examples: Sequence[Example]) -> dict[str, str]:
    def shorten(text: str) -> str:
        return " ".join(text[:_MAX_TEXT_LENGTH].split())

    blocks = (
        f"Given: {shorten(' '.join(example.inputs.values()))}\nDraft: {shorten(example.output)}\n"
        f"Answer: {'yes' if example.criteria[name] else 'no'}"
        for example in examples[:_MAX_SHOWN]
    )
    return {"question": question, "examples": "\n\n".join(blocks)}


def read_proposal(reply: str, old: str) -> str | None:
    """Return the reply's one question, or None if it has no new and usable one."""
    lines = (line.strip(' \t*"“”') for line in reply.splitlines())
    questions = [line for line in lines if line.endswith(("?", "？", "؟"))]
    if len(questions) != 1 or len(new := questions[0]) > MAX_QUESTION_LENGTH:
        return None
    is_new = new.casefold().split() != old.casefold().split()
    return new if is_new and set(variables(new)) == set(variables(old)) else None
