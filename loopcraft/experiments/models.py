"""What experiments store. Texts are JSON in text columns, for the reasons in `runs.models`."""

import json
from functools import cached_property

from django.db import models
from django.utils import timezone

from loopcraft.experiments.design import Case, Design
from loopcraft.runs.models import Batch, Loop, LoopVersion, Run

RUNNING, DONE = "running", "done"


class Dataset(models.Model):
    """Its rows never change."""

    loop = models.ForeignKey(Loop, models.CASCADE, related_name="datasets")
    name = models.CharField(max_length=200)
    size = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    # One that an experiment has used is only hidden.
    is_removed = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)


class DataRow(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="rows", db_index=False)
    number = models.PositiveIntegerField()
    # Where it came from, for a person.
    place = models.TextField()
    data = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("dataset", "number"), name="one_per_row"),)

    @cached_property
    def case(self) -> Case:
        return Case(**json.loads(self.data))


class Work(models.Model):
    """A version of a loop, put to a dataset under one budget."""

    batch = models.ForeignKey(Batch, models.PROTECT, related_name="+")
    version = models.ForeignKey(LoopVersion, models.PROTECT, related_name="+")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="+")
    started_by = models.TextField()
    # Running, done, or what its batch was halted with.
    status = models.CharField(max_length=20, default=RUNNING, db_index=True)
    reason = models.TextField(default="")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    @property
    def ended(self) -> bool:
        return self.status != RUNNING


class Optimization(Work):
    brief = models.TextField()
    # A caller in the terminal or in Python takes its steps, and the server does not.
    is_attended = models.BooleanField()
    # Its attempts so far, in JSON.
    attempts = models.TextField(default="[]")
    accepted = models.ForeignKey(LoopVersion, models.PROTECT, null=True, related_name="+")


class Experiment(Work):
    design_json = models.TextField()
    size = models.PositiveIntegerField()
    # Runs of its arms, row by row: how many have been started, and how many scored.
    started = models.PositiveIntegerField(default=0)
    scored = models.PositiveIntegerField(default=0)
    # For the time left: when it last went on, and how far it was.
    resumed = models.DateTimeField(default=timezone.now)
    scored_then = models.PositiveIntegerField(default=0)
    # For a step of the optimizer.
    optimization = models.ForeignKey(Optimization, models.PROTECT, null=True, related_name="steps")
    step = models.CharField(max_length=40, default="")

    @cached_property
    def design(self) -> Design:
        return Design.model_validate_json(self.design_json)


class Outcome(models.Model):
    """What came of one row in one arm, or what the held-out evaluator made of that."""

    DUE, OPEN = "due", "open"
    PASSED, FAILED, UNJUDGED, ERROR = "passed", "failed", "unjudged", "error"

    experiment = models.ForeignKey(
        Experiment, models.CASCADE, related_name="outcomes", db_index=False
    )
    row = models.PositiveIntegerField()
    arm = models.CharField(max_length=20)
    is_held_out = models.BooleanField(default=False)
    state = models.CharField(max_length=10)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    score = models.FloatField(default=0)
    tokens = models.BigIntegerField(default=0)
    cost_nanos = models.BigIntegerField(null=True, default=0)
    # By criterion, whether it passed; and the tokens and nanodollars spent by each round's end.
    met = models.TextField(default="{}")
    spent_by_round = models.TextField(default="[]")
    # Empty for a guarded loop, whose texts stay in its runs.
    output = models.TextField(default='""')
    # Of the output, so that one text is held out once.
    digest = models.CharField(max_length=64, default="")

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("experiment", "row", "arm", "is_held_out"), name="one_per_arm"
            ),
        )
        indexes = (models.Index(fields=("experiment", "state"), name="outcomes_to_work_on"),)

    @property
    def has_verdict(self) -> bool:
        return self.state in (self.PASSED, self.FAILED)

    @property
    def is_pending(self) -> bool:
        return self.state in (self.DUE, self.OPEN)

    @property
    def passed(self) -> bool:
        return self.state == self.PASSED

    @property
    def text(self) -> str:
        return str(json.loads(self.output))


class Preference(models.Model):
    """A person's blind choice between a row's first and final text."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="preferences")
    row = models.PositiveIntegerField()
    # An arm, or nothing for a tie.
    winner = models.CharField(max_length=20)
    person = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("experiment", "row"), name="one_choice"),)
