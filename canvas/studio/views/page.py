"""The views of the studio page and its side panel."""

from collections.abc import Iterable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from canvas.errors import error_page
from canvas.models import Board, Edge, Node
from canvas.studio.boards import open_board
from canvas.studio.condition_builder import condition_subjects
from canvas.studio.forms.node_forms import NODE_FORMS, EvaluatorForm, GeneratorForm
from canvas.studio.forms.row_forms import build_form
from canvas.studio.rows import find_row
from canvas.studio.state import board_state
from canvas.studio.template_budget import fit_template_budget
from canvas.studio.to_document import to_document
from canvas.studio.views.save import STALE
from canvas.studio.yaml_text import lint_yaml, text_of
from judges.checks import catalogue
from judges.checks.documentation import summary
from loopcraft.gateway.names import short_name
from loopcraft.runs.config.tool_registry import AGENTS, registered_tools
from loopcraft.runs.config.workspace_models import read_workspace_models
from loopcraft.runs.models import Document, Run
from loopcraft.spec.graph import ENDS
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.variables import ARTIFACTS, output_variable

_MAX_SUGGESTED_PATTERNS = 12


@require_safe
def page(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    is_fitted = fit_template_budget(board)
    key = "yaml" if board.text_has_errors else board.key
    context = {"state": board_state(board), "loop": board.loop, "is_fitted": is_fitted}
    context["kinds"] = [
        {"name": name, "title": form.title, "about": form.about, "key": form.shortcut}
        for name, form in NODE_FORMS.items()
    ]
    return render(request, "studio/page.html", context | _panel_context(board, key))


@require_safe
def state(request: HttpRequest, loop_id: int) -> HttpResponse:
    return JsonResponse(board_state(get_object_or_404(Board, pk=loop_id)))


@require_safe
def panel(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = get_object_or_404(Board, pk=loop_id)
    try:
        context = _panel_context(board, request.GET.get("row", ""))
    except Http404:
        return error_page(
            request, 409, "This item no longer exists", f"{STALE} Reload to see it as it is now."
        )
    return render(request, "studio/_panel.html", context)


def _panel_context(board: Board, key: str) -> dict[str, Any]:
    kind, context = _panel_contents(board, key)
    return {"board": board, "key": key, "panel": f"studio/_{kind}.html", **context}


def _panel_contents(board: Board, key: str) -> tuple[str, dict[str, Any]]:
    """Return the kind of panel to show for `key`, and its template context."""
    if key == "yaml":
        text = text_of(board)
        return "yaml", {"text": text, "remarks": lint_yaml(text)}
    if key in ("several", *ENDS):
        return "end" if key in ENDS else key, {}
    row = find_row(board, key)
    if isinstance(row, Edge):
        return "edge", _edge_context(board, row)
    if isinstance(row, Node):
        return "node", _node_context(board, row)
    return "loop", {
        "form": build_form(board),
        "items": list(map(build_form, board.inputs.all())),
        "has_run": Run.objects.filter(version__loop=board.pk).exists(),
    }


def _edge_context(board: Board, edge: Edge) -> dict[str, Any]:
    document = to_document(board)
    source = document.source.data["edges"][list(board.edges.all()).index(edge)]["from"]
    return {
        "form": build_form(edge),
        "row": edge,
        "targets": _target_choices(board.nodes.all()),
        "subjects": condition_subjects(Outline(document.source.data), source),
    }


def _target_choices(nodes: Iterable[Node]) -> list[tuple[str, str]]:
    return [(node.key, node.name) for node in nodes] + [(end, end) for end in ENDS]


def _suggested_patterns() -> list[str]:
    """Return the workspace's top folders as patterns, and then the documents that are in none."""
    names = sorted(Document.objects.values_list("name", flat=True))
    folders = dict.fromkeys(f"{name.split('/')[0]}/*" for name in names if "/" in name)
    return [*folders, *(name for name in names if "/" not in name)][:_MAX_SUGGESTED_PATTERNS]


def _node_context(board: Board, node: Node) -> dict[str, Any]:
    form, nodes = build_form(node), list(board.nodes.all())
    default = read_workspace_models().resolve(None, judge=node.kind == "evaluator")
    if "model" in form.fields:
        form.fields["model"].widget.attrs["placeholder"] = short_name(default)
    others = [other for other in nodes if other != node]
    inputs = [item.values.get("name", "") for item in board.inputs.all()]
    outline, outputs = Outline(to_document(board).source.data), []
    for name in (o.name for o in others if NODE_FORMS[o.kind].has_output and o.name):
        outputs += [output_variable(name), *outline.fields(name)]
    if isinstance(form, GeneratorForm):
        form.offer_agents(AGENTS.all())
    if isinstance(form, EvaluatorForm):
        form.offer_sources(list(filter(outline.can_be_a_source, outline.nodes)))
    if any(other.values.get("artifact") for other in others):
        outputs.append(ARTIFACTS)
    return {
        "form": form,
        "row": node,
        "is_entry": nodes[0] == node,
        "variables": [*filter(None, inputs), *outputs],
        "targets": _target_choices(others),
        "tools": list(registered_tools().values()) if node.kind == "generator" else [],
        "patterns": _suggested_patterns() if node.kind == "retriever" else [],
        "variables_field": NODE_FORMS[node.kind].variables_field,
        "references": list(map(build_form, node.references.all())),
        "rules": list(map(build_form, node.rules.all())),
        **rubric_context(node),
    }


def rubric_context(node: Node) -> dict[str, Any]:
    return {
        "items": list(map(build_form, node.criteria.all())),
        "checks": [(name, check.title, summary(check)) for name, check in catalogue().items()],
    }
