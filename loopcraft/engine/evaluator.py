"""An evaluator's step: checks first, then the judge, then the score."""

from dataclasses import replace

from judges.checks import CheckError
from judges.replies import UnreadableReply, read_verdicts
from judges.scoring import evaluate, required_failures, run_checks, skip
from judges.verdicts import Verdict
from loopcraft.engine.asking import MAX_ASKS, Ask, ask, replies
from loopcraft.engine.events import Draft, Judgement, RunEnded, Status
from loopcraft.engine.requests import judge_request
from loopcraft.engine.state import State
from loopcraft.spec.conditions import Outcome
from loopcraft.spec.loop import Evaluator, Loop

FLAWS = {"empty": "The draft is empty.", "cut_off": "The draft was cut off at the token limit."}


def evaluator_step(
    loop: Loop, state: State, node_id: str, node: Evaluator
) -> Ask | Judgement | RunEnded:
    draft, rubric = state.draft, node.rubric
    assert draft is not None
    if draft.flaw:
        return _judgement(node, draft, skip(rubric.criteria, FLAWS[draft.flaw]))
    for earlier in state.rounds:
        # Asking again would only give a bad draft another chance at a lucky pass.
        if earlier.node == node_id and earlier.judgement.draft == draft:
            return replace(earlier.judgement, same_as=earlier.number)
    try:
        checked = run_checks(rubric, draft.output)
    except CheckError as error:
        return RunEnded(status=Status.ERROR, reason=str(error))
    if failed := required_failures(rubric, checked):
        reason = f"Not asked, since the required check “{failed[0]}” failed."
        return _judgement(node, draft, checked + skip(rubric.questions, reason))
    answered = _ask_the_judge(loop, state, node_id, node, draft) if rubric.questions else []
    return _judgement(node, draft, checked + answered) if isinstance(answered, list) else answered


def _ask_the_judge(
    loop: Loop, state: State, node_id: str, node: Evaluator, draft: Draft
) -> list[Verdict] | Ask | RunEnded:
    complaint = note = None
    if answers := replies(state):
        last = answers[-1]
        try:
            return read_verdicts(last.text, node.rubric.questions, cut_off=last.cut_off)
        except UnreadableReply as error:
            complaint = str(error)
        if len(answers) == MAX_ASKS:
            reason = f"The judge's reply could not be read in {MAX_ASKS} tries: {complaint}."
            return RunEnded(status=Status.ERROR, reason=reason)
        note = f"The judge's reply could not be read: {complaint}."
    request = judge_request(state, node_id, node, draft.output, complaint)
    return ask(loop.settings, state, request, note)


def _judgement(node: Evaluator, draft: Draft, verdicts: list[Verdict]) -> Judgement:
    scored = evaluate(node.rubric, verdicts)
    outcome = (
        Outcome.PASSED if scored.passed else Outcome.UNSURE if scored.unsure else Outcome.FAILED
    )
    return Judgement(draft, scored.verdicts, scored.score, outcome, scored.required_missed)
