"""The kinds of call that a judge makes, and which of them an evaluator needs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from judges.llm import claims, probability
from judges.llm.holistic import Holistic, Opinion, holistic_messages, opinion_schema, read_opinion
from judges.llm.prompt import Material, Message, judge_messages, reply_schema
from judges.llm.replies import read_verdicts
from judges.rubric.criteria import ModelJudged, Question, Support
from judges.verdicts import Verdict
from loopcraft.base.frozen import replace
from loopcraft.engine.events import CallCompleted
from loopcraft.engine.requests import build_request
from loopcraft.gateway.calls import Request
from loopcraft.gateway.names import local_source, takes_exact_schemas
from loopcraft.gateway.profiles import Profile
from loopcraft.spec.nodes import Evaluator

T = TypeVar("T")

# At temperature 0, samples from one model would be identical.
SAMPLING_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Judge:
    """One member of an evaluator's panel, or its second judge."""

    node: Evaluator
    model: str
    # Tells it from the evaluator's other judges. Empty if there are none.
    label: str = ""
    panel_index: int = 0
    prefers_probability: bool = False

    def uses_probability(self, criterion: ModelJudged) -> bool:
        """Return whether it judges this criterion by probability, which gives no level or quote."""
        assert self.node.rubric is not None
        is_a_scale = isinstance(criterion, Question) and criterion.scale is not None
        needs_reasoning = is_a_scale or self.node.rubric.demands_evidence(criterion)
        return self.prefers_probability and not needs_reasoning

    def request(self, messages: list[Message], limit: int | None = None, **fields: Any) -> Request:
        temperature = SAMPLING_TEMPERATURE if self.node.panel.samples > 1 else 0
        request = build_request(
            self.node,
            self.model,
            messages,
            sample=self.panel_index,
            default_temperature=temperature,
            **fields,
        )
        return replace(request, max_output_tokens=limit) if limit else request


def prefers_probability(node: Evaluator, profile: Profile) -> bool:
    """Return whether the method is `probability`. Samples would all have the same probability."""
    default = profile.judge_method if node.panel.samples == 1 else "reasoning"
    return node.rubric is not None and (node.method or default) == "probability"


@dataclass(frozen=True)
class JudgeTask(ABC, Generic[T]):
    """One request to a judge, and how to read its reply."""

    judge: Judge

    @property
    def subject(self) -> str:
        return ""

    def part(self, draft_label: str) -> str:
        """Return the name of the call among its node's calls, in events and for the user."""
        return " on ".join(filter(None, [self.judge.label, self.subject, draft_label]))

    @abstractmethod
    def request(self, material: Material) -> Request: ...

    @abstractmethod
    def read(self, reply: CallCompleted, material: Material) -> T:
        """Parse the reply, or raise UnreadableReply."""


@dataclass(frozen=True)
class OpinionTask(JudgeTask[Opinion]):
    holistic: Holistic

    def request(self, material: Material) -> Request:
        schema = opinion_schema(self.holistic, exact=takes_exact_schemas(self.judge.model))
        return self.judge.request(holistic_messages(self.holistic, material), schema=schema)

    def read(self, reply: CallCompleted, material: Material) -> Opinion:
        return read_opinion(
            reply.text, self.holistic, cut_off=reply.cut_off, judged=material.untrusted
        )


@dataclass(frozen=True)
class QuestionsTask(JudgeTask[list[Verdict]]):
    """Asks for a reason, a quote and a verdict on each question."""

    questions: tuple[Question, ...]

    @property
    def subject(self) -> str:
        node = self.judge.node
        assert node.rubric is not None
        if len(self.questions) == len(node.rubric.questions):
            return ""
        return f"“{self.questions[0].id}”" if len(self.questions) == 1 else "some questions"

    def request(self, material: Material) -> Request:
        schema = reply_schema(self.questions, material, exact=takes_exact_schemas(self.judge.model))
        return self.judge.request(judge_messages(self.questions, material), schema=schema)

    def read(self, reply: CallCompleted, material: Material) -> list[Verdict]:
        return read_verdicts(
            reply.text, self.questions, cut_off=reply.cut_off, judged=material.untrusted
        )


