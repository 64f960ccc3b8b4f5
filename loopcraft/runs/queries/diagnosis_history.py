"""Store a run's diagnosis data, and load what the diagnosis of a later run needs."""

from functools import lru_cache

from django.conf import settings
from django.utils.module_loading import import_string
from pydantic import TypeAdapter

from loopcraft.database import sql
from loopcraft.engine.diagnoses import (
    RECENT_RUNS,
    PastEvidence,
    RunMarks,
    suspected_of_contradiction,
)
from loopcraft.engine.state import State
from loopcraft.runs import models
from loopcraft.spec.loop import Loop

_JSON: TypeAdapter[RunMarks] = TypeAdapter(RunMarks)


def save(run_id: str, version_id: int, data: RunMarks) -> None:
    row = {"run_id": run_id, "version_id": version_id, "marks": _JSON.dump_json(data).decode()}
    sql.insert(models.RunMarks, [row])


def load_evidence(version_id: int, loop: Loop, state: State) -> PastEvidence:
    """Load the recent runs. Other texts are slow to load, so only to refute a contradiction."""
    recent = PastEvidence(_load_recent(version_id))
    if state.setup.trial or state.setup.experiment:
        return recent
    suspects = suspected_of_contradiction(loop, state, recent)
    return PastEvidence(recent.runs, {n: _known_texts(version_id, loop, n) for n in suspects})


def _known_texts(version_id: int, loop: Loop, node: str) -> set[frozenset[str]]:
    # This finds forks and trials, which store no diagnosis data, and runs that are not recent.
    perfect = models.Run.objects.filter(version=version_id, batch=None, best_score__gte=1)
    if len(loop.evaluators) == 1 and (rubric := loop.evaluators[node].rubric) and perfect.exists():
        return {frozenset(criterion.id for criterion in rubric.criteria)}
    return set(import_string(settings.LOOPCRAFT_KNOWN_TEXTS)(version_id, node))


def _load_recent(version_id: int) -> list[RunMarks]:
    latest = f"ORDER BY id DESC LIMIT {RECENT_RUNS}"
    rows = sql.select(models.RunMarks, "marks", {"version_id": version_id}, latest)
    return [_parse(stored) for [stored] in rows]


@lru_cache(maxsize=1000)
def _parse(stored: str) -> RunMarks:
    """Parse one run's data. It is cached, because consecutive runs read nearly the same rows."""
    return _JSON.validate_json(stored)
