"""Plan an alignment's first stage, and estimate the worst-case cost of all its stages."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from judges.examples import MAX_WORKED_EXAMPLES, Example
from judges.stats.calibration import Judged
from loopcraft.calibration import plans
from loopcraft.calibration.alignment import rewording
from loopcraft.calibration.alignment.changes import with_changes
from loopcraft.calibration.alignment.worked_examples import (
    MAX_CHARACTERS,
    MAX_PAIRS,
    add_worked_examples,
    length_of,
)
from loopcraft.calibration.examples import digest
from loopcraft.calibration.models import Case, Job
from loopcraft.calibration.outcomes import Outcomes
from loopcraft.calibration.plans import Plan, PlannedCase, estimate_judging
from loopcraft.engine.events import RunQueued
from loopcraft.engine.nodes.evaluator_wording import model_judged_ids
from loopcraft.engine.state import Spend, initial_state
from loopcraft.engine.worst_case import worst_case
from loopcraft.errors import UsageError
from loopcraft.runs.queries.calibration_status import current_basis
from loopcraft.spec.loop import Loop, stored_loop

# More labels than this would add cost, and hardly change what is kept.
MAX_EXAMPLES = 300


@dataclass(frozen=True)
class AlignmentPlan(Plan):
    @property
    def advice(self) -> str:
        questions = model_judged_ids(self.loop.evaluators[self.node])
        labels = [case.example.criteria.get(name) for case in self.cases for name in questions]
        if len(questions) < 2 or False in labels:
            return ""
        return (
            "No example says which question it fails, so worked examples and new wordings cannot "
            "be tried. First label the single criteria of about 15 bad examples."
        )

    @property
    def worst(self) -> Spend:
        """Return the spend if every change is tried on every text, and no call is retried."""
        examples = [case.example for case in self.cases]
        shown, node = _costliest_worked_examples(examples), self.loop.evaluators[self.node]
        changes = []
        for name in node.worked_examples:
            labelled = [replace(example, criteria={name: True}) for example in shown]
            change = add_worked_examples(node, name, labelled)
            changes.append(replace(change, value=change.value[:MAX_WORKED_EXAMPLES]))
        taught = stored_loop(json.dumps(with_changes(self.loop, self.node, changes)))
        unjudged = [case.example for case in self.cases if case.before is None]
        total = estimate_judging(self.loop, self.setup, [*unjudged, *examples])
        for setup in filter(None, (self.setup, self.rival)):
            total += estimate_judging(taught, setup, examples)
        return total + self._estimate_proposals(shown)

    def _estimate_proposals(self, shown: Sequence[Example]) -> Spend:
        rubric, total = self.loop.evaluators[self.node].rubric, Spend()
        loop = stored_loop(json.dumps(rewording.proposer_loop(self.loop, self.node)))
        for question in rubric.questions if rubric else ():
            labelled = [replace(example, criteria={question.id: True}) for example in shown]
            inputs = rewording.proposal_inputs(question.id, question.ask, labelled)
            setup = proposal_setup(self.rival or self.setup, inputs)
            total += worst_case(loop, initial_state(setup)).planned
        return total


def _costliest_worked_examples(examples: Sequence[Example]) -> list[Example]:
    """Return the longest examples that may be shown, or else a stand-in of the maximum size."""
    count = 2 * MAX_PAIRS
    short_enough = [example for example in examples if count * length_of(example) <= MAX_CHARACTERS]
    if len(short_enough) < min(len(examples), count):
        return [Example("", "x" * MAX_CHARACTERS)]
    return sorted(short_enough, key=length_of, reverse=True)[:count]


def proposal_setup(judging: RunQueued, inputs: Mapping[str, str]) -> RunQueued:
    """Turn the first event of a judge's run into that of a run in which it rewords a question."""
    models = {rewording.PROPOSER: next(iter(judging.models.values()))}
    changes = {"inputs": dict(inputs), "models": models, "trial": None}
    return judging.model_copy(update=changes | {"panels": {}, "escalations": {}})


def plan_alignment(
    loop: Loop,
    node: str,
    examples: Iterable[Example],
    second_model: str = "",
    folder: str | None = None,
    loop_id: int | None = None,
) -> AlignmentPlan:
    """Plan to judge the examples as the evaluator is now. Raises UsageError.

    `second_model` is the model to try escalating to, and defaults to the evaluator's own. Verdicts
    from a current calibration of the loop `loop_id` are reused.
    """
    evaluator = loop.evaluators[node]
    if not evaluator.calls_a_model:
        raise UsageError(f"“{node}” has only checks, so there is no judge to improve.")
    if second_model and evaluator.holistic:
        raise UsageError(f"“{node}” gives one overall verdict, and only a rubric can escalate.")
    shown = plans.worked_example_texts(evaluator)
    labelled = [e for e in examples if e.label in ("good", "bad") or e.criteria]
    kept = [
        plans.adapt_inputs(loop, node, e)
        for e in labelled
        if e.output not in shown and e.output.strip()
    ]
    left_out = sum(example.output in shown for example in labelled)
    # Sorting by digest samples a long list, and makes the result independent of its order.
    by_digest = {digest(example): example for example in kept}
    kept = sorted(by_digest.values(), key=digest)[:MAX_EXAMPLES]
    if not kept:
        raise UsageError(
            "There is no labelled example besides those that the judge is shown. Label about 30."
        )
    earlier = _calibrated_results(loop_id, loop, node, folder)
    cases = []
    for example in kept:
        judged = earlier.get(digest(example))
        before = replace(judged, example=example) if judged else None
        cases.append(PlannedCase(Case.EXAMPLE, example, before=before))
    second_model = second_model or (evaluator.escalate.model if evaluator.escalate else "")
    rival = plans.rival_setup(loop, node, second_model, folder)
    setup = plans.build_setup(loop, node, folder)
    return AlignmentPlan(Job.ALIGNMENT, loop, node, setup, cases, rival, left_out, second_model)


def _calibrated_results(
    loop_id: int | None, loop: Loop, node: str, folder: str | None
) -> dict[str, Judged]:
    """Return the results of the latest calibration of this very judge, by each text's digest."""
    basis = json.dumps(current_basis(loop, node, folder))
    jobs = Job.objects.filter(
        version__loop=loop_id, kind=Job.CALIBRATION, node_now=node, basis=basis
    )
    job = jobs.filter(status=Job.DONE).order_by("pk").last()
    results = Outcomes(job).judged(Case.EXAMPLE).values() if job else ()
    return {digest(judged.example): judged for judged in results}
