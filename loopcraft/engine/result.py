"""What a run gives back."""

from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from typing import Any

from judges.code import content_of
from judges.diagnoses import Diagnosis
from judges.flags import Flag
from judges.references import Edition
from judges.verdicts import Verdict
from loopcraft.engine.endings import final_draft, latest_round_of
from loopcraft.engine.events import Status
from loopcraft.engine.standing import Standing
from loopcraft.engine.state import JudgedRound, State
from loopcraft.spec.conditions import Outcome
from loopcraft.spec.loop import Loop

WITHHELD = "Withheld."

_REACHED_FINISH = (Status.PASSED, Status.FINISHED, Status.FAILED)
_UNENDED_REASONS = {
    Status.QUEUED: "The run is waiting for a worker.",
    Status.RUNNING: "The run is under way.",
}


@dataclass(frozen=True)
class Round:
    round: int
    node: str
    output: str | None
    score: float
    passed: bool
    cost_usd: float | None
    verdicts: list[Verdict]
    unsure: bool
    confidence: float | None
    route: str | None
    suggestions: list[str]
    flags: list[Flag]
    references: list[Edition]


@dataclass(frozen=True)
class Result:
    run: str
    status: str
    reason: str
    output: str | None
    best_round: int | None
    cost_usd: float | None
    tokens: int
    calls: int
    rounds: list[Round]
    diagnoses: list[Diagnosis]
    calibration: dict[str, Standing]
    artifacts: dict[str, str]
    tool_calls: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def best_round(loop: Loop, state: State) -> JudgedRound | None:
    if state.status == Status.PASSED:
        return latest_round_of(final_draft(loop, state), state)
    rank = loop.graph.order
    return max(state.rounds, key=lambda r: (rank[r.node], r.merit, r.number), default=None)


def result_of(run_id: str, loop: Loop, state: State) -> Result:
    best = best_round(loop, state)
    withheld = state.status == Status.BLOCKED
    draft, artifacts = final_draft(loop, state), state.artifacts
    if state.status not in _REACHED_FINISH:
        draft = best.judgement.draft if best else None
        artifacts = {**artifacts, **(best.artifacts if best else {})}
    if withheld or not state.ended:
        draft, artifacts = None, {}
    if draft and loop.settings.output_artifact and not state.setup.trial:
        artifacts = {**artifacts, loop.settings.output_artifact: draft}
    return Result(
        run=run_id,
        status=state.status.value,
        reason=state.reason or _UNENDED_REASONS[state.status],
        output=draft.output if draft else None,
        best_round=best.number if best else None,
        cost_usd=as_number(state.spend.cost_usd),
        tokens=state.spend.tokens,
        calls=state.spend.calls,
        rounds=[_round(judged, withheld) for judged in state.rounds],
        diagnoses=[replace(one, quote=None) if withheld else one for one in state.diagnoses],
        calibration=dict(state.setup.calibration),
        artifacts={name: content_of(name, one.output) for name, one in artifacts.items()},
        tool_calls=state.tool_calls,
    )


def as_number(usd: Decimal | None) -> float | None:
    """Money leaves as a JSON number, once all the sums are done."""
    return None if usd is None else float(usd)


def _round(judged: JudgedRound, withheld: bool) -> Round:
    judgement = judged.judgement
    shown = Round(
        round=judged.number,
        node=judged.node,
        output=judgement.draft.output,
        score=judgement.score,
        passed=judged.passed,
        cost_usd=as_number(judged.spend.cost_usd),
        verdicts=list(judgement.verdicts),
        unsure=judgement.outcome == Outcome.UNSURE,
        confidence=judgement.confidence,
        route=judgement.route,
        suggestions=list(judgement.suggestions),
        flags=list(judgement.flags),
        references=list(judgement.references),
    )
    if not withheld:
        return shown
    # Anything that a judge or a check wrote can quote the draft.
    return replace(
        shown,
        output=None,
        verdicts=[Verdict(v.id, v.verdict, v.score, WITHHELD, v.level) for v in shown.verdicts],
        suggestions=[],
        flags=[Flag(flag.kind, WITHHELD) for flag in shown.flags],
    )
