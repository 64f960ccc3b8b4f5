"""Plan and start the runs that fill the grid's empty cells, as one batch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from loopcraft.calibration.drafts import is_withheld_draft
from loopcraft.calibration.jobs import concurrency_for, shared_setup
from loopcraft.calibration.models import WorkbenchCell, WorkbenchText
from loopcraft.calibration.plans import build_trial_setup, estimate_judging
from loopcraft.database.transactions import lock_row, writing
from loopcraft.engine.events import RunQueued
from loopcraft.engine.state import Spend
from loopcraft.errors import UsageError
from loopcraft.runs.batches.control import create_batch
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.launch.publishing import latest_version
from loopcraft.runs.launch.versions import save_version
from loopcraft.runs.models import Batch, Loop, LoopVersion
from loopcraft.spec.loop import stored_loop
from loopcraft.workbench.grid import Column
from loopcraft.workbench.sources import cell_key
from loopcraft.workbench.subject import Subject

BATCH_KIND = "workbench"


def last_batch(loop_id: int) -> Batch | None:
    texts = WorkbenchText.objects.filter(version__loop=loop_id).select_related("batch")
    last = texts.defer("setup").order_by("pk").last()
    return last.batch if last else None


@dataclass(frozen=True)
class _Item:
    column: Column
    setup: RunQueued


class JudgingPlan:
    """A run for each text with empty cells, which asks about only those. Raises InvalidLoopError.

    The loop's budget is shared by all of the runs.
    """

    def __init__(self, subject: Subject, columns: Sequence[Column]) -> None:
        self.subject, self.loop = subject, check_runnable(subject.source, judging=True)
        assert subject.setup is not None
        self.models = list(subject.setup.prices)
        self._items = [
            _Item(column, subject.setup.model_copy(update={"document": self._narrow(column.due)}))
            for column in columns
            if column.due
        ]

    def _narrow(self, ids: Sequence[str]) -> str:
        """Return the loop as JSON, with only these criteria."""
        document = self.loop.document()
        if rubric := document["nodes"][self.subject.node].get("rubric"):
            # A required check would keep the others from a verdict, and weights of 0 are invalid.
            plain = {"weight": "1", "required": False}
            rubric["criteria"] = [c | plain for c in rubric["criteria"] if c["id"] in ids]
        return json.dumps(document)

    @property
    def cell_count(self) -> int:
        return sum(len(item.column.due) for item in self._items)

    @cached_property
    def worst(self) -> Spend:
        """Return the worst-case spend, assuming that no call is retried."""
        total = Spend()
        for item in self._items:
            narrowed = stored_loop(item.setup.document)
            total += estimate_judging(narrowed, item.setup, [item.column.example])
        return total

    @property
    def fingerprint(self) -> str:
        """Return a value that changes with the work or its cost."""
        cells = [
            (item.column.text.digest, [self.subject.bases[name] for name in item.column.due])
            for item in self._items
        ]
        return sha256(repr((cells, self.worst)).encode()).hexdigest()

    def start(self) -> Batch:
        """Store the batch, which must then be enqueued. Raises UsageError."""
        with writing():
            lock_row(Loop, self.subject.loop_id)
            if (last := last_batch(self.subject.loop_id)) and last.is_running:
                raise UsageError("Texts are already being judged. Wait for them, or press Cancel.")
            version = self._version()
            batch = create_batch(BATCH_KIND, concurrency_for(self.models), self.loop.settings)
            for item in self._items:
                self._store(item, batch, version)
        return batch

    def _version(self) -> LoopVersion:
        """Return a version to file the runs under.

        Each run has its own document. A new version is avoided, since the API would serve it.
        """
        latest = latest_version(self.subject.loop_id)
        if latest and self.subject.node in latest.spec.evaluators:
            return latest
        return save_version(Loop.objects.get(pk=self.subject.loop_id), self.loop)

    def _store(self, item: _Item, batch: Batch, version: LoopVersion) -> None:
        example = item.column.example
        setup = shared_setup(item.setup, batch, self.loop.settings)
        setup = build_trial_setup(setup, example, is_guarded=is_withheld_draft(example))
        text = WorkbenchText.objects.create(
            batch=batch, version=version, setup=setup.model_dump_json()
        )
        key, bases = cell_key(example), self.subject.bases
        WorkbenchCell.objects.bulk_create(
            WorkbenchCell(text=text, digest=key, criterion=name, basis=bases[name])
            for name in item.column.due
        )
