"""The views that show the workbench. The rubric is saved by the studio's own edits."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from canvas.components.grid import GridRow, Option
from canvas.models import Board
from canvas.studio.boards import open_board
from canvas.studio.forms.row_forms import build_form
from canvas.studio.state import board_state
from canvas.studio.template_budget import fit_template_budget
from canvas.studio.views.page import rubric_context
from canvas.workbench.bench import Bench
from canvas.workbench.judging import judging_context
from loopcraft.workbench.grid import Column, build_columns
from loopcraft.workbench.texts import KINDS

_KIND_TITLES = {"pasted": "Pasted", "draft": "Drafts", "example": "Examples"}
_LABELS = (("good", "Good"), ("borderline", "~"), ("bad", "Bad"))
_RESULT_TITLES = {"pass": "Passed", "fail": "Failed", "unsure": "Unsure"}


@require_safe
def page(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    context: dict[str, Any] = {"board": board, "loop": board.loop}
    if not board.nodes.filter(kind="evaluator").exists():
        return render(request, "workbench/no_evaluator.html", context)
    fit_template_budget(board)
    bench = Bench(request, board)
    context |= {"state": board_state(board), "row": bench.node, "form": build_form(bench.node)}
    context |= rubric_context(bench.node) | _grid_context(bench)
    return render(request, "workbench/page.html", context)


@require_safe
def grid(request: HttpRequest, loop_id: int) -> HttpResponse:
    bench = Bench(request, get_object_or_404(Board, pk=loop_id))
    return render(request, "workbench/_refresh.html", _grid_context(bench))


def _grid_context(bench: Bench) -> dict[str, Any]:
    counts = {kind: len(bench.texts.digests[kind]) for kind in KINDS}
    rows = [
        (key, name, [_cell_context(bench, column, name) for column in bench.columns])
        for key, name in bench.rows.items()
    ]
    return {
        "bench": bench,
        "board": bench.board,
        "page": bench.page,
        "only": kind if (kind := bench.request.GET.get("only")) in counts else "",
        "filters": [
            Option("", "all", sum(counts.values())),
            *(Option(kind, _KIND_TITLES[kind], count) for kind, count in counts.items()),
        ],
        "headings": [(column, _heading(column)) for column in bench.columns],
        "rows": rows,
        "labels": _LABELS,
        "disagreements": sum(column.disagrees for column in bench.columns)
        + sum(cell["disagrees"] for _, _, cells in rows for cell in cells),
        **judging_context(bench),
    }


def _heading(column: Column) -> GridRow:
    """Describe a text and its result, for the head of its column and for the panel."""
    text, example = column.text, column.example
    label = text.kind.capitalize()
    if example.model_labelled:
        label = "Model-labelled"
    elif text.kind == "draft" and text.judged_in:
        label = f"Draft, round {text.judged_in.round}"
    return GridRow(
        number=0,
        label=label,
        url="",
        inputs=(),
        output=example.output,
        status=column.result or "",
        status_title=_RESULT_TITLES.get(column.result or "", ""),
        score=column.score,
        note=f"From {example.name}",
        flag="Disagrees with its label" if column.disagrees else "",
    )


def _cell_context(bench: Bench, column: Column, name: str | None) -> dict[str, Any]:
    """Describe a cell for a template. A holistic verdict is labelled by the text's own label."""
    can_label = name is not None and not bench.subject.is_holistic
    return {
        "digest": column.text.digest,
        "cell": column.cells[name] if name else None,
        "can_label": can_label,
        "label": column.label_of(name) if name and can_label else None,
        "disagrees": bool(name and can_label and column.disagrees_on(name)),
    }


@require_safe
def details(request: HttpRequest, loop_id: int) -> HttpResponse:
    """Show one text in full, and the verdict on the criterion whose key is `row`, if any."""
    bench = Bench(request, get_object_or_404(Board, pk=loop_id))
    [column] = build_columns(bench.subject, [bench.texts.find(request.GET.get("text", ""))])
    name = bench.rows.get(request.GET.get("row", ""))
    wording = {
        criterion.id: criterion.describe() for criterion in bench.subject.criteria if criterion
    }
    context = {
        "bench": bench,
        "column": column,
        "shown": _heading(column),
        "inputs": list(column.example.inputs.items()),
        "output_title": "Text",
        "trace": column.cells[name].run if name else None,
        "wording": wording.get(name or "", "The overall verdict"),
        **_cell_context(bench, column, name),
    }
    return render(request, "workbench/_details.html", context)
