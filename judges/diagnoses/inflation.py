"""Diagnose score inflation: a rubric that nearly every first draft passes."""

from judges.diagnoses.types import MISS, Diagnosis, RoundHistory, format_criteria

MIN_RUNS = 8
INFLATED_PASS_RATE = 0.9


def score_inflation(run: RoundHistory) -> Diagnosis | None:
    runs = 1 + len(run.earlier)
    passed_at_once = sum([run.rounds[0].passed, *(one.passed_at_once for one in run.earlier)])
    is_inflated = runs >= MIN_RUNS and passed_at_once >= INFLATED_PASS_RATE * runs
    if not (run.passed and is_inflated):
        return None
    never_failed = [name for name, results in run.columns.items() if MISS not in results]
    detail = f", and {format_criteria(never_failed)} never failed" if never_failed else ""
    return run.build_diagnosis(
        "score_inflation",
        f"{passed_at_once} of the last {runs} runs passed in round 1{detail}.",
        "Calibrate the judge with drafts that you would reject, to see whether it can fail one.",
        never_failed or run.criteria,
        run.rounds[:1],
    )
