"""Diagnose a run when it ends."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from judges.diagnoses import (
    Diagnosis,
    RoundHistory,
    RoundRecord,
    RunSummary,
    diagnose,
    summarise_run,
)
from judges.diagnoses.tradeoffs import contradictory_criteria
from loopcraft.engine.events import Status
from loopcraft.engine.nodes.evaluator_wording import model_judged_ids
from loopcraft.engine.state import JudgedRound, State
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Evaluator

RECENT_RUNS = 20

# A run's diagnosis data, by evaluator.
RunMarks = Mapping[str, RunSummary]


@dataclass(frozen=True)
class PastEvidence:
    """What is known about a run's evaluators from outside the run."""

    # The diagnosis data of recent runs of the same version.
    runs: Sequence[RunMarks] = ()
    # By evaluator, the criteria that each of its other known texts meets.
    known_texts: Mapping[str, Collection[frozenset[str]]] = field(default_factory=dict)


def can_be_diagnosed(state: State, ending: Status) -> bool:
    """Return whether to diagnose the run. A cancellation or error says nothing about a loop."""
    was_cut_short = ending in (Status.CANCELLED, Status.ERROR)
    return bool(state.rounds) and not (state.setup.trial or state.setup.experiment or was_cut_short)


def diagnose_run(
    loop: Loop, state: State, ending: Status, past: PastEvidence
) -> tuple[list[Diagnosis], RunMarks]:
    """Return at most one diagnosis for each evaluator, and the data to store for later runs."""
    diagnoses, data = [], {}
    for run in _histories(loop, state, past):
        is_out_of_rounds = len(run.rounds) >= loop.caps.get(run.node, 0) and not run.passed
        hit_a_limit = ending in (Status.CAPPED, Status.STALLED) or (
            ending in (Status.BLOCKED, Status.FAILED) and is_out_of_rounds
        )
        if found := diagnose(run, at_its_cap=hit_a_limit and run.node == state.rounds[-1].node):
            diagnoses.append(found)
        data[run.node] = summarise_run(run)
    return diagnoses, data


def suspected_of_contradiction(loop: Loop, state: State, past: PastEvidence) -> list[str]:
    """Return the evaluators whose criteria look contradictory, given this evidence."""
    if all({judged.node: judged.passed for judged in state.rounds}.values()):
        return []
    return [run.node for run in _histories(loop, state, past) if contradictory_criteria(run)]


def _histories(loop: Loop, state: State, past: PastEvidence) -> Iterator[RoundHistory]:
    rounds: dict[str, list[RoundRecord]] = {}
    for judged in state.rounds:
        rounds.setdefault(judged.node, []).append(_summarise_round(judged))
    for name, node_rounds in rounds.items():
        node = loop.evaluators[name]
        yield RoundHistory(
            name,
            node_rounds,
            asked=frozenset(model_judged_ids(node)),
            threshold=float(node.rubric.threshold) if node.rubric else None,
            earlier=[run[name] for run in past.runs if name in run],
            known_texts=[*_met_by_worked_examples(node), *past.known_texts.get(name, ())],
        )


def _met_by_worked_examples(node: Evaluator) -> Iterator[frozenset[str]]:
    met: dict[str, set[str]] = {}
    for criterion, examples in node.worked_examples.items():
        for example in examples:
            if example.verdict == "pass":
                met.setdefault(example.output, set()).add(criterion)
    return map(frozenset, met.values())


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
        other_verdicts=tuple(other.verdicts for other in judged.other_judgements),
    )
