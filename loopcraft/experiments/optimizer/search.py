"""Run the optimizer's search. All progress is stored, so any process can resume it."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace
from statistics import fmean

from django.db.models import QuerySet

from judges.rubric.rules import RuleError
from loopcraft.base.formatting import counted
from loopcraft.database.transactions import writing
from loopcraft.engine.events import Status
from loopcraft.experiments.design import LOOP, Design, with_keys
from loopcraft.experiments.models import Experiment, Optimization, Outcome
from loopcraft.experiments.optimizer import proposals
from loopcraft.experiments.optimizer.attempts import (
    ATTEMPTS_JSON,
    CONFIRMATION_JSON,
    Attempt,
    Confirmation,
    best_attempt,
    diff_prompts,
)
from loopcraft.experiments.optimizer.goal import SearchSpec
from loopcraft.experiments.optimizer.grading import Grader, RowScores
from loopcraft.experiments.work import ExperimentWork
from loopcraft.runs.batches.leases import locked_batch
from loopcraft.runs.batches.work import DONE, Ending
from loopcraft.runs.queries.history import shared_reason, state_of

_PROPOSAL = "proposal"


def advance_search(
    optimization: Optimization, grader: Grader, finished_steps: Iterable[ExperimentWork]
) -> Ending | None:
    """Advance the search, and return how it ends, or None after adding a step to run."""
    with locked_batch(optimization.batch_id):
        for step in finished_steps:
            step.finish(Ending(DONE))
    try:
        _Search(optimization, grader).advance()
    except _Ended as ended:
        return ended.ending
    except RuleError as error:
        return Ending(Status.ERROR.value, str(error))
    except _Waiting:
        pass
    return None


def scores_match(optimization: Optimization, grader: Grader) -> bool:
    """Return whether the grader gives the original prompt the scores that are stored for it."""
    return all(
        [final for final, _ in grader.score_rows(step).values()] == attempt.scores
        for attempt in ATTEMPTS_JSON.validate_json(optimization.attempts)[:1]
        if attempt.experiment is not None
        for step in optimization.steps.filter(pk=attempt.experiment)
    )


def _mean_scores(rows: Collection[RowScores]) -> RowScores:
    final, first = (round(fmean(pair[n] for pair in rows), 9) for n in (0, 1))
    return final, first


def _passes(step: Experiment) -> QuerySet[Outcome]:
    return step.outcomes.filter(arm=LOOP, is_held_out=False, state=Outcome.PASSED)


class _Waiting(Exception):
    """Raised when the search needs the result of an experiment that is still running."""


class _Ended(Exception):
    """Raised when the search is over."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.ending = Ending(str(status), reason.strip())


