"""Convert between a board and the text in the studio's YAML editor."""

from typing import Any

from canvas.models import Board
from canvas.studio.from_document import fill_board
from canvas.studio.layout import positions
from canvas.studio.partial_documents import to_storable_document
from canvas.studio.to_document import to_document
from loopcraft.runs.launch.preflight import check_runnable, workspace_warnings
from loopcraft.spec.export import to_yaml
from loopcraft.spec.parsing import parse
from loopcraft.spec.problems import InvalidLoopError, Problem
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.validation.schema import read_schema

# A loop with one of these problems cannot be stored as rows, even if it fits the schema.
_UNSTORABLE_CODES = {"TOO_LARGE", "UNKNOWN_NODE", "SYNTAX_ERROR"}


def text_of(board: Board, *, with_layout: bool = True) -> str:
    """Return the board as YAML: the text as it was typed if that applies, or else generated."""
    if board.text and (with_layout or board.text_has_errors):
        return board.text
    data = to_document(board).source.data
    loop, _ = read_schema(data)
    document = loop.document() if loop else _drop_empty_sections(data)
    return to_yaml(document, positions(Outline(data).graph, data["layout"]) if with_layout else {})


def _drop_empty_sections(data: dict[str, Any]) -> dict[str, Any]:
    for node in data["nodes"].values():
        for owner in (node, node.get("rubric", {}), node.get("holistic", {})):
            for key in ("panel", "references", "rules"):
                if not owner.get(key):
                    owner.pop(key, None)
    return data


def read_text(text: str) -> tuple[dict[str, Any] | None, list[Problem]]:
    """Return the document (None if rows cannot store it) and the problems that block a run."""
    try:
        source = parse(text)
    except InvalidLoopError as error:
        return None, error.problems
    try:
        check_runnable(source)
    except InvalidLoopError as error:
        codes = {problem.code for problem in error.problems}
        if source.problems or codes & _UNSTORABLE_CODES:
            return None, error.problems
        return to_storable_document(source.data), error.problems
    return to_storable_document(source.data), []


def apply_text(board: Board, text: str) -> None:
    """Save the text even if it has errors, and update the rows from it if possible."""
    document, _ = read_text(text)
    # An empty `Board.text` means that nothing was typed, so store a newline instead.
    board.text, board.text_has_errors = text or "\n", document is None
    board.save()
    if document:
        fill_board(board, document, document["layout"])


def lint_yaml(text: str) -> list[dict[str, Any]]:
    """Return the text's errors and warnings, each with its line number."""
    document, problems = read_text(text)
    warnings = workspace_warnings(parse(text)) if document else []
    return [
        {
            "line": p.line or 1,
            "message": f"{p.message} {p.hint}",
            "excerpt": p.excerpt,
            "kind": kind,
        }
        for kind, group in (("problem", problems), ("warning", warnings))
        for p in group[:100]
    ]
