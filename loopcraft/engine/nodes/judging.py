"""Get the model verdicts on one draft: ask the panel, escalate doubts, then fetch reasons."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

from judges.llm.claims import sources_of, split_claims, verdict_from_probabilities
from judges.llm.evidence import verify_evidence
from judges.llm.holistic import Holistic, Opinion, tally_opinions
from judges.llm.panel import tally
from judges.llm.probability import verdict_at
from judges.llm.prompt import Material
from judges.rubric.criteria import ModelJudged, Support
from judges.rubric.rubric import Rubric
from judges.verdicts import Verdict
from loopcraft.base.frozen import replace
from loopcraft.engine.events import RunEnded, Warned
from loopcraft.engine.nodes.judge_panel import lacks_logprobs, panel_of, second_judge, wants_reasons
from loopcraft.engine.nodes.judge_tasks import (
    Judge,
    JudgeTask,
    OpinionTask,
    ProbabilityTask,
    ReasonTask,
    prefers_probability,
    tasks_for,
)
from loopcraft.engine.retries import CALL_SKIPPED, Answer, CallRequest, Calls, Exchange, Unanswered
from loopcraft.engine.state import State
from loopcraft.gateway.names import short_name
from loopcraft.spec.loop import Settings
from loopcraft.spec.nodes import Evaluator

T = TypeVar("T")
Pending = Calls | RunEnded
# One judge's tasks, each with what its reply said.
_Answers = Sequence[tuple[JudgeTask[Any], Any]]

MAX_CONCURRENT_CALLS = 8
NO_LOGPROBS = "NO_LOGPROBS"


class Judging:
    """The judges' work on one draft. `label` names the draft if its round has several."""

    def __init__(
        self, settings: Settings, state: State, node: Evaluator, material: Material, label: str
    ) -> None:
        self.settings, self.state, self.node = settings, state, node
        self.material, self.label = material, label
        self.panel = panel_of(node, str(state.node), state)
        self.models = [judge.model for judge in self.panel]

    def opinion(self, holistic: Holistic) -> Opinion | Pending:
        answers = self._collect([OpinionTask(judge, holistic) for judge in self.panel])
        if not isinstance(answers, list):
            return answers
        return tally_opinions(self.models, answers, self.node.panel.vote)

    def verdicts(self, rubric: Rubric) -> list[Verdict] | Pending | Warned:
        if warning := self._warn_of_missing_logprobs():
            return warning
        votes = self._ask(self.panel, rubric, rubric.model_judged)
        if not isinstance(votes, dict):
            return votes
        verdicts = {
            name: tally(self.models, own, self.node.panel.vote) for name, own in votes.items()
        }
        if pending := self._escalate(rubric, verdicts):
            return pending
        if pending := self._add_reasons(rubric, verdicts, votes):
            return pending
        return list(verdicts.values())

    def _warn_of_missing_logprobs(self) -> Warned | None:
        if (NO_LOGPROBS, self.state.node) in self.state.warnings:
            return None
        for model in self.models:
            wants_logprobs = prefers_probability(self.node, self.state.setup.profile(model))
            if wants_logprobs and lacks_logprobs(model, self.state):
                message = (
                    f"{short_name(model)} returns no logprobs, so “{self.state.node}” judges by "
                    "reasoning instead of probability."
                )
                return Warned(node=self.state.node, code=NO_LOGPROBS, message=message)
        return None

    def _escalate(self, rubric: Rubric, verdicts: dict[str, Verdict]) -> Pending | None:
        """Replace the doubtful verdicts with the second judge's, once it has given them."""
        escalation = self.node.escalate
        second = second_judge(self.node, str(self.state.node), self.state)
        if not (second and escalation):
            return None
        doubtful = [c for c in rubric.model_judged if escalation.applies_to(verdicts[c.id])]
        answers = self._ask([second], rubric, doubtful)
        if not isinstance(answers, dict):
            return answers
        for name, [verdict] in answers.items():
            verdicts[name] = replace(
                verdict, probability=verdicts[name].probability, escalated=True
            )
        return None

    def _add_reasons(
        self, rubric: Rubric, verdicts: dict[str, Verdict], votes: dict[str, list[Verdict]]
    ) -> Calls | None:
        """Give each failed question a written reason. Without one, its verdict still stands."""
        asks = []
        is_unaffordable = (CALL_SKIPPED, self.state.node) in self.state.warnings
        for question in rubric.questions if wants_reasons(self.state) else ():
            verdict = verdicts[question.id]
            if verdict.verdict != "fail" or not verdict.lacks_a_written_reason:
                continue
            decisions = [vote.verdict for vote in votes[question.id]]
            task = ReasonTask(self.panel[decisions.index("fail")], question)
            exchange = self._exchange(task)
            if exchange.replies:
                reason = task.read(exchange.replies[-1], self.material)
                verdicts[question.id] = replace(verdict, reason=reason or verdict.reason)
            elif not (is_unaffordable or exchange.part in self._in_flight):
                ask = exchange.ask(task.request(self.material), None)
                if isinstance(ask, CallRequest):
                    asks.append(replace(ask, is_optional=True))
        return self._calls(asks)

    def _ask(
        self, judges: Sequence[Judge], rubric: Rubric, criteria: Sequence[ModelJudged]
    ) -> dict[str, list[Verdict]] | Pending:
        """Return each judge's verdict on each criterion, or else the calls to make."""
        claims: list[str] = []
        if any(isinstance(criterion, Support) for criterion in criteria):
            draft = self.material.draft
            claims = self.state.cached("claims", draft, partial(split_claims, draft))
        tasks = [task for judge in judges for task in tasks_for(judge, claims, criteria)]
        answers = self._collect(tasks)
        if not isinstance(answers, list):
            return answers
        votes: dict[str, list[Verdict]] = {criterion.id: [] for criterion in criteria}
        for judge in judges:
            own = [pair for pair in zip(tasks, answers, strict=True) if pair[0].judge is judge]
            # Finding passages in long sources is slow, and every later step needs the same votes.
            compute = partial(self._verified_verdicts, rubric, criteria, own)
            depends_on = (self.material, rubric, criteria, own)
            for verdict in self.state.cached(f"verdicts of {judge.label}", depends_on, compute):
                votes[verdict.id].append(verdict)
        return votes

    def _verified_verdicts(
        self, rubric: Rubric, criteria: Sequence[ModelJudged], answers: _Answers
    ) -> list[Verdict]:
        return [
            verify_evidence(rubric, c, self._verdict_on(c, answers), self.material.draft)
            for c in criteria
        ]

    def _verdict_on(self, criterion: ModelJudged, answers: _Answers) -> Verdict:
        """Return one judge's verdict, given the answers to all of its tasks."""
        probabilities = [
            (task.claim, answer)
            for task, answer in answers
            if isinstance(task, ProbabilityTask) and task.criterion.id == criterion.id
        ]
        if not probabilities:
            written: list[Verdict] = [
                v for _, answer in answers if isinstance(answer, list) for v in answer
            ]
            return next(verdict for verdict in written if verdict.id == criterion.id)
        if isinstance(criterion, Support):
            return verdict_from_probabilities(
                criterion, probabilities, sources_of(criterion, self.material)
            )
        return verdict_at(criterion, probabilities[0][1])

    def _collect(self, tasks: Sequence[JudgeTask[T]]) -> list[T] | Pending:
        """Return the answers to all the tasks once they are in, or else the calls to make."""
        answers: list[T] = []
        asks: list[CallRequest] = []
        # A judge's first probability is asked alone. It shows whether the server gives logprobs,
        # and it puts the shared prefix in the server's cache.
        first_is_answered: dict[int, bool] = {}
        for task in tasks:
            exchange = self._exchange(task)
            parsed = self._parse_reply(task, exchange)
            if isinstance(task, ProbabilityTask):
                if first_is_answered.get(task.judge.panel_index) is False:
                    continue
                first_is_answered.setdefault(task.judge.panel_index, bool(exchange.replies))
            if exchange.part in self._in_flight:
                continue
            if isinstance(parsed, Answer):
                answers.append(parsed.value)
            # Always examine a request that has been tried: it may have to give up, and then no
            # other should start.
            elif exchange.attempts or len(asks) < MAX_CONCURRENT_CALLS:
                step = exchange.ask_until_readable(task.request(self.material), parsed.parse_error)
                if isinstance(step, RunEnded):
                    # Calls in flight will be billed, so wait for their actual cost before ending.
                    return self._calls([]) or step
                asks.append(step)
        return answers if len(answers) == len(tasks) else self._calls(asks) or Calls()

    def _parse_reply(self, task: JudgeTask[T], exchange: Exchange) -> Answer[T] | Unanswered:
        """Parse the task's latest reply once, however many steps the other tasks take."""
        parse = partial(exchange.parse_reply, partial(task.read, material=self.material))
        depends_on = (task, self.material, exchange.attempts)
        return self.state.cached(f"reply to {exchange.part}", depends_on, parse)

    def _calls(self, asks: Sequence[CallRequest]) -> Calls | None:
        """Return the step that makes these calls, or None if there is nothing to wait for."""
        free = MAX_CONCURRENT_CALLS - len(self._in_flight)
        return Calls(tuple(asks[:free])) if asks or self._in_flight else None

    def _exchange(self, task: JudgeTask[Any]) -> Exchange:
        return Exchange.of(self.settings, self.state, task.judge.model, task.part(self.label))

    @cached_property
    def _in_flight(self) -> set[str]:
        return {call.part for call in self.state.in_flight.values()}
