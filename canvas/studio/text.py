"""A board as YAML, and YAML as a board."""

from typing import Any

from canvas.layout import positions
from canvas.models import Board
from canvas.studio.converter import fill_board, to_document
from loopcraft.runs.preflight import runnable, warnings_here
from loopcraft.spec.export import to_yaml
from loopcraft.spec.loop import Loop
from loopcraft.spec.problems import InvalidLoopError, Problem
from loopcraft.spec.source import parse
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.validation.schema import read_schema

# Rows cannot hold a loop with one of these, or with a fault in its schema. They hold any other.
_NOT_FOR_ROWS = {"TOO_LARGE", "DUPLICATE_KEY", "UNKNOWN_NODE", "SYNTAX_ERROR"}


def text_of(board: Board, *, with_layout: bool = True) -> str:
    if board.text and (with_layout or board.text_has_errors):
        return board.text
    data = to_document(board).source.data
    loop, _ = read_schema(data)
    document = loop.document() if loop else _without_blanks(data)
    return to_yaml(document, positions(Outline(data).graph, data["layout"]) if with_layout else {})


def _without_blanks(data: dict[str, Any]) -> dict[str, Any]:
    for node in data["nodes"].values():
        for owner in (node, node.get("rubric", {}), node.get("holistic", {})):
            for key in ("panel", "references", "rules"):
                if not owner.get(key):
                    owner.pop(key, None)
    return data


def read_text(text: str) -> tuple[Loop | None, list[Problem]]:
    """The loop, if rows can hold it, and all that keeps it from running."""
    try:
        source = parse(text)
    except InvalidLoopError as error:
        return None, error.problems
    try:
        return runnable(source), []
    except InvalidLoopError as error:
        fits = _NOT_FOR_ROWS.isdisjoint(problem.code for problem in error.problems)
        return read_schema(source.data)[0] if fits else None, error.problems


def apply_text(board: Board, text: str) -> None:
    """The text is saved, whatever is wrong with it."""
    loop, _ = read_text(text)
    # An empty text would stand for none.
    board.text, board.text_has_errors = text or "\n", loop is None
    board.save()
    if loop:
        fill_board(board, loop, {name: place.model_dump() for name, place in loop.layout.items()})


def remarks_on(text: str) -> list[dict[str, Any]]:
    """Its errors and warnings, by line."""
    loop, problems = read_text(text)
    warnings = warnings_here(parse(text)) if loop else []
    return [
        {"line": p.line or 1, "message": f"{p.message} {p.hint}", "kind": kind}
        for kind, found in (("problem", problems), ("warning", warnings))
        for p in found[:100]
    ]
