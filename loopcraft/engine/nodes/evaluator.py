"""An evaluator's step: read the references, run the checks, ask the judges, then score."""

from collections.abc import Sequence

from judges.checks import CheckError
from judges.guardrails.flags import flags_of
from judges.llm.holistic import OVERALL, Opinion
from judges.rubric.rubric import Rubric
from judges.rubric.scoring import evaluate, required_failures, run_checks, skip
from judges.verdicts import Verdict
from loopcraft.base.frozen import replace
from loopcraft.engine.advice import node_error
from loopcraft.engine.command_checks import command_step, to_finding
from loopcraft.engine.edges import apply_edge_verdict
from loopcraft.engine.effects import ReadReferences, RunCommand
from loopcraft.engine.events import ChecksCompleted, Draft, DraftJudged, Event, Judgement, RunEnded
from loopcraft.engine.nodes.evaluator_wording import for_this_run
from loopcraft.engine.nodes.judge_material import grounds_for, material_for, sources_for
from loopcraft.engine.nodes.judging import Judging
from loopcraft.engine.retries import Calls
from loopcraft.engine.state import State
from loopcraft.spec.conditions import Outcome
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Evaluator

_OUTCOMES = {"pass": Outcome.PASSED, "unsure": Outcome.UNSURE}


def evaluator_step(
    loop: Loop, state: State, node_id: str, node: Evaluator
) -> ReadReferences | RunCommand | Calls | Event | Judgement:
    if (reused := state.setup.reused_round) and not state.rounds:
        return reused.judgement
    assert state.draft is not None
    if not state.other_drafts:
        return _judge(loop, state, node_id, node, state.draft)
    drafts, judged = (state.draft, *state.other_drafts), state.judged_drafts
    best = max(
        judged,
        key=lambda j: (j.outcome == Outcome.PASSED, j.rank_key, not j.draft.flaw),
        default=None,
    )
    if best and (len(judged) == len(drafts) or (best.outcome, best.score) == (Outcome.PASSED, 1)):
        return best
    step = _judge(loop, state, node_id, node, drafts[len(judged)], f"draft {len(judged) + 1}")
    if isinstance(step, Judgement):
        return DraftJudged(node=node_id, round=state.round, judgement=step)
    return step


def _judge(
    loop: Loop, state: State, node_id: str, node: Evaluator, draft: Draft, label: str = ""
) -> ReadReferences | RunCommand | Calls | Event | Judgement:
    """Return the next step in judging one draft. `label` names it if its round has several."""
    if problem := draft.flaw_description:
        return _skip_judging(node, draft, problem)
    if node.references and state.references is None:
        return ReadReferences(tuple(reference.path for reference in node.references))
    editions = state.references.editions if state.references else ()
    # Reuse an earlier judgement, since judging again would give a bad draft another chance to pass
    # by luck.
    sources = sources_for(node, state.passages)
    for earlier in (r for r in state.rounds if sources_for(node, r.passages) == sources):
        for judgement in (earlier.judgement, *earlier.other_judgements):
            if (earlier.node, judgement.draft, judgement.references) == (node_id, draft, editions):
                return replace(judgement, draft=draft, same_as=earlier.number)
    for judgement in state.judged_drafts:
        if judgement.draft == draft:
            return judgement
    node = for_this_run(node, state)
    step = _Evaluation(loop, state, node, draft, label).step()
    if isinstance(step, Judgement):
        step = apply_edge_verdict(loop, state, step)
        return replace(step, references=editions, flags=flags_of(draft.output))
    return step


class _Evaluation:
    """One evaluation of one draft."""

    def __init__(self, loop: Loop, state: State, node: Evaluator, draft: Draft, label: str) -> None:
        self.settings, self.state, self.node, self.draft = loop.settings, state, node, draft
        self.label = label
        texts = state.references.texts if state.references else {}
        sources = sources_for(node, state.passages)
        self.material = material_for(draft.output, state.setup.judged_inputs, texts, sources)
        self.grounds = grounds_for(loop, texts, sources)

    def step(self) -> RunCommand | Calls | Event | Judgement:
        if self.node.holistic:
            opinion = self._judging().opinion(self.node.holistic)
            if not isinstance(opinion, Opinion):
                return opinion
            return _score_holistic(self.draft, opinion.verdict, opinion.route, opinion.suggestions)
        rubric = self.node.rubric
        assert rubric is not None
        if rubric.checks and self.state.checked is None:
            waiting = (c for c in self.node.commands if c.id not in self.state.commands)
            if command := next(waiting, None):
                return command_step(command, self.draft.output, self.material.inputs)
            return self._run_checks(rubric)
        verdicts = self._judging().verdicts(rubric)
        if not isinstance(verdicts, list):
            return verdicts
        return _score_rubric(rubric, self.draft, [*(self.state.checked or ()), *verdicts])

    def _judging(self) -> Judging:
        return Judging(self.settings, self.state, self.node, self.material, self.label)

    def _run_checks(self, rubric: Rubric) -> ChecksCompleted | Judgement | RunEnded:
        findings = {c.id: to_finding(c, self.state.commands[c.id]) for c in rubric.commands}
        try:
            checked = run_checks(
                rubric, self.draft.output, self.material.inputs, findings, self.grounds
            )
        except CheckError as error:
            return node_error(str(error), "Fix or remove that check.", self.state.node)
        if failed := required_failures(rubric, checked):
            reason = f"Not asked, since the required check “{failed[0]}” failed."
            return _score_rubric(rubric, self.draft, checked + skip(rubric.model_judged, reason))
        if not rubric.model_judged:
            return _score_rubric(rubric, self.draft, checked)
        return ChecksCompleted(
            node=self.state.node, round=self.state.round, verdicts=tuple(checked)
        )


def _skip_judging(node: Evaluator, draft: Draft, reason: str) -> Judgement:
    """Return a failed judgement, with every criterion skipped, for an unusable draft."""
    if node.rubric:
        return _score_rubric(node.rubric, draft, skip(node.rubric.criteria, reason))
    return _score_holistic(draft, Verdict(OVERALL, "skipped", 0.0, reason), None, ())


def _score_rubric(rubric: Rubric, draft: Draft, verdicts: Sequence[Verdict]) -> Judgement:
    scored = evaluate(rubric, verdicts)
    outcome = Outcome.FAILED
    if scored.passed:
        outcome = Outcome.PASSED
    elif scored.unsure:
        outcome = Outcome.UNSURE
    return Judgement(draft, scored.verdicts, scored.score, outcome, scored.required_missed)


def _score_holistic(
    draft: Draft, verdict: Verdict, route: str | None, suggestions: tuple[str, ...]
) -> Judgement:
    """Build a holistic judgement. Its verdict counts as required, so passed rounds rank highest."""
    outcome, missed = _OUTCOMES.get(verdict.verdict, Outcome.FAILED), verdict.verdict != "pass"
    judgement = Judgement(draft, (verdict,), verdict.score, outcome, int(missed))
    return replace(judgement, route=route, reason=verdict.reason, suggestions=suggestions)
