"""Build the state that the studio page shows: the drawing, and each problem with its field."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from canvas.models import Board, Criterion, Edge, Node, Reference, Row, Rule
from canvas.studio import snapshots
from canvas.studio.advice import editor_warnings
from canvas.studio.condition_builder import to_builder_rows
from canvas.studio.drawing import drawing
from canvas.studio.edge_presets import edge_presets
from canvas.studio.evaluator_names import is_valid_name
from canvas.studio.forms.row_forms import form_class
from canvas.studio.live_version import live_state
from canvas.studio.to_document import UNAPPLIED_YAML, Document, to_document
from judges.rubric.pass_rule import describe_pass_rule
from judges.rubric.rubric import Rubric, read_criterion
from loopcraft.engine.calibration_status import Standing
from loopcraft.runs.config.workspace_models import read_workspace_models
from loopcraft.runs.launch.loop_ids import id_taken_warning, loops_with_id
from loopcraft.runs.launch.preflight import check_runnable, workspace_warnings
from loopcraft.runs.queries.calibration_status import calibration_statuses, calibrations
from loopcraft.spec.loop import Loop
from loopcraft.spec.problems import InvalidLoopError, Place, Problem
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.validation.schema import read_schema
from loopcraft.spec.variables import variables


def board_state(board: Board) -> dict[str, Any]:
    document, available_models = to_document(board), read_workspace_models()
    keys = {place: row.key for place, row in document.rows.items()}
    outline = Outline(document.source.data)
    models = {
        node: [
            available_models.resolve(model, judge=kind == "evaluator")
            for _, model in outline.models(node)
        ]
        for node, kind in outline.kinds.items()
    }
    try:
        loop: Loop | None = check_runnable(document.source)
        problems = []
    except InvalidLoopError as error:
        loop = read_schema(document.source.data)[0]
        problems = sorted(error.problems, key=lambda problem: problem.code != UNAPPLIED_YAML)
    warnings = [*editor_warnings(outline), *workspace_warnings(document.source)]
    if holder := loops_with_id(board.values.get("id")).exclude(pk=board.pk).first():
        warnings.append(id_taken_warning(holder, "Give this one another id."))
    return {
        "revision": board.revision,
        "snapshot": snapshots.sign(snapshots.take(board)),
        "name": board.name,
        "live": live_state(board.pk, None if board.text_has_errors else loop),
        "drawing": drawing(outline, models, canvas_calibration_statuses(board.pk, loop), keys),
        "problems": [
            _locate_problem(_add_beginner_hint(problem, outline), document) for problem in problems
        ],
        "warnings": [_locate_problem(warning, document) for warning in warnings],
        "new_inputs": list(_new_inputs(outline, document)),
        # The edge presets of each node.
        "edge_presets": {
            keys["nodes", node]: [
                preset | {"edge": keys.get(("edges", preset["edge"]))}
                for preset in edge_presets(outline.graph, node)
            ]
            for node in outline.nodes
        },
        "conditions": {
            when: to_builder_rows(when) for when in {edge.when for edge in outline.graph.edges}
        },
        "criteria": dict(_describe_criteria(outline, keys)),
        "passing": {
            keys["nodes", node]: _describe_pass_rule(outline, node) for node in outline.nodes
        },
    }


def _new_inputs(outline: Outline, document: Document) -> Iterator[dict[str, str]]:
    """Yield each unknown variable that could become an input, with the id of its field."""
    for node in outline.nodes:
        for place, template in (*outline.templates(node), *outline.judge_templates(node)):
            for name in dict.fromkeys(variables(template)):
                if name not in outline.inputs and is_valid_name(name):
                    row, field = _find_field(place, document)
                    yield {"name": name, "field": f"{row.key}-{field}"}


def canvas_calibration_statuses(loop_id: int, loop: Loop | None) -> dict[str, Standing]:
    """Return each evaluator's calibration status. `loop` is None if the canvas is unfinished."""
    if loop:
        return calibration_statuses(loop_id, loop)
    return {
        node: Standing("stale", ["the loop, which is unfinished"]) for node in calibrations(loop_id)
    }


def _describe_pass_rule(outline: Outline, node: str) -> str:
    """Describe what passes the node's rubric, or return an empty string if it has no valid one."""
    with suppress(ValueError):
        rubric = Rubric.model_validate(outline.nodes[node].get("rubric"))
        weights = {criterion.weight for criterion in rubric.criteria}
        has_idle_weights = rubric.threshold == 1 and len(weights) > 1 and all(weights)
        advice = " Lower the score to pass to let the weights decide." if has_idle_weights else ""
        return describe_pass_rule(rubric) + advice
    return ""


def _describe_criteria(outline: Outline, keys: dict[Place, str]) -> Iterator[tuple[str, str]]:
    """Yield the key of each valid criterion, with what it requires."""
    for node in outline.nodes:
        for place, written in outline.criteria(node):
            with suppress(ValueError):
                yield keys[place], read_criterion(written).describe()


def _add_beginner_hint(problem: Problem, outline: Outline) -> Problem:
    """Suggest an evaluator for a lone generator, since an edge to the end would not make a loop."""
    if problem.code == "DEAD_END" and list(outline.kinds.values()) == ["generator"]:
        return replace(problem, hint="Add an Evaluator, and the two are wired for you.")
    return problem


def _relabel_message(message: str, row: Row, key: str) -> str:
    """Replace the YAML key that starts a validator message with the label of its form field."""
    field = form_class(row).base_fields.get(key)
    if field and message.startswith(f"“{key}” "):
        return message.replace(key, str(field.label), 1)
    return message


def _relabel_hint(hint: str, row: Row) -> str:
    """Replace the keys “min” and “max” in a hint with the labels of their form fields."""
    fields = form_class(row).base_fields
    for key in fields.keys() & {"min", "max"}:
        hint = hint.replace(f"“{key}”", f"“{fields[key].label}”")
    return hint


def _find_field(place: Place, document: Document) -> tuple[Row, str]:
    """Return the row that holds a place in the document, and the name of its form's field."""
    row_place = place
    while row_place not in document.rows:
        row_place = row_place[:-1]
    field = next((s for s in reversed(place[len(row_place) :]) if isinstance(s, str)), "")
    if "arguments" in place[2:]:
        field = "arguments"
    if "escalate" in place[2:]:
        field = "escalate_from" if field == "between" else "escalate_to"
    return document.rows[row_place], field


def _locate_problem(problem: Problem, document: Document) -> dict[str, str]:
    """Return the problem as a dict, with the panel, row and field in which to fix it."""
    if problem.code == UNAPPLIED_YAML:
        return problem.to_dict() | {"label": "YAML", "panel": "yaml", "row": "", "field": "yaml"}
    row, field = _find_field(problem.place, document)
    if problem.code == "INVALID_NAME" and not field:
        field = "name"
    owner = row.node if isinstance(row, Criterion | Reference | Rule) else row
    label = "Loop"
    if isinstance(owner, Node):
        label = " › ".join(filter(None, [owner.name, row.values.get("id")])) or "Node"
    elif isinstance(owner, Edge):
        label = f"Edge from {owner.source.name}"
    return {
        **problem.to_dict(),
        "message": _relabel_message(problem.message, row, field),
        "hint": _relabel_hint(problem.hint, row),
        "excerpt": problem.excerpt,
        "label": label,
        "panel": owner.key if isinstance(owner, Node | Edge) else document.rows[()].key,
        "row": row.key,
        "field": f"{row.key}-{field}",
    }
