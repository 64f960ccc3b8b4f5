"""Find the evaluator that a calibration page is about, in its current state on the canvas."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import Http404

from canvas.models import Board
from canvas.studio.boards import open_board
from canvas.studio.evaluator_names import with_names_from
from canvas.studio.to_document import to_document
from loopcraft.calibration import models
from loopcraft.calibration.examples import examples_of
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions
from loopcraft.errors import UsageError
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Evaluator
from loopcraft.spec.validation.schema import read_schema


@dataclass(frozen=True)
class CurrentEvaluator:
    """The evaluator being calibrated, with its loop and board."""

    board: Board
    loop: Loop
    node: str

    @property
    def evaluator(self) -> Evaluator:
        return self.loop.evaluators[self.node]

    @property
    def examples(self) -> QuerySet[models.Example]:
        return examples_of(self.board.pk, self.node)

    @property
    def wording(self) -> dict[str, str]:
        """Return the text of each criterion, keyed by its id."""
        return criterion_descriptions(self.evaluator)

    @property
    def node_filter(self) -> str | None:
        """Return the evaluator name to filter past drafts by, or None if the loop has just one.

        A loop's only evaluator inherits the drafts of any earlier evaluator.
        """
        return self.node if len(self.loop.evaluators) > 1 else None

    @property
    def context(self) -> dict[str, Any]:
        return {"subject": self, "loop": self.board.loop, "board": self.board, "node": self.node}


def current_loop(board: Board) -> Loop | None:
    """Return the loop on the canvas, or its latest saved version if the canvas is invalid."""
    if loop := read_schema(to_document(board).source.data)[0]:
        return loop
    latest = board.loop.versions.order_by("number").last()
    return with_names_from(board, latest.spec) if latest else None


def find_current_evaluator(loop_id: int, node: str) -> CurrentEvaluator:
    board = open_board(loop_id)
    loop = current_loop(board)
    if loop is None:
        raise UsageError("The loop is unfinished. Fix it on the canvas first.")
    if node not in loop.evaluators:
        raise Http404
    return CurrentEvaluator(board, loop, node)
