"""Read an alignment's stored result, and describe it as JSON."""

from dataclasses import asdict
from typing import Any

from judges.stats.agreement import Rate
from loopcraft.calibration.alignment.result import ALIGNMENT_JSON, Alignment
from loopcraft.calibration.models import Job
from loopcraft.calibration.outcomes import spend_of
from loopcraft.engine.result import as_number


def alignment_of(job: Job) -> Alignment | None:
    return ALIGNMENT_JSON.validate_json(job.result) if job.result else None


def alignment_as_json(job: Job) -> dict[str, Any]:
    result, spend = alignment_of(job), spend_of(job)
    return {
        "before": _figures(result.before if result else None),
        "after": _figures(result.after if result else None),
        "improved": bool(result and result.improved),
        "diff": result.diff if result else "",
        "comparisons": [asdict(c) for c in result.comparisons] if result else [],
        "status": job.status,
        "reason": job.reason,
        "node": job.node,
        "cost_usd": as_number(spend.cost_usd),
        "tokens": spend.tokens,
    }


def _figures(rate: Rate | None) -> dict[str, float | None]:
    if rate is None:
        return {"agreement": None, "low": None, "high": None, "labels": 0}
    return {"agreement": rate.value, "low": rate.low, "high": rate.high, "labels": rate.total}