@dataclass(frozen=True)
class ClaimsTask(JudgeTask[list[Verdict]]):
    """Asks for a source passage and a verdict on each claim."""

    criterion: Support
    claims: Sequence[str]

    @property
    def subject(self) -> str:
        return f"the claims of “{self.criterion.id}”"

    def request(self, material: Material) -> Request:
        sources = claims.sources_of(self.criterion, material)
        return self.judge.request(
            claims.claims_messages(self.claims, sources, material.draft),
            self.judge.node.max_output_tokens or 200 + claims.TOKENS_PER_CLAIM * len(self.claims),
            schema=claims.claims_schema(self.claims, exact=takes_exact_schemas(self.judge.model)),
        )

    def read(self, reply: CallCompleted, material: Material) -> list[Verdict]:
        return [
            claims.read_claims(
                reply.text, self.criterion, self.claims, material, cut_off=reply.cut_off
            )
        ]


@dataclass(frozen=True)
class ProbabilityTask(JudgeTask[float]):
    """Asks for Yes or No on a question, or on one claim."""

    criterion: ModelJudged
    claim: str = ""
    claim_number: int = 0

    @property
    def subject(self) -> str:
        what = f"claim {self.claim_number}" if self.claim_number else "the probability"
        return f"{what} of “{self.criterion.id}”"

    def messages(self, material: Material) -> list[Message]:
        demonstrate = local_source(self.judge.model) is not None
        if isinstance(self.criterion, Support):
            sources = claims.sources_of(self.criterion, material)
            return claims.claim_messages(
                self.claim, sources, material.draft, demonstrate=demonstrate
            )
        assert isinstance(self.criterion, Question)
        return probability.question_messages(self.criterion, material, demonstrate=demonstrate)

    def request(self, material: Material) -> Request:
        return self.judge.request(self.messages(material), probability.ANSWER_TOKENS, logprobs=True)

    def read(self, reply: CallCompleted, material: Material) -> float:
        return probability.read_probability(reply.logprobs or ())


@dataclass(frozen=True)
class ReasonTask(JudgeTask[str]):
    """Asks for the reason for a verdict that was decided by probability."""

    question: Question
    passed: bool = False

    @property
    def subject(self) -> str:
        return f"the reason for “{self.question.id}”"

    def request(self, material: Material) -> Request:
        asked = ProbabilityTask(self.judge, self.question).messages(material)
        messages = probability.reason_messages(asked, passed=self.passed)
        return self.judge.request(messages, probability.REASON_TOKENS)

    def read(self, reply: CallCompleted, material: Material) -> str:
        return probability.read_reason(reply.text, cut_off=reply.cut_off)


def tasks_for(
    judge: Judge, draft_claims: Sequence[str], criteria: Sequence[ModelJudged] | None = None
) -> list[JudgeTask[Any]]:
    """Return the tasks by which a judge decides these criteria, by default all of its node's."""
    node = judge.node
    if node.rubric is None:
        assert node.holistic is not None
        return [OpinionTask(judge, node.holistic)]
    criteria = node.rubric.model_judged if criteria is None else criteria
    questions = [c for c in criteria if isinstance(c, Question)]
    tasks: list[JudgeTask[Any]] = [
        ProbabilityTask(judge, q) for q in questions if judge.uses_probability(q)
    ]
    if rest := tuple(q for q in questions if not judge.uses_probability(q)):
        groups = [(question,) for question in rest] if node.one_call_each else [rest]
        tasks += [QuestionsTask(judge, group) for group in groups]
    for criterion in (c for c in criteria if isinstance(c, Support)):
        if judge.uses_probability(criterion):
            numbered = enumerate(draft_claims, start=1)
            tasks += [ProbabilityTask(judge, criterion, claim, n) for n, claim in numbered]
        else:
            tasks.append(ClaimsTask(judge, criterion, draft_claims))
    return tasks
