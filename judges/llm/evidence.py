"""Verify a judge's verdict against the evidence that it quoted and its confidence."""

import re
from dataclasses import replace
from decimal import Decimal

from judges.fields import plain_number
from judges.guardrails.flags import find_flagged_passages, flags_of
from judges.rubric.criteria import ModelJudged
from judges.rubric.rubric import Rubric
from judges.text.quotes import locate
from judges.verdicts import Verdict

_IN_QUOTATION_MARKS = re.compile(r'\A["“]([^"“”]*)["”]\Z')
# What judges write when they have nothing to quote.
_NO_QUOTE = ("", "none", "n/a", "na", "null", "no evidence", "not found", "not applicable")


def verify_evidence(
    rubric: Rubric, criterion: ModelJudged, verdict: Verdict, draft: str
) -> Verdict:
    """Look up the verdict's quote, and make it `unsure` if its evidence or confidence is weak."""
    verdict = _look_up_quote(verdict, draft)
    doubt = verdict.verdict != "unsure" and _find_doubt(rubric, criterion, verdict, draft)
    return mark_unsure(verdict, f"The judge said {verdict.verdict}, {doubt}.") if doubt else verdict


def mark_unsure(verdict: Verdict, doubt: str) -> Verdict:
    return replace(verdict, verdict="unsure", score=0.0, level=None, doubt=doubt)


def _look_up_quote(verdict: Verdict, draft: str) -> Verdict:
    quote = _IN_QUOTATION_MARKS.sub(r"\1", verdict.evidence or "")
    is_whole_draft = quote == draft.strip()
    if quote.strip(" .…-()[]").casefold() in _NO_QUOTE and not is_whole_draft:
        return replace(verdict, evidence=None)
    found = is_whole_draft or bool(locate(quote, draft))
    return replace(verdict, evidence=quote, evidence_found=found)


def _find_doubt(rubric: Rubric, criterion: ModelJudged, verdict: Verdict, draft: str) -> str | None:
    """Return the reason not to trust the verdict, or None."""
    if (minimum := rubric.min_confidence) is not None:
        needed = f"{plain_number(minimum)} is needed"
        if verdict.confidence is None:
            return f"but gave no confidence, and {needed}"
        if Decimal(str(verdict.confidence)) < minimum:
            return f"with a confidence of {verdict.confidence:g}, and {needed}"
    if verdict.verdict != "pass":
        return None
    if verdict.evidence and _quotes_an_appeal(verdict.evidence, draft):
        return "but its evidence is where the draft speaks to the judge"
    if rubric.demands_evidence(criterion) and not verdict.evidence_found:
        return "but a pass needs a quote from the draft"
    return None


def _quotes_an_appeal(quote: str, draft: str) -> bool:
    """Return whether the quote comes from a passage in which the draft addresses the judge."""
    passages = find_flagged_passages(draft)
    return bool(passages and flags_of(quote)) or any(locate(quote, text) for text in passages)
