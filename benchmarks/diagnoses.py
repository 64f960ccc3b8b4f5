"""Measure how often each diagnosis detects a simulated failure mode, and the false alarm rate.

python -m benchmarks.diagnoses
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from judges.diagnoses import RoundHistory, RoundRecord, RunSummary, diagnose, summarise_run
from judges.verdicts import Verdict
from loopcraft.engine.diagnoses import RECENT_RUNS

LOOPS, RUNS, CAP = 100, 20, 5
# The share of verdicts that even a healthy judge gets wrong.
NOISE = 0.03


@dataclass
class Writer:
    """A simulated writer. Its draft has one sentence per criterion, which meets it or does not."""

    rng: random.Random
    meets: list[bool]
    sentences: list[str]

    def write(self, n: int, meets: bool) -> None:
        words = (f"w{self.rng.randrange(10_000)}x" for _ in range(8))
        self.meets[n], self.sentences[n] = meets, " ".join(words) + "."


def _fix(writer: Writer, failed: list[int]) -> None:
    """Rewrite what failed, usually fixing it, and occasionally break something else."""
    for n in range(len(writer.meets)):
        if n in failed:
            writer.write(n, writer.meets[n] or writer.rng.random() < 0.8)
        elif writer.rng.random() < 0.15:
            writer.write(n, writer.rng.random() < 0.9)


def _fix_and_break(writer: Writer, failed: list[int]) -> None:
    for n in failed:
        writer.write(n, True)
    if others := [n for n in range(len(writer.meets)) if n not in failed]:
        writer.write(writer.rng.choice(others), False)


def _fix_one_of_two(writer: Writer, failed: list[int]) -> None:
    first = writer.meets[0]
    _fix(writer, failed)
    if all(writer.meets[:2]):
        writer.write(0 if first else 1, False)


def _fix_all_but_one(writer: Writer, failed: list[int]) -> None:
    _fix(writer, failed)
    writer.write(0, False)


def _rewrite_everything(writer: Writer, failed: list[int]) -> None:
    for n in range(len(writer.meets)):
        writer.write(n, writer.rng.random() < 0.55)


@dataclass(frozen=True)
class Scenario:
    revise: Callable[[Writer, list[int]], None] = _fix
    # Whether a first draft meets the first few criteria. It meets each other one 2 times in 3.
    first: tuple[bool, ...] = ()
    criteria: tuple[int, int] = (4, 7)
    wrongly_passes: float = NOISE
    wrongly_fails: float = NOISE
    # How many of the first criteria are checks, whose verdicts are never wrong.
    checks: int = 0


HEALTHY = Scenario()
FAULTS = {
    "score_inflation": Scenario(wrongly_passes=0.99, wrongly_fails=0.002),
    "judge_drift": Scenario(first=(False,), wrongly_passes=0.3, wrongly_fails=0.3),
    "infinite_polish": Scenario(_fix_and_break, (False,)),
    "contradictory_criteria": Scenario(_fix_one_of_two, (True, False), checks=2),
    "bar_too_high": Scenario(_fix_all_but_one, (False,)),
    "split_the_task": Scenario(_rewrite_everything, criteria=(9, 14)),
    "stuck": Scenario(lambda writer, failed: None, (False,)),
}
# One wrong pass makes a draft appear to meet both criteria, which rules out this diagnosis.
CONTRADICTORY_QUESTIONS = Scenario(_fix_one_of_two, (True, False))


def _verdict(scenario: Scenario, writer: Writer, n: int) -> Verdict:
    error_rate = scenario.wrongly_fails if writer.meets[n] else scenario.wrongly_passes
    passes = writer.meets[n] != (writer.rng.random() < error_rate and n >= scenario.checks)
    quote = writer.sentences[n] if writer.rng.random() < 0.8 else None
    found = None if quote is None else True
    return Verdict(f"c{n}", "pass" if passes else "fail", passes, "", None, quote, None, found)


def _rounds(scenario: Scenario, rng: random.Random, size: int) -> list[RoundRecord]:
    writer = Writer(rng, [False] * size, [""] * size)
    for n in range(size):
        writer.write(n, scenario.first[n] if n < len(scenario.first) else rng.random() < 2 / 3)
    rounds: list[RoundRecord] = []
    while len(rounds) < CAP and not (rounds and rounds[-1].passed):
        draft = " ".join(writer.sentences)
        # As in the engine, a draft that was judged before keeps its verdicts.
        cached = next((seen.verdicts for seen in rounds if seen.draft == draft), None)
        verdicts = cached or tuple(_verdict(scenario, writer, n) for n in range(size))
        failed = [n for n, verdict in enumerate(verdicts) if verdict.verdict == "fail"]
        rounds.append(
            RoundRecord(len(rounds) + 1, draft, verdicts, 1 - len(failed) / size, not failed)
        )
        scenario.revise(writer, failed)
    return rounds


def simulate(scenario: Scenario, loops: int, seed: str) -> Iterator[tuple[int, str | None]]:
    """Yield each run's index within its loop, and the code of its diagnosis if it names a cause."""
    rng = random.Random(seed)
    for _ in range(loops):
        size, earlier = rng.randint(*scenario.criteria), list[RunSummary]()
        asked = frozenset(f"c{n}" for n in range(scenario.checks, size))
        for number in range(RUNS):
            history = RoundHistory(
                "review", _rounds(scenario, rng, size), asked, 1, earlier[-RECENT_RUNS:]
            )
            found = diagnose(history, at_its_cap=not history.passed)
            yield number, found.code if found and found.code != "too_little_evidence" else None
            earlier.append(summarise_run(history))


def main(seed: str) -> None:
    print("| failure mode | detected | in the first run | from the tenth run | most often as |")
    print("|---|---|---|---|---|")
    scenarios: list[tuple[str | None, Scenario]] = [
        *FAULTS.items(),
        ("contradictory_criteria", CONTRADICTORY_QUESTIONS),
        (None, HEALTHY),
    ]
    for fault, scenario in scenarios:
        runs = list(simulate(scenario, LOOPS, seed))
        hits = [(n, code == fault if fault else bool(code)) for n, code in runs]
        shares = (
            [hit for n, hit in hits if n in run_numbers]
            for run_numbers in (range(RUNS), [0], range(9, RUNS))
        )
        other_codes = Counter(code for _, code in runs if code not in (fault, None)).most_common(1)
        note = ", of two questions" if scenario is CONTRADICTORY_QUESTIONS else ""
        cells = [
            f"`{fault}`{note}" if fault else "none (any diagnosis is a false alarm)",
            *(f"{sum(group) / len(group):.1%}" for group in shares),
            "".join(f"`{code}` {count / len(runs):.0%}" for code, count in other_codes),
        ]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main("reported")
