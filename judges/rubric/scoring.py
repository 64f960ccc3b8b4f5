"""Run a rubric's checks, and turn verdicts into a score using exact arithmetic."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from judges.checks import CheckError, Finding
from judges.rubric.criteria import Criterion, Question
from judges.rubric.rubric import Rubric
from judges.rubric.sources import Grounds
from judges.text.regexes import SlowRegex
from judges.text.surrogates import replace_surrogates
from judges.verdicts import Decision, Verdict


@dataclass(frozen=True)
class Evaluation:
    verdicts: tuple[Verdict, ...]
    score: float
    passed: bool
    unsure: bool
    required_missed: int


def run_checks(
    rubric: Rubric,
    draft: str,
    inputs: Mapping[str, str],
    command_findings: Mapping[str, Finding] | None = None,
    grounds: Grounds | None = None,
) -> list[Verdict]:
    """Return a verdict for each check. `command_findings` has the results of its commands."""
    verdicts, findings, grounds = [], command_findings or {}, grounds or Grounds()
    for check in rubric.checks:
        try:
            passed, reason = findings.get(check.id) or check.examine_with(draft, inputs, grounds)
        except Exception as error:
            # Catch any exception, since the check may come from a plug-in.
            cause = error if isinstance(error, CheckError | SlowRegex) else repr(error)
            raise CheckError(f"The check “{check.id}” could not run: {cause}.") from None
        decision: Decision = "pass" if passed else "fail"
        reason = replace_surrogates(str(reason))
        verdicts.append(Verdict(check.id, decision, float(bool(passed)), reason))
    return verdicts


def required_failures(rubric: Rubric, verdicts: Iterable[Verdict]) -> list[str]:
    required = {criterion.id for criterion in rubric.criteria if criterion.required}
    return [v.id for v in verdicts if v.id in required and v.verdict != "pass"]


def skip(criteria: Iterable[Criterion], reason: str) -> list[Verdict]:
    return [Verdict(criterion.id, "skipped", 0.0, reason) for criterion in criteria]


def level_score(question: Question, level: int) -> Fraction:
    return min(Fraction(level, question.passing_level), Fraction(1))


def evaluate(rubric: Rubric, verdicts: Iterable[Verdict]) -> Evaluation:
    """Score a draft, given one verdict for each criterion."""
    by_id = {verdict.id: verdict for verdict in verdicts}
    ordered = tuple(by_id[criterion.id] for criterion in rubric.criteria)
    scores = [_exact_score(c, v) for c, v in zip(rubric.criteria, ordered, strict=True)]
    best_case = [
        Fraction(1) if verdict.verdict == "unsure" else score
        for verdict, score in zip(ordered, scores, strict=True)
    ]
    # A threshold of 0 must not pass a draft whose criteria were all skipped.
    judged = any(verdict.verdict != "skipped" for verdict in ordered)
    passed = judged and _passes(rubric, scores)
    return Evaluation(
        verdicts=ordered,
        score=float(_weighted_mean(rubric, scores)),
        passed=passed,
        unsure=judged and not passed and _passes(rubric, best_case),
        required_missed=len(required_failures(rubric, ordered)),
    )


def _exact_score(criterion: Criterion, verdict: Verdict) -> Fraction:
    if isinstance(criterion, Question) and verdict.level is not None:
        return level_score(criterion, verdict.level)
    return Fraction(verdict.verdict == "pass")


def _weighted_mean(rubric: Rubric, scores: Sequence[Fraction]) -> Fraction:
    weights = [Fraction(criterion.weight) for criterion in rubric.criteria]
    earned = sum((w * score for w, score in zip(weights, scores, strict=True)), Fraction())
    return earned / sum(weights)


def _passes(rubric: Rubric, scores: Sequence[Fraction]) -> bool:
    pairs = zip(rubric.criteria, scores, strict=True)
    required_pass = all(score == 1 for criterion, score in pairs if criterion.required)
    return required_pass and _weighted_mean(rubric, scores) >= Fraction(rubric.threshold)
