"""What a generator is told about a draft that did not pass."""

from collections.abc import Iterable

from judges.rubric import Rubric
from judges.verdicts import Verdict


def feedback(rubric: Rubric, verdicts: Iterable[Verdict]) -> str:
    demands = {criterion.id: criterion.describe() for criterion in rubric.criteria}
    items = [
        f"- Requirement: {demands[verdict.id]}\n  Problem: {verdict.reason or 'not met'}"
        for verdict in verdicts
        if verdict.verdict in ("fail", "unsure")
    ]
    return "\n".join(
        [
            "That draft did not pass review.",
            *items,
            "Rewrite it to fix every problem, and keep what was right. "
            "Reply with the new text only.",
        ]
    )
