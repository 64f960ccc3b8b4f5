"""An evaluator's step: references, then checks, then the judges, then the score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from judges.checks import CheckError
from judges.flags import flags_of
from judges.grounds import grounded
from judges.holistic import OVERALL, Holistic, Opinion, read_opinion, tally_opinions
from judges.panel import tally
from judges.prompt import Material
from judges.replies import read_verdicts
from judges.rubric import Rubric
from judges.scoring import evaluate, required_failures, run_checks, skip
from judges.verdicts import Verdict
from loopcraft.engine.asking import Answer, Ask, Calls, Exchange
from loopcraft.engine.ballots import Ballot, ballots, filled, judge_request
from loopcraft.engine.events import (
    CallCompleted,
    ChecksCompleted,
    Draft,
    Judgement,
    RunEnded,
    Status,
)
from loopcraft.engine.state import State
from loopcraft.spec.conditions import Outcome
from loopcraft.spec.loop import Evaluator, Loop, Settings

T = TypeVar("T")

FLAWS = {"empty": "The draft is empty.", "cut_off": "The draft was cut off at the token limit."}
MOST_AT_ONCE = 8

_OUTCOMES = {"pass": Outcome.PASSED, "unsure": Outcome.UNSURE}


@dataclass(frozen=True)
class Read:
    """The step of reading these references as they are now."""

    paths: tuple[str, ...]


def evaluator_step(
    loop: Loop, state: State, node_id: str, node: Evaluator
) -> Read | Calls | ChecksCompleted | Judgement | RunEnded:
    if state.setup.carried and not state.rounds:
        return state.setup.carried.judgement
    draft = state.draft
    assert draft is not None
    if draft.flaw:
        return _unjudged(node, draft, FLAWS[draft.flaw])
    if node.references and state.references is None:
        return Read(tuple(reference.path for reference in node.references))
    editions = state.references.editions if state.references else ()
    for earlier in state.rounds:
        # Asking again would only give a bad draft another chance at a lucky pass.
        then = (earlier.node, earlier.judgement.draft, earlier.judgement.references)
        if then == (node_id, draft, editions):
            return replace(earlier.judgement, same_as=earlier.number)
    sitting = _Sitting(loop.settings, state, node_id, filled(node, state.setup.inputs), draft)
    step = sitting.step()
    if isinstance(step, Judgement):
        return replace(step, references=editions, flags=flags_of(draft.output))
    return step


class _Sitting:
    """One evaluation of one draft."""

    def __init__(
        self, settings: Settings, state: State, node_id: str, node: Evaluator, draft: Draft
    ) -> None:
        self.settings, self.state, self.node, self.draft = settings, state, node, draft
        self.judges = state.setup.judges(node_id) if node.asks_a_model else ()
        texts = state.references.texts if state.references else {}
        self.material = Material(draft.output, state.setup.inputs, texts)

    def step(self) -> Calls | ChecksCompleted | Judgement | RunEnded:
        if self.node.holistic:
            return self._as_a_whole(self.node.holistic)
        assert self.node.rubric is not None
        if self.node.rubric.checks and self.state.checked is None:
            return self._check(self.node.rubric)
        return self._by_questions(self.node.rubric)

    def _check(self, rubric: Rubric) -> ChecksCompleted | Judgement | RunEnded:
        try:
            checked = run_checks(rubric, self.draft.output, self.material.inputs)
        except CheckError as error:
            return RunEnded(status=Status.ERROR, reason=str(error))
        if failed := required_failures(rubric, checked):
            reason = f"Not asked, since the required check “{failed[0]}” failed."
            return _scored(rubric, self.draft, checked + skip(rubric.questions, reason))
        if not rubric.questions:
            return _scored(rubric, self.draft, checked)
        return ChecksCompleted(
            node=self.state.node, round=self.state.round, verdicts=tuple(checked)
        )

    def _by_questions(self, rubric: Rubric) -> Calls | Judgement | RunEnded:
        def read(ballot: Ballot, reply: CallCompleted) -> list[Verdict]:
            judged = self.material.untrusted
            return read_verdicts(reply.text, ballot.questions, cut_off=reply.cut_off, judged=judged)

        answers = self._poll(read)
        if not isinstance(answers, list):
            return answers
        verdicts = list(self.state.checked or ())
        for question in rubric.questions:
            said = [
                verdict for answer in answers for verdict in answer if verdict.id == question.id
            ]
            votes = [grounded(rubric, question, verdict, self.draft.output) for verdict in said]
            verdicts.append(tally(self.judges, votes, self.node.panel.vote))
        return _scored(rubric, self.draft, verdicts)

    def _as_a_whole(self, holistic: Holistic) -> Calls | Judgement | RunEnded:
        def read(ballot: Ballot, reply: CallCompleted) -> Opinion:
            judged = self.material.untrusted
            return read_opinion(reply.text, holistic, cut_off=reply.cut_off, judged=judged)

        answers = self._poll(read)
        if not isinstance(answers, list):
            return answers
        opinion = tally_opinions(self.judges, answers, self.node.panel.vote)
        return _overall(self.draft, opinion.verdict, opinion.route, opinion.suggestions)

    def _poll(self, read: Callable[[Ballot, CallCompleted], T]) -> list[T] | Calls | RunEnded:
        """Every ballot's answer, once all are in."""
        answers: list[T] = []
        asks: list[Ask] = []
        busy = {call.part for call in self.state.in_flight.values()}
        for ballot in ballots(self.node, self.judges):
            if ballot.part in busy:
                continue
            exchange = Exchange.of(self.settings, self.state, ballot.model, ballot.part)
            reading = exchange.reading(partial(read, ballot))
            if isinstance(reading, Answer):
                answers.append(reading.value)
            # One that has been tried may have to give up, and then no other should start.
            elif exchange.attempts or len(asks) < MOST_AT_ONCE:
                request = judge_request(self.node, ballot, self.material)
                step = exchange.ask_for_json(request, reading.complaint)
                if isinstance(step, RunEnded):
                    # Calls in flight are paid for, so their true cost is waited for.
                    return Calls() if busy else step
                asks.append(step)
        return Calls(tuple(asks[: MOST_AT_ONCE - len(busy)])) if asks or busy else answers


def _unjudged(node: Evaluator, draft: Draft, reason: str) -> Judgement:
    if node.rubric:
        return _scored(node.rubric, draft, skip(node.rubric.criteria, reason))
    return _overall(draft, Verdict(OVERALL, "skipped", 0.0, reason), None, ())


def _scored(rubric: Rubric, draft: Draft, verdicts: Sequence[Verdict]) -> Judgement:
    scored = evaluate(rubric, verdicts)
    outcome = (
        Outcome.PASSED if scored.passed else Outcome.UNSURE if scored.unsure else Outcome.FAILED
    )
    return Judgement(draft, scored.verdicts, scored.score, outcome, scored.required_missed)


def _overall(
    draft: Draft, verdict: Verdict, route: str | None, suggestions: tuple[str, ...]
) -> Judgement:
    """The verdict counts as a required one, so that the best round is a passed one first."""
    outcome, missed = _OUTCOMES.get(verdict.verdict, Outcome.FAILED), verdict.verdict != "pass"
    return Judgement(
        draft, (verdict,), verdict.score, outcome, int(missed), route=route, suggestions=suggestions
    )
