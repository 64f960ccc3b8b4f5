"""Summarises a run: its outcome in one sentence, and each round's path through the graph."""

from typing import Any

from canvas.studio.drawing import edge_id
from canvas.trace.rounds import Trace
from judges.checks.base import quoted, shortened
from judges.diagnoses import Diagnosis
from judges.verdicts import is_failed_or_unsure
from loopcraft.base.formatting import percent
from loopcraft.engine.events import Status
from loopcraft.engine.result import Result
from loopcraft.spec.graph import ENDS

_NOT_PASSED = (Status.CAPPED, Status.STALLED, Status.FAILED, Status.CANCELLED)
_MAX_CRITERIA_NAMED = 3


def describe_outcome(trace: Trace, result: Result) -> str:
    if trace.run.cancel_requested and not trace.state.ended:
        return "Cancelling. No further call will start."
    if result.status == Status.ERROR:
        return trace.state.reason
    reason = result.reason
    if result.status == Status.CANCELLED and trace.run.cancelled_by:
        reason = reason.replace("A person", trace.run.cancelled_by, 1)
    if result.status not in _NOT_PASSED or result.best_round is None or trace.run.is_trial:
        return reason
    best = result.rounds[result.best_round - 1]
    missed = [shortened(v.id) for v in best.verdicts if is_failed_or_unsure(v)]
    noun = "draft" if len(trace.state.competing_rounds) == len(result.rounds) else "revision"
    detail = f"the best {noun}, in round {best.round}, scored {percent(best.score)}"
    if missed:
        detail += f" and missed {quoted(missed[:_MAX_CRITERIA_NAMED])}"
    if len(missed) > _MAX_CRITERIA_NAMED:
        detail += f" and {len(missed) - _MAX_CRITERIA_NAMED} more"
    return f"{reason.removesuffix('.')}; {detail}."


def evidence_rows(diagnosis: Diagnosis) -> list[tuple[str, list[str]]]:
    """Return each criterion with its verdict in each round that the diagnosis cites."""
    names = diagnosis.evidence[0].verdicts if diagnosis.evidence else {}
    return [(name, [vector.verdicts[name] for vector in diagnosis.evidence]) for name in names]


def round_paths(trace: Trace) -> dict[int, dict[str, Any]]:
    """Return, by round, the nodes and edges that it passed through and its evaluator's score."""
    ids = {edge: edge_id(index) for index, edge in reversed([*enumerate(trace.loop.graph.edges)])}
    paths: dict[int, dict[str, Any]] = {}
    for number, view in trace.rounds.items():
        ends = [edge.target for edge in view.edges if edge.target in ENDS]
        # A restart without feedback follows no edge of the loop, so it has no id.
        edges = [ids[edge] for edge in view.edges if edge in ids]
        paths[number] = {"nodes": view.nodes + ends, "edges": edges, "title": view.title}
        if judged := view.judged:
            score = {"score": percent(judged.judgement.score), "outcome": judged.judgement.outcome}
            paths[number]["scores"] = {judged.node: score}
    return paths
