"""Load what a workbench request is about: an evaluator on the canvas, and its texts."""

from functools import cached_property

from django.http import Http404, HttpRequest

from canvas.access.visitors import visitor_of
from canvas.models import Board, Node
from canvas.studio.evaluator_names import evaluator_names
from canvas.studio.rows import find_evaluator
from canvas.studio.to_document import to_document
from loopcraft.workbench.grid import Column, build_columns
from loopcraft.workbench.subject import Subject
from loopcraft.workbench.texts import Texts


class Bench:
    """The query names the evaluator's row (`node`), the kind of text (`only`) and the `page`."""

    def __init__(self, request: HttpRequest, board: Board) -> None:
        self.request, self.board = request, board
        self.evaluators = list(board.nodes.filter(kind="evaluator"))
        if not self.evaluators:
            raise Http404
        key = request.GET.get("node")
        self.node: Node = find_evaluator(board, key) if key else self.evaluators[0]
        self._document = to_document(board)
        [self._place] = (place for place, row in self._document.rows.items() if row == self.node)
        self.subject = Subject(board.pk, str(self._place[1]), self._document.source.data)
        self.texts = Texts(
            board.pk,
            evaluator_names(board)[self.node.pk],
            visitor_of(request).audience,
            is_only_evaluator=len(self.evaluators) == 1,
        )
        self.page, self._shown = self.texts.page(
            request.GET.get("only", ""), request.GET.get("page")
        )

    @cached_property
    def columns(self) -> list[Column]:
        return build_columns(self.subject, self._shown)

    @cached_property
    def rows(self) -> dict[str, str | None]:
        """Return each criterion's id by the key of its row. An unfinished one has None."""
        ids = self.subject.ids
        if self.subject.is_holistic:
            return {self.node.key: ids[0]}
        rows = (self._document.rows[*self._place, "rubric", "criteria", n] for n in range(len(ids)))
        return {row.key: name for row, name in zip(rows, ids, strict=True)}
