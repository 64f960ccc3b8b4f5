"""Build the audit entry for an event.

An entry's facts are kept permanently. Its texts are stored separately, and can be purged.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from judges.verdicts import is_failed_or_unsure
from loopcraft.engine import events
from loopcraft.engine.events import Status
from loopcraft.engine.state import JudgedRound, State

KINDS = (
    *("verified", "mismatch", "unsure", "guardrail", "blocked", "cancelled"),
    *("requested", "approved", "rejected", "called", "returned", "checked", "forgotten"),
    *("published", "rollback"),
)
AUDITED_EVENTS = (
    *(events.NodeCompleted, events.Caught, events.RunEnded, events.ApprovalRequested),
    *(events.Decided, events.ToolStarted, events.ToolCompleted),
)
_KIND_BY_OUTCOME = {"passed": "verified", "failed": "mismatch", "unsure": "unsure"}


@dataclass(frozen=True)
class Entry:
    kind: str
    node: str | None = None
    person: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, str | None] = field(default_factory=dict)


def build_entry(before: State, event: events.Event, after: State) -> Entry | None:
    """Return the audit entry for an event, or None if the event is not audited."""
    if before.setup.trial or before.setup.experiment:
        return None
    match event:
        case events.NodeCompleted(result=events.Judgement() as judgement) if judgement.references:
            facts, texts = _describe_rounds(after.rounds[-1:])
            texts["proposed"] = judgement.draft.output
            return Entry(_KIND_BY_OUTCOME[judgement.outcome], event.node, None, facts, texts)
        case events.Caught():
            return Entry(
                "guardrail", event.node, facts={"catches": list(map(asdict, event.catches))}
            )
        case events.RunEnded(status=Status.BLOCKED):
            facts, texts = _describe_rounds(latest_rounds(before))
            texts["proposed"] = before.draft.output if before.draft else None
            return Entry("blocked", before.node, None, facts | {"reason": event.reason}, texts)
        case events.RunEnded(status=Status.CANCELLED):
            return Entry("cancelled", before.node, event.person)
        case events.ApprovalRequested():
            facts, texts = _describe_proposal(before, event)
            return Entry("requested", event.node, None, facts, texts)
        case events.Decided() if before.request:
            return _build_decision_entry(before, before.request, event)
        case events.ToolStarted(key=str(key)):
            facts, texts = (
                {"tool": event.tool, "key": key},
                {"arguments": _to_json(event.arguments)},
            )
            return Entry("called", event.node, before.approver, facts, texts)
        case events.ToolCompleted() if before.writing:
            facts = {"tool": event.tool, "key": before.writing.key, "outcome": event.outcome}
            return Entry("returned", event.node, before.approver, facts, {"returned": event.text})
    return None


def latest_rounds(state: State) -> list[JudgedRound]:
    """Return each evaluator's latest round, in the order in which they were judged."""
    return sorted({judged.node: judged for judged in state.rounds}.values(), key=lambda r: r.number)


def _build_decision_entry(
    state: State, request: events.ApprovalRequested, decided: events.Decided
) -> Entry:
    facts, texts = _describe_proposal(state, request)
    facts |= {"seen": decided.digest, "by_deadline": decided.person is None}
    texts["comment"] = decided.comment or None
    if decided.edited is not None:
        facts["edited_and_not_judged"] = True
        texts |= {"edited": decided.edited, "arguments as edited": _format_calls(decided.deeds)}
    return Entry(
        "approved" if decided.approved else "rejected", decided.node, decided.person, facts, texts
    )


def _describe_proposal(
    state: State, request: events.ApprovalRequested
) -> tuple[dict[str, Any], dict[str, str | None]]:
    facts, texts = _describe_rounds(latest_rounds(state))
    facts["tools"] = [call.tool for call in request.deeds]
    request_texts = {"question": request.message, "proposed": request.text}
    request_texts |= {f"proposed, as {name}": text for name, text in request.other_texts.items()}
    return facts, request_texts | {"arguments": _format_calls(request.deeds)} | texts


def _describe_rounds(rounds: Iterable[JudgedRound]) -> tuple[dict[str, Any], dict[str, str | None]]:
    """Return the facts and texts that describe these rounds.

    A judge writes the section names, so they count as texts and not as facts.
    """
    judged: list[dict[str, Any]] = []
    texts: dict[str, str | None] = {}
    for judged_round in rounds:
        verdicts = judged_round.judgement.verdicts
        judged.append(
            {
                "node": judged_round.node,
                "round": judged_round.number,
                "outcome": judged_round.judgement.outcome.value,
                "verdicts": {verdict.id: verdict.verdict for verdict in verdicts},
                "policies": list(map(asdict, judged_round.judgement.references)),
            }
        )
        if editor := judged_round.judgement.draft.editor:
            judged[-1]["edited_by"] = editor
        sections = dict.fromkeys(verdict.section for verdict in verdicts if verdict.section)
        missed = (v for v in verdicts if is_failed_or_unsure(v))
        lines = []
        for verdict in missed:
            quote = f"“{verdict.evidence}”" if verdict.evidence_found else ""
            lines.append(f"{verdict.id}: {verdict.doubt or ''} {verdict.reason} {quote}")
        texts[f"sections, round {judged_round.number}"] = "; ".join(sections) or None
        texts[f"mismatch, round {judged_round.number}"] = (
            "\n".join(" ".join(line.split()) for line in lines) or None
        )
    return {"judged": judged}, texts


def _format_calls(calls: Iterable[events.Deed]) -> str | None:
    return "\n".join(f"{call.tool} {_to_json(call.arguments)}" for call in calls) or None


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
