"""Score the rows of an optimizer step, and collect their failures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from judges.llm.rating import BEST
from judges.rubric.rules import OptimizationRuleProtocol, Rule, fixes_for
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions
from loopcraft.errors import JudgeError
from loopcraft.experiments.design import LOOP, SINGLE_PASS
from loopcraft.experiments.models import DataRow, Experiment, Outcome
from loopcraft.experiments.optimizer.proposals import Failure
from loopcraft.experiments.outcomes import read_output
from loopcraft.experiments.reports.totals import RowOutcomes, by_row
from loopcraft.runs.queries.history import state_of
from loopcraft.sdk.judge import JudgeProtocol, JudgeResult

# Out of 10: the final text's score, and the first draft's, which breaks ties.
RowScores = tuple[float, float]


@dataclass
class Grader:
    """Grades with the caller's judge, or else the held-out evaluator, or else the loop's own."""

    judge: JudgeProtocol | None = None
    criteria: str = ""
    rules: Sequence[OptimizationRuleProtocol] = ()
    # The latest error from the caller's judge.
    last_error: str = ""
    _results: dict[tuple[str, str], JudgeResult] = field(default_factory=dict)

    @property
    def is_custom(self) -> bool:
        """Return whether it uses the caller's own code, which no other process has."""
        return self.judge is not None or bool(self.rules)

    def score_rows(self, step: Experiment) -> dict[int, RowScores]:
        """Return the scores of each row that got a verdict, keyed by row number."""
        scores = {}
        for row in by_row(step.outcomes.all()):
            if (final := self._score(step, row, LOOP)) is not None:
                scores[row.number] = final, self._score(step, row, SINGLE_PASS) or 0
        return scores

    def failures(self, step: Experiment) -> list[Failure]:
        failures: list[Failure] = []
        for row in by_row(step.outcomes.all()):
            for outcome in filter(None, (row.held_out.get(LOOP), row.own.get(LOOP))):
                failures += self._first_failures(step, outcome)
            if result := self._judge_result(step, row.own.get(LOOP)):
                failures += self._judge_failures(step, result)
        return failures

    def _score(self, step: Experiment, row: RowOutcomes, arm: str) -> float | None:
        if self.judge:
            result = self._judge_result(step, row.own.get(arm))
            return result.score if result else None
        outcome = (row.held_out if step.design.held_out else row.own).get(arm)
        return BEST * outcome.score if outcome and outcome.has_verdict else None

    def _judge_result(self, step: Experiment, outcome: Outcome | None) -> JudgeResult | None:
        """Return the caller's judge's result for an outcome, cached by text and expected answer."""
        if self.judge is None or outcome is None or not outcome.digest:
            return None
        expected = DataRow.objects.get(dataset=step.dataset_id, number=outcome.row).case.expected
        if (key := (outcome.digest, expected)) not in self._results:
            given = {"expected": expected, "criteria": self.criteria}
            try:
                text = read_output(outcome, step.design)
                self._results[key] = self.judge.run(text, **{k: v for k, v in given.items() if v})
            except JudgeError as error:
                self.last_error = str(error)
                return None
        return self._results[key]

    def _judge_failures(self, step: Experiment, result: JudgeResult) -> Iterator[Failure]:
        if result.passed and result.score >= BEST:
            return
        demand = result.criteria or self.criteria or "The judge's criteria"
        if step.design.is_guarded:
            yield Failure(demand)
            return
        fixes = fixes_for({demand: result.reasoning}, result.output, self.rules)
        yield Failure(demand, result.reasoning, [*fixes, *result.suggestions])

    def _first_failures(self, step: Experiment, outcome: Outcome) -> Iterator[Failure]:
        """Yield the failures of the first round that fell short.

        That round reflects the prompt, whereas later rounds reflect the feedback.
        """
        state = state_of(str(outcome.run_id))
        loop = step.design.arms[LOOP].loop
        judged = next((r for r in state.rounds if r.judgement.score < 1 or not r.passed), None)
        if judged is None:
            return
        node, draft = state.setup.limited_loop(loop).evaluators[judged.node], judged.judgement.draft
        if draft.flaw_description:
            yield Failure(
                "A whole text, in the form and length allowed",
                "" if draft.misfit else draft.flaw_description,
            )
        rules: list[Rule | OptimizationRuleProtocol] = [*self.rules]
        rules += node.rubric.rules if node.rubric else ()
        for verdict in judged.judgement.verdicts:
            if verdict.verdict == "skipped" or verdict.score == 1:
                continue
            demand = criterion_descriptions(node)[verdict.id]
            if step.design.is_guarded or loop.private_references:
                yield Failure(demand)
            else:
                fixes = fixes_for({verdict.id: verdict.reason}, draft.output, rules)
                yield Failure(demand, verdict.reason, [*fixes, *judged.judgement.suggestions])
