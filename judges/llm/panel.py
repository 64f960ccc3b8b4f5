"""Combine the votes of a panel of judges into one verdict."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypeVar

from judges.llm.evidence import mark_unsure
from judges.verdicts import WORST_FIRST, Verdict, Vote

Voting = Literal["majority", "unanimity"]
Choice = TypeVar("Choice", bound=Hashable)


def find_winner(choices: Sequence[Choice], voting: Voting) -> Choice | None:
    """Return the choice that has enough votes, or None."""
    choice, votes = Counter(choices).most_common(1)[0]
    needed = len(choices) if voting == "unanimity" else len(choices) // 2 + 1
    return choice if votes >= needed else None


def format_counts(choices: Iterable[str]) -> str:
    return ", ".join(f"{votes} {choice}" for choice, votes in Counter(choices).most_common())


def describe_split(choices: Sequence[str], voting: Voting) -> str:
    return f"The panel had no {voting}: {format_counts(choices)}."


def tally(models: Sequence[str], verdicts: Sequence[Verdict], voting: Voting) -> Verdict:
    """Combine the members' verdicts on one criterion. The result has their lowest confidence."""
    if len(verdicts) == 1:
        return verdicts[0]
    decisions = [verdict.verdict for verdict in verdicts]
    decision = find_winner(decisions, voting)
    if decision is None:
        # Use a dissenter's reason, since the generator can act on it.
        dissent = min(verdicts, key=lambda v: WORST_FIRST.index(v.verdict))
        chosen = replace(mark_unsure(dissent, describe_split(decisions, voting)), probability=None)
    else:
        agreeing = [verdict for verdict in verdicts if verdict.verdict == decision]
        agreeing.sort(key=lambda verdict: verdict.level or 0)
        median_level = agreeing[(len(agreeing) - 1) // 2].level
        chosen = max(
            (v for v in agreeing if v.level == median_level),
            # Prefer one with a quote, and then the least certain probability.
            key=lambda v: (bool(v.evidence_found), -abs((v.probability or 0) - 0.5)),
        )
    votes = (
        Vote(model, v.verdict, " ".join(filter(None, [v.reason, v.doubt])))
        for model, v in zip(models, verdicts, strict=True)
    )
    confidences = [v.confidence for v in verdicts if v.confidence is not None]
    return replace(chosen, votes=tuple(votes), confidence=min(confidences, default=None))
