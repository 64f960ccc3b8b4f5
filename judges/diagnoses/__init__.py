"""Diagnose why a run went as it did, from one evaluator's rounds and its earlier runs.

Every diagnosis is a pure function.
"""

from collections.abc import Callable

from judges.diagnoses import drift, inflation, plateaus, tradeoffs
from judges.diagnoses.types import Diagnosis, RoundHistory, RoundRecord, RunSummary

__all__ = ["Diagnosis", "RoundHistory", "RoundRecord", "RunSummary", "diagnose", "summarise_run"]


def diagnose(run: RoundHistory, *, at_its_cap: bool) -> Diagnosis | None:
    """Return the run's main diagnosis, if any. `at_its_cap` is true if it stopped at a limit.

    Several can apply to one run, with advice that conflicts. So a cause is tried before its
    symptoms, and the first that applies is the only one given.
    """
    candidates: list[Callable[[RoundHistory], Diagnosis | None]]
    if tradeoffs.split_the_task(run):
        # With so many failures, any two criteria can look as if they trade off.
        candidates = [plateaus.stuck, drift.judge_drift, tradeoffs.split_the_task]
    elif tradeoffs.is_rising(run) and not (at_its_cap or run.passed):
        # The run was stopped while its score was still rising, for example by its budget.
        candidates = [drift.judge_drift]
    else:
        candidates = [
            plateaus.stuck,
            plateaus.unreachable_criteria,
            drift.judge_drift,
            tradeoffs.contradictory_criteria,
            plateaus.persistent_failures,
            tradeoffs.infinite_polish,
            plateaus.level_score,
            inflation.score_inflation,
        ]
    if at_its_cap:
        candidates.append(plateaus.too_little_evidence)
    return next(filter(None, (candidate(run) for candidate in candidates)), None)


def summarise_run(run: RoundHistory) -> RunSummary:
    """Return the data from this run that the diagnoses of later runs need."""
    return RunSummary(run.rounds[0].passed, run.rows, *drift.summarise_flips(run), run.other_rows)
