"""A loop as it is being edited. It may be invalid, so values are kept as they were typed."""

from django.db import models

from loopcraft.database.fields import JSONText
from loopcraft.runs.models import Loop, LoopVersion
from loopcraft.spec.loop import UNTITLED


class Row(models.Model):
    # Keys and values of the loop document, for the part that this row stands for.
    values = JSONText(default=dict)

    class Meta:
        abstract = True

    @property
    def key(self) -> str:
        """Names the row in pages and on the canvas."""
        return f"{self._meta.model_name}-{self.pk}"


class Board(Row):
    """Its values are the loop's name, description and settings."""

    loop = models.OneToOneField(Loop, models.CASCADE, primary_key=True, related_name="board")
    revision = models.PositiveIntegerField(default=0)
    # The last save's id and the rows it made: one whose answer was lost is not made twice.
    last_save = models.TextField(default="")
    # Until it is first edited, a board keeps up with the versions that its file adds.
    mirrors = models.ForeignKey(LoopVersion, models.SET_NULL, null=True, related_name="+")
    # The positions of `finish` and `block`.
    ends = JSONText(default=dict)
    # YAML as it was typed or imported, until the next edit on the canvas.
    text = models.TextField(default="")
    # Its errors keep it from the rows, which are then behind it.
    text_has_errors = models.BooleanField(default=False)

    @property
    def name(self) -> str:
        return str(self.values.get("name", UNTITLED))


class OrderedRow(Row):
    order = models.IntegerField(default=0)

    class Meta:
        abstract = True
        ordering = ("order", "pk")


class Input(OrderedRow):
    board = models.ForeignKey(Board, models.CASCADE, related_name="inputs")


class Node(OrderedRow):
    """The first in order is the entry."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="nodes")
    kind = models.CharField(max_length=20)
    x = models.FloatField()
    y = models.FloatField()

    @property
    def name(self) -> str:
        return str(self.values.get("name", ""))


class Criterion(OrderedRow):
    node = models.ForeignKey(Node, models.CASCADE, related_name="criteria")
    # `ask`, `scale`, or a check's name.
    kind = models.CharField(max_length=100)


class Reference(OrderedRow):
    node = models.ForeignKey(Node, models.CASCADE, related_name="references")


class Rule(OrderedRow):
    node = models.ForeignKey(Node, models.CASCADE, related_name="rules")


class Edge(OrderedRow):
    """It leads to a node, or else to an end."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="edges")
    source = models.ForeignKey(Node, models.CASCADE, related_name="+")
    target = models.ForeignKey(Node, models.CASCADE, null=True, related_name="+")
    end = models.CharField(max_length=10, default="")


class Copy(models.Model):
    """A board as it was before something replaced it. Unlike a version, it need not be valid."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="copies")
    note = models.TextField()
    text = models.TextField()
    snapshot = models.TextField()
    created = models.DateTimeField(auto_now_add=True)


class SavedRubric(models.Model):
    name = models.CharField(max_length=200, unique=True)
    # As in the loop document, in JSON.
    rubric = models.TextField()
    created = models.DateTimeField(auto_now_add=True)


class SignInTry(models.Model):
    """One that failed, or is under way."""

    name = models.CharField(max_length=64)
    address = models.CharField(max_length=64)
    when = models.DateTimeField(auto_now_add=True)