class _Search:
    def __init__(self, optimization: Optimization, grader: Grader) -> None:
        self.optimization, self.grader = optimization, grader
        self.spec = SearchSpec.model_validate_json(optimization.brief)
        # Scoring again makes no call for a step that has already run.
        stored = "[]" if optimization.must_rescore else optimization.attempts
        self.attempts = ATTEMPTS_JSON.validate_json(stored)
        self.arm = self.spec.design.arms[LOOP]

    def advance(self) -> None:
        """Search and then confirm the result, until `_Waiting` or `_Ended` is raised."""
        try:
            self._make_attempts()
        except _Ended as ended:
            best = best_attempt(self.attempts)
            if ended.ending.status == DONE and best and best.number and self.spec.reserved:
                self._confirm(best)
            raise

    def _confirm(self, best: Attempt) -> None:
        """Run the original prompt and the best one on the reserved rows, and store how they did."""
        steps = [
            self._evaluate_prompt(attempt.number, attempt.prompt, self.spec.reserved)
            for attempt in (self.attempts[0], best)
        ]
        old, new = map(self.grader.score_rows, steps)
        # An error says nothing about a prompt, so only rows with both verdicts count.
        if not (rows := [row for row in old if row in new]):
            why = self._error_reason(steps[1]) or self._error_reason(steps[0])
            raise _Ended(Status.ERROR, f"No reserved row got a verdict. {why}")
        before, after = (_mean_scores([scores[row] for row in rows]) for scores in (old, new))
        passed_before, passed_after = (_passes(step).filter(row__in=rows).count() for step in steps)
        confirmation = Confirmation(
            rows=len(rows),
            confirmed=after > before and passed_after >= passed_before,
            original_score=before[0],
            score=after[0],
            original_first_draft_score=before[1],
            first_draft_score=after[1],
            better=sum(new[row] > old[row] for row in rows),
            worse=sum(new[row] < old[row] for row in rows),
        )
        with locked_batch(self.optimization.batch_id):
            Optimization.objects.filter(pk=self.optimization.pk).update(
                confirmation=CONFIRMATION_JSON.dump_json(confirmation).decode()
            )

    def _make_attempts(self) -> None:
        spec = self.spec
        if not self.attempts:
            self._store(self._score_baseline())
        while best := best_attempt(self.attempts):
            scores = [best.score]
            if spec.wants_first_drafts:
                scores.append(best.first_draft_score)
            if all((score or 0) >= spec.score_threshold for score in scores):
                self._require_all_rows_scored(best)
                raise _Ended(DONE, f"It reached the score of {spec.score_threshold:g}.")
            if len(self.attempts) > spec.max_iterations:
                raise _Ended(
                    DONE, f"It reached its limit of {counted(spec.max_iterations, 'attempt')}."
                )
            self._store(self._make_attempt(len(self.attempts), best))

    def _require_all_rows_scored(self, best: Attempt) -> None:
        """End with an error if any row has no score, so that errors cannot pass for success."""
        if best.unscored:
            why = self._error_reason(
                self._evaluate_prompt(best.number, best.prompt, self.spec.unseen)
            )
            raise _Ended(
                Status.ERROR,
                f"The target score was reached, but some rows got no verdict. {why}",
            )

    def _score_baseline(self) -> Attempt:
        prompt = self.arm.loop.generators[self.spec.generator].prompt
        step = self._evaluate_prompt(0, prompt, self.spec.unseen)
        if not (row_scores := self.grader.score_rows(step)):
            raise _Ended(Status.ERROR, f"No row got a verdict. {self._error_reason(step)}")
        return self._with_scores(Attempt(0, prompt, True, "The original prompt."), step, row_scores)

    def _make_attempt(self, number: int, best: Attempt) -> Attempt:
        prompt, objection = self._propose(number, best)
        attempt = Attempt(
            number, prompt, False, objection or "", diff=diff_prompts(best.prompt, prompt)
        )
        if objection:
            return attempt
        step = self._evaluate_prompt(number, prompt, self.spec.unseen)
        # Compare on the rows that the original prompt has scores for. A row with no verdict gets 0.
        rows = self.grader.score_rows(
            self._evaluate_prompt(0, self.attempts[0].prompt, self.spec.unseen)
        )
        scores = self.grader.score_rows(step)
        attempt = self._with_scores(attempt, step, {row: scores.get(row, (0, 0)) for row in rows})
        if attempt.passed < best.passed:
            return replace(attempt, note="Fewer rows passed the loop's own evaluator.")
        if (attempt.score, attempt.first_draft_score) <= (best.score, best.first_draft_score):
            return replace(attempt, note="It did no better.")
        note = "Its first drafts did better." if attempt.score == best.score else "It did better."
        return replace(attempt, kept=True, note=note)

    def _propose(self, number: int, best: Attempt) -> tuple[str, str | None]:
        """Return a proposed prompt, and the reason to reject it, if there is one."""
        seen = self._evaluate_prompt(best.number, best.prompt, self.spec.seen)
        failures = self.grader.failures(seen)
        if not failures and not self.grader.score_rows(seen):
            raise _Ended(Status.ERROR, f"No training row got a verdict. {self._error_reason(seen)}")
        if not failures:
            raise _Ended(DONE, "The training rows have no failures to learn from.")
        report = proposals.summarise_failures(
            failures, (attempt.prompt for attempt in self.attempts if not attempt.kept)
        )
        arm = self.spec.proposer
        setup = arm.setup.model_copy(update={"inputs": {"prompt": best.prompt, "report": report}})
        design = Design(
            arms={LOOP: arm.model_copy(update={"setup": setup})}, rows=self.spec.seen[:1]
        )
        step = self._finished_step(f"{number} {_PROPOSAL}", design)
        draft = state_of(str(step.outcomes.get(arm=LOOP).run_id)).draft
        if draft is None:
            raise _Ended(
                Status.ERROR, f"The model returned no proposal. {self._error_reason(step)}"
            )
        prompt = proposals.parse_proposal(draft.output, best.prompt)
        tried = [attempt.prompt for attempt in self.attempts]
        if draft.flaw or not prompt.strip():
            return prompt, "It is empty or cut off."
        return prompt, proposals.rejection_reason(prompt, best.prompt, tried)

    def _evaluate_prompt(self, number: int, prompt: str, rows: list[int]) -> Experiment:
        """Return the finished experiment that runs this prompt on these rows."""
        experiment = self.arm.setup.experiment
        assert experiment
        document = with_keys(json.loads(experiment.document), self.spec.generator, prompt=prompt)
        setup = self.arm.setup.model_copy(
            update={"experiment": replace(experiment, document=json.dumps(document))}
        )
        arms = {LOOP: self.arm.model_copy(update={"setup": setup})}
        changes = {"arms": arms, "rows": rows, "held_out_rows": len(rows)}
        part = next(p for p in ("unseen", "seen", "reserved") if getattr(self.spec, p) == rows)
        return self._finished_step(f"{number} {part}", self.spec.design.model_copy(update=changes))

    def _finished_step(self, name: str, design: Design) -> Experiment:
        """Return the named step if it is done, creating it first if necessary.

        Raise `_Waiting` while it is running.
        """
        optimization = self.optimization
        fields = {
            "batch": optimization.batch,
            "version": optimization.version,
            "dataset": optimization.dataset,
            "started_by": optimization.started_by,
            "design_json": design.model_dump_json(),
            "size": len(design.rows or ()),
        }
        with locked_batch(optimization.batch_id):
            step, _ = optimization.steps.get_or_create(step=name, defaults=fields)
        if not step.ended:
            raise _Waiting
        return step

    def _with_scores(
        self, attempt: Attempt, step: Experiment, row_scores: dict[int, RowScores]
    ) -> Attempt:
        final, first = _mean_scores(row_scores.values())
        scores = [pair[0] for pair in row_scores.values()]
        return replace(
            attempt,
            score=final,
            first_draft_score=first,
            scores=scores,
            experiment=step.pk,
            passed=_passes(step).count(),
            unscored=step.size - len(scores),
        )

    def _error_reason(self, step: Experiment) -> str:
        errored = step.outcomes.filter(state=Outcome.ERROR).first()
        return shared_reason(str(errored.run_id)) if errored else self.grader.last_error

    def _store(self, attempt: Attempt) -> None:
        # Write only if the attempts are unchanged: another worker may already be further ahead.
        if_unchanged = Optimization.objects.filter(
            pk=self.optimization.pk, attempts=self.optimization.attempts
        )
        self.attempts.append(attempt)
        self.optimization.attempts = ATTEMPTS_JSON.dump_json(self.attempts).decode()
        with writing(brief=True):
            if_unchanged.update(attempts=self.optimization.attempts, must_rescore=False)
