"""Which of a node's edges can be taken, and when none is: found by trying every kind of case."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from loopcraft.spec import limits
from loopcraft.spec.conditions import tree
from loopcraft.spec.conditions.parser import readable
from loopcraft.spec.conditions.tree import Comparison, Facts, Outcome, Value, Variable

# Cases times terms, for one node. Past it a variable stays unknown, and its edges count as open.
MOST_WORK = 20_000
# No condition can hold this text, since its input would have been stripped.
ANY_OTHER = " anything else"


class Exit(NamedTuple):
    """A way for a node to end. `variable` holds its route."""

    outcome: Outcome
    variable: str = ""
    route: str | None = None

    @property
    def facts(self) -> Facts:
        return {
            tree.OUTCOME: self.outcome,
            **({self.variable: self.route} if self.variable else {}),
        }


@dataclass(frozen=True)
class Fate:
    """What becomes of an exit."""

    # The edges that can take it, by their places among the node's.
    edges: tuple[int, ...]
    # A case in which none does.
    gap: Facts | None


@lru_cache(maxsize=2 * limits.NODES)
def fates(whens: tuple[str, ...], exits: tuple[Exit, ...]) -> dict[Exit, Fate]:
    conditions = [readable(when) for when in whens]
    terms = [term for condition in conditions for term in tree.comparisons(condition)]
    most_cases = MOST_WORK // (max(len(terms), len(whens), 1) * len(exits))
    values = _telling_values(terms, most_cases)
    found = {}
    for way in exits:
        edges: set[int] = set()
        gap = None
        for case in _cases(way.facts, values):
            truth: bool | None = False
            is_open = False
            for index, condition in enumerate(conditions):
                truth = condition.truth(case) if condition else None
                if truth is not False:
                    edges.add(index)
                    is_open = True
                if truth:
                    break
            if not (gap or is_open or _is_remote(case, way)):
                gap = case
        found[way] = Fate(tuple(sorted(edges)), gap)
    return found


def _is_remote(case: Facts, way: Exit) -> bool:
    """It is from before any round, or has a route that other nodes may never give."""
    has_no_round = case.get(tree.SCORE, 0) is None or case.get(tree.ROUND) == 0
    others = (case.get(name, "") for name in tree.ROUTES if name != way.variable)
    return has_no_round or any(route in (None, ANY_OTHER) for route in others)


def _cases(known: Facts, values: dict[str, list[Value]]) -> Iterator[Facts]:
    names = [name for name in values if name not in known]
    for choice in product(*(values[name] for name in names)):
        yield {**known, **dict(zip(names, choice, strict=True))}


def _telling_values(terms: Sequence[Comparison], most_cases: int) -> dict[str, list[Value]]:
    """For each variable, a value from every stretch in which all its comparisons come out alike."""
    written: dict[str, list[str | Decimal]] = defaultdict(list)
    paired = {v.name for term in terms if isinstance(term.right, Variable) for v in term.variables}
    ordered = {term.left.name for term in terms if term.operator not in tree.EQUALITIES}
    for term in terms:
        if not isinstance(term.right, Variable) and term.left.name not in paired:
            written[term.left.name].append(term.right)
    values: dict[str, list[Value]] = {}
    for name, constants in written.items():
        own = _values_of(name, constants, is_ordered=name in ordered)
        if len(own) * math.prod(map(len, values.values())) <= most_cases:
            values[name] = own
    return values


def _values_of(name: str, constants: list[str | Decimal], *, is_ordered: bool) -> list[Value]:
    texts = list(dict.fromkeys(c for c in constants if isinstance(c, str)))
    numbers = {c for c in constants if isinstance(c, Decimal)}
    if name == tree.ROUND:
        near = {math.floor(number) + step for number in numbers for step in (0, 1)}
        return [Decimal(n) for n in sorted(near | {0, 1}) if n >= 0]
    if name in tree.NUMBERS:
        return [*_with_between({n for n in numbers if 0 < n < 1} | {Decimal(0), Decimal(1)}), None]
    if name in tree.ROUTES:
        return [*texts, ANY_OTHER, None]
    ends = {min(numbers) - 1, max(numbers) + 1} if numbers else set()
    # An input that is compared by size is refused before the run unless it is a number.
    return [*texts, *_with_between(numbers | ends), *([] if is_ordered else [ANY_OTHER])]


def _with_between(numbers: set[Decimal]) -> list[Decimal]:
    return sorted(numbers | {(low + high) / 2 for low, high in pairwise(sorted(numbers))})
