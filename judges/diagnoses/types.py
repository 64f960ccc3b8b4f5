"""The data that diagnoses are computed from, and the Diagnosis type itself."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from judges.checks.base import quoted, shortened
from judges.rubric.references import Edition
from judges.verdicts import Verdict

# One-letter codes for verdicts. MISS covers everything that is neither passed nor skipped.
PASS, MISS, SKIP = "P", "F", "-"
# Two rounds show a change, and it takes three to show a trend.
MIN_ROUNDS = 3
_MAX_NAMED_CRITERIA = 4


def _result_letters(verdicts: Iterable[Verdict]) -> str:
    return "".join({"pass": PASS, "skipped": SKIP}.get(v.verdict, MISS) for v in verdicts)


@dataclass(frozen=True)
class RoundRecord:
    """One judged round: its draft, verdicts and score."""

    number: int
    draft: str
    verdicts: tuple[Verdict, ...]
    score: float
    passed: bool
    references: tuple[Edition, ...] = ()
    cut_off: bool = False
    # The verdicts on the round's other drafts.
    other_verdicts: tuple[tuple[Verdict, ...], ...] = ()

    @cached_property
    def row(self) -> str:
        """Return one result letter for each criterion, in rubric order."""
        return _result_letters(self.verdicts)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.draft.split())

    def repeats(self, other: "RoundRecord") -> bool:
        """Return whether the rounds have the same words and results, ignoring whitespace."""
        return (self.words, self.row) == (other.words, other.row)

    @cached_property
    def missed(self) -> frozenset[str]:
        return frozenset(v.id for v, m in zip(self.verdicts, self.row, strict=True) if m == MISS)

    @cached_property
    def met(self) -> frozenset[str]:
        return frozenset(v.id for v in self.verdicts if v.verdict == "pass")


@dataclass(frozen=True)
class RunSummary:
    """What diagnoses need from an earlier run of the same evaluator. Stored, with no texts."""

    # Whether the run passed in round 1.
    passed_at_once: bool
    # The result letters of each distinct round.
    rows: tuple[str, ...]
    # The criterion of each verdict that flipped on unchanged text, and how many could have.
    flipped: tuple[str, ...]
    compared: int
    # The result letters of the drafts that their rounds did not keep.
    other_rows: tuple[str, ...] = ()


@dataclass(frozen=True)
class RoundVerdicts:
    round: int
    score: float
    verdicts: dict[str, str]


@dataclass(frozen=True)
class Diagnosis:
    """A problem found in a run. Only `quote` contains draft text; the rest comes from the rubric
    and from numbers.
    """

    code: str
    message: str
    criteria: list[str]
    suggestion: str
    node: str
    # The rounds that show it.
    evidence: list[RoundVerdicts]
    quote: str | None = None


@dataclass(frozen=True)
class RoundHistory:
    """One evaluator's rounds in one run."""

    node: str
    rounds: Sequence[RoundRecord]
    # The ids of the criteria that a model decides.
    asked: frozenset[str]
    # None for a holistic evaluator.
    threshold: float | None
    earlier: Sequence[RunSummary] = ()
    # For each text that is known from elsewhere, such as an example, the criteria that it meets.
    known_texts: Collection[frozenset[str]] = ()

    @property
    def passed(self) -> bool:
        return self.rounds[-1].passed

    @cached_property
    def criteria(self) -> list[str]:
        return [verdict.id for verdict in self.rounds[0].verdicts]

    @cached_property
    def distinct_rounds(self) -> list[RoundRecord]:
        """Return the rounds that were judged and do not repeat the previous round."""
        changed = (after for before, after in pairwise(self.rounds) if not after.repeats(before))
        return [record for record in (self.rounds[0], *changed) if record.met or record.missed]

    @property
    def rows(self) -> tuple[str, ...]:
        return tuple(record.row for record in self.distinct_rounds)

    @property
    def other_rows(self) -> tuple[str, ...]:
        others = (verdicts for record in self.rounds for verdicts in record.other_verdicts)
        return tuple(dict.fromkeys(map(_result_letters, others)))

    def can_meet_both(self, a: str, b: str) -> bool:
        """Return whether any draft of this run or a recent one, or any known text, meets both."""
        first, second = self.criteria.index(a), self.criteria.index(b)
        runs: list[RoundHistory | RunSummary] = [self, *self.earlier]
        rows = (row for run in runs for row in (*run.rows, *run.other_rows))
        return any(row[first] == row[second] == PASS for row in rows) or any(
            {a, b} <= met for met in self.known_texts
        )

    @cached_property
    def columns(self) -> dict[str, str]:
        """Return each criterion's result letters, from this run and then from earlier runs."""
        rows = [*self.rows, *(row for earlier in self.earlier for row in earlier.rows)]
        return {name: "".join(row[n] for row in rows) for n, name in enumerate(self.criteria)}

    @property
    def scope_suffix(self) -> str:
        """Return the words that a message adds when its counts include earlier runs."""
        return " of this run and recent ones" if self.earlier else ""

    def in_rubric_order(self, criteria: Iterable[str]) -> list[str]:
        chosen = set(criteria)
        return [name for name in self.criteria if name in chosen]

    def build_diagnosis(
        self,
        code: str,
        message: str,
        suggestion: str,
        criteria: Iterable[str],
        rounds: Iterable[RoundRecord],
        quote: str | None = None,
    ) -> Diagnosis:
        evidence = [
            RoundVerdicts(r.number, r.score, {v.id: v.verdict for v in r.verdicts}) for r in rounds
        ]
        return Diagnosis(
            code, message, self.in_rubric_order(criteria), suggestion, self.node, evidence, quote
        )


def is_rare(times: int, chances: int) -> bool:
    """Return whether it happened at most one time in ten, which allows for a judge's mistakes."""
    return times <= chances // 10


def format_criteria(criteria: Sequence[str]) -> str:
    """Format criterion ids as a list in a sentence, and count those beyond the first few."""
    names = [quoted([shortened(name)]) for name in criteria[:_MAX_NAMED_CRITERIA]]
    if len(criteria) > _MAX_NAMED_CRITERIA:
        names.append(f"{len(criteria) - _MAX_NAMED_CRITERIA} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
