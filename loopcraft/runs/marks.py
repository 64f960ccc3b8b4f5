"""A version's history, in the brief form that diagnoses read."""

from pydantic import TypeAdapter

from loopcraft.engine.diagnosing import RECENT_RUNS, RunMarks
from loopcraft.runs import models, statements

_JSON: TypeAdapter[RunMarks] = TypeAdapter(RunMarks)


def keep(run_id: str, version_id: int, marks: RunMarks) -> None:
    row = {"run_id": run_id, "version_id": version_id, "marks": _JSON.dump_json(marks).decode()}
    statements.insert(models.RunMarks, [row])


def recent(version_id: int) -> list[RunMarks]:
    rows = models.RunMarks.objects.filter(version=version_id).order_by("-pk")
    return list(map(_JSON.validate_json, rows.values_list("marks", flat=True)[:RECENT_RUNS]))
