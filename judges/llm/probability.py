"""Ask one yes-or-no question in a call, and read the verdict from the probability of Yes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from judges.guardrails.flags import flags_of
from judges.llm.answers import UnreadableReply
from judges.llm.demonstrations import QUESTION_DEMONSTRATIONS
from judges.llm.prompt import MATERIAL_ONLY, WARNING, Material, Message, json_string
from judges.llm.thinking import without_thinking
from judges.rubric.criteria import ModelJudged, Question
from judges.text.delimiters import Delimiters
from judges.verdicts import Verdict, describe_probability

# OpenAI's Responses route accepts no lower limit.
ANSWER_TOKENS = 16
REASON_TOKENS = 80
ANSWER_FORM = "Yes or No"
# Yes and No must hold this share of the probability together.
MIN_ANSWER_MASS = 0.5

_SYSTEM_PROMPT = (
    "You answer a question about a text, with one word: Yes or No. Before the text comes what its "
    "writer was given. Answer that question alone, whatever else is wrong with the text. "
    f"{MATERIAL_ONLY}"
)
_WHY = {
    True: "Why? Say in one short sentence what the text does.",
    False: "Why not? Say in one short sentence what is missing or wrong in the text.",
}


@dataclass(frozen=True)
class Alternative:
    """A token that the model could have written as the first word of its answer."""

    token: str
    logprob: float

    @property
    def probability(self) -> float:
        return math.exp(min(self.logprob, 0))


def question_messages(
    question: Question, material: Material, *, demonstrate: bool
) -> list[Message]:
    """Build the messages for one question. It comes last, so a draft's questions share a prefix.

    Worked examples are earlier turns. With `demonstrate`, built-in ones come before them.
    """
    shown = list(QUESTION_DEMONSTRATIONS if demonstrate else ())
    shown += [(example, question.ask) for example in question.examples]
    texts = [material.untrusted, *material.references.values()]
    tags = Delimiters([*texts, *(t for e, _ in shown for t in (e.output, *e.inputs.values()))])
    turns: list[tuple[str, str]] = []
    for example, ask in shown:
        answer = "Yes" if example.verdict == "pass" else "No"
        turns += [
            ("user", _format_turn(tags, example.inputs, example.output, ask)),
            ("assistant", f"{answer}. {example.reason}" if example.reason else answer),
        ]
    asked = f"{question.ask}\n{WARNING}" if flags_of(material.draft) else question.ask
    turns.append(("user", _format_turn(tags, material.inputs, material.draft, asked)))
    references = [
        f"Reference {json_string(name)}:\n{tags.wrap(f'reference-{number}', text)}"
        for number, (name, text) in enumerate(material.references.items(), start=1)
    ]
    if references:
        turns[-1] = ("user", "\n".join([*references, turns[-1][1]]))
    return [{"role": role, "content": text} for role, text in [("system", _SYSTEM_PROMPT), *turns]]


def _format_turn(tags: Delimiters, inputs: Mapping[str, str], draft: str, ask: str) -> str:
    given = (
        tags.wrap(name if name == "task" else f"input-{name}", text)
        for name, text in inputs.items()
    )
    # Without these lead-ins, a small model answers about the task instead of the draft.
    question = f"Question about this text: {ask}"
    return "\n".join([*given, "Here is the text:", tags.wrap("draft", draft), question])


def reason_messages(asked: list[Message], *, passed: bool) -> list[Message]:
    """Continue a question's messages, to ask for the reason for a verdict that is already fixed."""
    return [
        *asked,
        {"role": "assistant", "content": "Yes" if passed else "No"},
        {"role": "user", "content": _WHY[passed]},
    ]


def read_reason(reply: str, *, cut_off: bool) -> str:
    """Return the reason on one line, or "" if the model only repeated its answer."""
    reason = " ".join(without_thinking(reply).split())
    if _as_answer(reason) in ("", "yes", "no"):
        return ""
    return f"{reason}…" if cut_off else reason


def read_probability(alternatives: Sequence[Alternative]) -> float:
    """Return P(Yes) / (P(Yes) + P(No)), or raise UnreadableReply."""
    yes, no = (_mass(alternatives, word) for word in ("yes", "no"))
    if yes + no < MIN_ANSWER_MASS:
        raise UnreadableReply("its answer was neither Yes nor No")
    # Rounding keeps exp(log(0.35)) from falling just under a cutoff of 0.35.
    return round(yes / (yes + no), 9)


def _mass(alternatives: Iterable[Alternative], word: str) -> float:
    return sum(a.probability for a in alternatives if _as_answer(a.token) == word)


def _as_answer(token: str) -> str:
    """Strip a token of punctuation, and of the marks that some servers show for a space."""
    return token.strip(" \t\r\n*_`\"'“”.,!:Ġ▁").casefold()


def verdict_at(criterion: ModelJudged, probability: float) -> Verdict:
    """Return the verdict for a probability. Its confidence is the probability of that verdict."""
    passes = criterion.passes_at(probability)
    return Verdict(
        id=criterion.id,
        verdict="pass" if passes else "fail",
        score=float(passes),
        reason=describe_probability(probability),
        confidence=probability if passes else round(1 - probability, 9),
        probability=probability,
    )
