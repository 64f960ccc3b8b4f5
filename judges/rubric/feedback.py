"""Build the feedback that a generator gets about a draft that did not pass."""

from collections.abc import Iterable, Mapping, Sequence

from judges.rubric.rules import Rule, fixes_for
from judges.text.delimiters import Delimiters
from judges.verdicts import Verdict, is_failed_or_unsure

_OPENING = "That draft did not pass review."
REWRITE = "Rewrite it to fix every problem, and keep what was right. Reply with the new text only."


def _failed_or_unsure(verdicts: Iterable[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if is_failed_or_unsure(verdict)]


def _already_met(demands: Mapping[str, str], verdicts: Sequence[Verdict]) -> list[str]:
    """List what passed, because a writer that hears only of failures undoes its earlier fixes."""
    met = [verdict for verdict in verdicts if verdict.verdict == "pass" and len(verdicts) > 1]
    return [f"- Already met, and must stay so: {demands[verdict.id]}" for verdict in met]


def feedback(
    demands: Mapping[str, str],
    verdicts: Sequence[Verdict],
    draft: str,
    rules: Iterable[Rule] = (),
    suggestions: Sequence[str] = (),
) -> str:
    """Return feedback on what failed and what must be kept. May raise RuleError.

    `demands` maps each criterion's id to its description. The report goes between tags because
    judges and checks both repeat untrusted text from the draft. The failures come last, because
    a small model acts on what it read last: see `benchmarks/feedback.py`.
    """
    missed = _failed_or_unsure(verdicts)
    lines = [f"- Requirement: {demands[v.id]}\n  Problem: {_describe_problem(v)}" for v in missed]
    lines += [f"- Suggestion: {suggestion}" for suggestion in suggestions]
    reasons = {verdict.id: verdict.reason for verdict in missed if verdict.verdict == "fail"}
    lines += [f"- Fix: {fix}" for fix in fixes_for(reasons, draft, rules)]
    report = "\n".join([*_already_met(demands, verdicts), *lines])
    return f"{_OPENING}\n{Delimiters([report, draft]).wrap('review', report)}\n{REWRITE}"


def advice(suggestions: Sequence[str]) -> str:
    """Format suggestions for a generator that is not revising the draft that they refer to."""
    report = "\n".join(f"- {suggestion}" for suggestion in suggestions)
    return f"The reviewer's latest suggestions:\n{Delimiters([report]).wrap('review', report)}"


def rejection_feedback(comment: str, draft: str) -> str:
    tagged_comment = f"\n{Delimiters([comment, draft]).wrap('comment', comment)}" if comment else ""
    return f"A person rejected that draft.{tagged_comment}\n{REWRITE}"


def earlier_rejection(comment: str) -> str:
    tagged_comment = Delimiters([comment]).wrap("comment", comment)
    return f"A person said this of an earlier draft:\n{tagged_comment}"


def private_feedback(demands: Mapping[str, str], verdicts: Sequence[Verdict]) -> str:
    """Return feedback that has only the criteria's own wording.

    The judge's words may paraphrase a private reference, so they are left out, and so are the fixes
    that they would trigger.
    """
    lines = [f"- Not met: {demands[verdict.id]}" for verdict in _failed_or_unsure(verdicts)]
    return "\n".join([_OPENING, *_already_met(demands, verdicts), *lines, REWRITE])


def _describe_problem(verdict: Verdict) -> str:
    reason = "" if verdict.lacks_a_written_reason else verdict.reason
    problem = reason or "not met"
    if verdict.claims and verdict.verdict == "fail":
        problem += "\n  Remove those claims, or correct them from the source."
    if verdict.verdict == "unsure":
        problem = f"The reviewer could not confirm it, so make it plain. {reason}".strip()
    if verdict.evidence_found:
        problem += f"\n  In the draft: {verdict.evidence}"
    return problem
