"""Record and count people's blind choices between the texts of two sides.

A side is an arm of the experiment, or the loop in an earlier experiment on the same dataset.
"""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.crypto import salted_hmac

from judges.fields import suggest
from judges.stats.agreement import Estimate, rate
from loopcraft.database.transactions import writing
from loopcraft.errors import UsageError
from loopcraft.experiments.control import comparable_experiments
from loopcraft.experiments.design import LOOP, SINGLE_PASS
from loopcraft.experiments.models import DataRow, Experiment, Outcome, Preference

POSITIONS = ("left", "right")
TIE = "tie"


@dataclass(frozen=True)
class Side:
    # An arm's name, or `experiment_NUMBER`.
    key: str
    title: str
    experiment: Experiment
    arm: str

    @property
    def texts(self) -> QuerySet[Outcome]:
        """Return the outcomes that have a text which a person may see."""
        outcomes = self.experiment.outcomes.filter(arm=self.arm, is_held_out=False)
        return outcomes.none() if self.experiment.design.is_guarded else outcomes.exclude(digest="")


@dataclass(frozen=True)
class PreferenceCounts:
    """How often the first side won, lost and tied."""

    wins: int = 0
    losses: int = 0
    ties: int = 0

    @property
    def total(self) -> int:
        return self.wins + self.losses + self.ties

    @property
    def win_rate(self) -> Estimate | None:
        """Return the share of choices that the first side won, ignoring ties."""
        return rate(self.wins, self.wins + self.losses)


@dataclass(frozen=True)
class BlindPair:
    row: DataRow
    # The two texts, by position.
    texts: dict[str, str]


@dataclass(frozen=True)
class Matchup:
    """Two sides, in the order of `sides_of`, and the choices made between them."""

    experiment: Experiment
    first: Side
    second: Side

    @property
    def choices(self) -> QuerySet[Preference]:
        return self.experiment.preferences.filter(first=self.first.key, second=self.second.key)

    def count(self) -> PreferenceCounts:
        winners = Counter(self.choices.values_list("winner", flat=True))
        return PreferenceCounts(winners[self.first.key], winners[self.second.key], winners[""])

    def undecided(self) -> QuerySet[Outcome]:
        """Return the first side's outcomes that differ from the second's and have no choice yet."""
        other = self.second.texts.filter(row=OuterRef("row")).exclude(digest=OuterRef("digest"))
        return self.first.texts.filter(Exists(other)).exclude(row__in=self.choices.values("row"))

    def next_pair(self) -> BlindPair | None:
        """Return a random undecided row with its two texts, or None if none is left."""
        number = self.undecided().order_by("?").values_list("row", flat=True).first()
        if number is None:
            return None
        sides = self._assign_positions(number)
        row = DataRow.objects.get(dataset=self.experiment.dataset_id, number=number)
        return BlindPair(
            row.with_renames(self.experiment.renames),
            {position: side.texts.get(row=number).text for position, side in sides.items()},
        )

    def record(self, row: int, position: str, person: str) -> None:
        """Record a person's choice for a row, or raise UsageError if either is invalid.

        Only the first choice for each row counts, because the confidence interval assumes
        independent choices.
        """
        if position not in (*POSITIONS, TIE):
            raise UsageError("Choose the left text, the right one, or neither.")
        if not self.first.texts.filter(row=row).exists():
            raise UsageError(f"There are no texts to compare in row {row}. Ask for the next row.")
        winner = self._assign_positions(row).get(position)
        with writing():
            if self.undecided().filter(row=row).exists():
                self.experiment.preferences.get_or_create(
                    first=self.first.key,
                    second=self.second.key,
                    row=row,
                    defaults={"winner": winner.key if winner else "", "person": person},
                )

    def _assign_positions(self, row: int) -> dict[str, Side]:
        """Order the sides by a keyed hash, which is stable and which only the server can know."""
        seed = f"{self.experiment.pk} {row} {self.first.key} {self.second.key}"
        is_swapped = salted_hmac("sides", seed).digest()[0] % 2
        sides = (self.second, self.first) if is_swapped else (self.first, self.second)
        return dict(zip(POSITIONS, sides, strict=True))


def sides_of(experiment: Experiment) -> dict[str, Side]:
    """Return every side that this experiment can compare, by key."""
    arms = experiment.design.arms
    titles = {
        LOOP: f"{arms[LOOP].title} (version {experiment.version.number})",
        SINGLE_PASS: "a single pass",
        **{name: arm.title for name, arm in arms.items() if name != LOOP},
    }
    sides = [Side(name, title, experiment, name) for name, title in titles.items()]
    sides += (
        Side(f"experiment_{e.pk}", f"experiment {e.pk} (version {e.version.number})", e, LOOP)
        for e in comparable_experiments(experiment).filter(pk__lt=experiment.pk)
    )
    return {side.key: side for side in sides}


def find_matchup(experiment: Experiment, one: str = LOOP, other: str = SINGLE_PASS) -> Matchup:
    """Return the matchup of two sides, given in either order. Raises UsageError."""
    sides = sides_of(experiment)
    for key in (one, other):
        if key not in sides:
            raise UsageError(
                f"Experiment {experiment.pk} has no side “{key[:40]}”. {suggest(key, sides)}"
            )
    if one == other:
        raise UsageError("Choose two different sides to compare.")
    return Matchup(experiment, *(side for key, side in sides.items() if key in (one, other)))


def decided_matchups(experiment: Experiment) -> list[Matchup]:
    """Return the matchups that have at least one choice."""
    pairs = experiment.preferences.order_by("first", "second").values_list("first", "second")
    sides = sides_of(experiment) if pairs.exists() else {}
    # An earlier experiment is not a side while it is being resumed.
    return [
        Matchup(experiment, sides[first], sides[second])
        for first, second in pairs.distinct()
        if first in sides and second in sides
    ]
