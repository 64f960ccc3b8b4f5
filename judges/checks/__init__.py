"""Criteria that code decides. A check is one class, and its fields are its options."""

from judges.checks import counts, structure, wording
from judges.checks.base import Check, CheckError

__all__ = ["CHECKS", "Check", "CheckError"]

CHECKS: dict[str, type[Check]] = {
    check.name: check
    for check in (
        counts.Words,
        counts.Characters,
        counts.Sentences,
        counts.Paragraphs,
        counts.Bullets,
        wording.Contains,
        wording.Excludes,
        wording.StartsWith,
        wording.EndsWith,
        wording.Case,
        structure.Regex,
        structure.Json,
    )
}
