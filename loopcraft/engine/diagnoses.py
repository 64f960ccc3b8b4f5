"""Diagnose a run when it ends."""

from collections.abc import Mapping, Sequence

from judges.diagnoses import (
    Diagnosis,
    RoundHistory,
    RoundRecord,
    RunSummary,
    diagnose,
    summarise_run,
)
from loopcraft.engine.events import Status
from loopcraft.engine.nodes.evaluator_wording import model_judged_ids
from loopcraft.engine.state import JudgedRound, State
from loopcraft.spec.loop import Loop

RECENT_RUNS = 20

# A run's diagnosis data, by evaluator.
RunMarks = Mapping[str, RunSummary]


def can_be_diagnosed(state: State, ending: Status) -> bool:
    """Return whether to diagnose the run. A cancellation or error says nothing about a loop."""
    was_cut_short = ending in (Status.CANCELLED, Status.ERROR)
    return bool(state.rounds) and not (state.setup.trial or state.setup.experiment or was_cut_short)


def diagnose_run(
    loop: Loop, state: State, ending: Status, earlier: Sequence[RunMarks]
) -> tuple[list[Diagnosis], RunMarks]:
    """Return the run's diagnoses, and the diagnosis data to store for later runs.

    `earlier` is the diagnosis data of recent runs of the same version.
    """
    rounds: dict[str, list[RoundRecord]] = {}
    for judged in state.rounds:
        rounds.setdefault(judged.node, []).append(_summarise_round(judged))
    diagnoses, data = [], {}
    for name, node_rounds in rounds.items():
        node = loop.evaluators[name]
        threshold = float(node.rubric.threshold) if node.rubric else None
        history = [run[name] for run in earlier if name in run]
        this_run = RoundHistory(
            name, node_rounds, frozenset(model_judged_ids(node)), threshold, history
        )
        is_out_of_rounds = len(node_rounds) >= loop.caps.get(name, 0) and not this_run.passed
        hit_a_limit = ending in (Status.CAPPED, Status.STALLED) or (
            ending in (Status.BLOCKED, Status.FAILED) and is_out_of_rounds
        )
        diagnoses += diagnose(this_run, at_its_cap=hit_a_limit and name == state.rounds[-1].node)
        data[name] = summarise_run(this_run)
    return diagnoses, data


def _summarise_round(judged: JudgedRound) -> RoundRecord:
    judgement = judged.judgement
    return RoundRecord(
        number=judged.number,
        draft=judgement.draft.output,
        verdicts=judgement.verdicts,
        score=judgement.score,
        passed=judged.passed,
        references=judgement.references,
        cut_off=judgement.draft.flaw == "cut_off",
    )
