"""Django models for a batch over a table, and its rows."""

import json
from functools import cached_property
from hashlib import sha256

from django.db import models
from django.utils import timezone

from loopcraft.database.fields import JSONText
from loopcraft.engine.events import RunQueued
from loopcraft.runs.batches.work import RUNNING
from loopcraft.runs.models import Batch, LoopVersion, Run
from loopcraft.tables.cells import load_cells

KIND = "table"
# A batch's statuses besides those of every kind: it has rows that nobody has asked to run yet, or
# all that is left are rows that wait for a person.
PAUSED, WAITING = "paused", "waiting"
# A row's statuses besides those of a run.
PENDING, INVALID, ACCEPTED, EDITED = "pending", "invalid", "accepted", "edited"


class TableBatch(models.Model):
    """What users call a batch. `batch` holds its budget and its lease."""

    batch = models.OneToOneField(Batch, models.PROTECT, related_name="table")
    # The version that it started with. Rows can be run again on another.
    version = models.ForeignKey(LoopVersion, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200)
    # The file's own `width` columns, followed by any that were flattened from nested objects.
    headers_json = models.TextField()
    width = models.PositiveIntegerField()
    # A number that the rows skip from here on is a blank row. Null if blank rows are not kept.
    header_row = models.PositiveIntegerField(null=True)
    # What separated the cells of its CSV file. It is a comma for any other format.
    separator = models.CharField(max_length=1, default=",")
    # The column whose text is judged, if the batch only judges.
    text_column = models.PositiveIntegerField(null=True)
    size = models.PositiveIntegerField()
    started_by = models.TextField()
    created = models.DateTimeField(auto_now_add=True)
    # False while its rows are being stored or deleted.
    is_listed = models.BooleanField(default=False)

    # How it last stopped, and why.
    ending = models.CharField(max_length=20, default=PAUSED)
    reason = models.TextField(default="")
    # When rows were last queued together, and how many then had to run. Used to estimate time left.
    resumed = models.DateTimeField(default=timezone.now)
    left_then = models.PositiveIntegerField(default=0)
    # The type of the last webhook message since then.
    announced = models.CharField(max_length=20, default="")

    @property
    def status(self) -> str:
        return RUNNING if self.batch.is_running else self.ending

    @cached_property
    def headers(self) -> list[str]:
        return load_cells(self.headers_json)

    def latest_setup(self) -> "Setup":
        """Return the setup that rows were last given, which a rerun starts from."""
        return self.setups.latest("pk")

    @property
    def only_judges(self) -> bool:
        return self.text_column is not None


class Setup(models.Model):
    """How rows become runs. Rows that are run again get a new one, with today's models."""

    batch = models.ForeignKey(TableBatch, models.CASCADE, related_name="setups")
    version = models.ForeignKey(LoopVersion, models.PROTECT, related_name="+")
    # The first event of each run, without the row's texts.
    event_json = models.TextField()
    # The index of each input's column. An input that is not here takes its default.
    columns = JSONText()
    person = models.TextField()

    @cached_property
    def event(self) -> RunQueued:
        return RunQueued.model_validate_json(self.event_json)


class Row(models.Model):
    """One row of the table, with the result of its latest run.

    It changes only in a transaction that holds its batch's row.
    """

    # DUE needs a new run, and so does RETRY, which repeats a run that ended in an error. OPEN has a
    # run whose result is not recorded yet.
    DUE, RETRY, OPEN, WAITING, DONE = "due", "retry", "open", "waiting", "done"
    TO_RUN = (DUE, RETRY, OPEN)

    batch = models.ForeignKey(TableBatch, models.CASCADE, related_name="rows", db_index=False)
    # Its number in the file, as a spreadsheet shows it.
    number = models.PositiveIntegerField()
    stage = models.CharField(max_length=10)
    # True if it stays in its stage until the batch is resumed.
    is_held = models.BooleanField(default=False)
    status = models.CharField(max_length=20)
    setup = models.ForeignKey(Setup, models.RESTRICT, related_name="+")
    run = models.OneToOneField(Run, models.PROTECT, null=True, related_name="batch_row")
    # Counts the changes, so that nobody acts on a text that they have not seen.
    revision = models.PositiveIntegerField(default=0)
    score = models.FloatField(null=True)
    # The cost of all its runs, and of those that have ended. Null if a model has no price.
    cost_nanos = models.BigIntegerField(null=True, default=0)
    ended_nanos = models.BigIntegerField(null=True, default=0)
    edited_by = models.TextField(default="")
    accepted_by = models.TextField(default="")
    accepted_at = models.DateTimeField(null=True)
    # The names of the criteria that its text does not meet, in JSON, or empty.
    failed_json = models.TextField(default="")
    # A hash of that, which is short enough for an index to hold.
    failed_key = models.CharField(max_length=16, default="")
    # Why it has its status, in words that every role may see.
    reason = models.TextField(default="")
    # True if only the run holds the output, because some of its texts are withheld or will expire.
    is_guarded = models.BooleanField(default=False)
    output_json = models.TextField(default="null")
    cells_json = models.TextField()
    # The cells and `output_json`, case-folded for searching.
    words = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("batch", "number"), name="one_per_line"),)
        indexes = (
            models.Index(fields=("batch", "status", "number"), name="rows_by_status"),
            models.Index(fields=("batch", "stage", "is_held", "number"), name="rows_by_stage"),
            models.Index(fields=("batch", "failed_key", "number"), name="rows_by_failure"),
        )

    @cached_property
    def cells(self) -> list[str]:
        return load_cells(self.cells_json)

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def failed(self) -> list[str]:
        return list(json.loads(self.failed_json or "[]"))

    @property
    def is_busy(self) -> bool:
        """Return whether it has a run that has not ended, or is about to get one."""
        is_queued = self.stage in self.TO_RUN and not self.is_held
        return is_queued or self.stage in (self.OPEN, self.WAITING)

    def store(self) -> None:
        self.revision += 1
        self.failed_key = self.failed_json and sha256(self.failed_json.encode()).hexdigest()[:16]
        self.save(force_update=True)
