"""What the condition builder offers for a node's edges, and how it shows a condition."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from loopcraft.spec.conditions import ALWAYS, Condition, tree, try_parse_condition
from loopcraft.spec.conditions.parser import format_value
from loopcraft.spec.fields import FieldType
from loopcraft.spec.validation.outline import Outline

_ROUND_WORDS = ("passed", "failed", "unsure")
_DECISION_WORDS = ("approved", "rejected")
_NUMBER_SUBJECTS = {
    tree.SCORE: ("Score", "0.8"),
    tree.CONFIDENCE: ("Confidence", "0.8"),
    tree.ROUND: ("Round", "2"),
}


def condition_subjects(outline: Outline, node: str) -> list[dict[str, Any]]:
    """Return what a condition on the node's edges can test, with suggested values."""
    graph = outline.graph
    leading = graph.leading_to([node])
    upstream = [name for name in graph.kinds if name in leading]
    subjects: list[dict[str, Any]] = []
    if node in graph.gates:
        words = _ROUND_WORDS if node in graph.evaluators else _DECISION_WORDS
        subjects += [{"name": word, "label": word.capitalize(), "kind": "word"} for word in words]
    for name, label in (
        (tree.JUDGE_ROUTE, "Judge's route"),
        (tree.ROUTE, "Route"),
    ):
        is_judge_route = name == tree.JUDGE_ROUTE
        setters = [n for n in upstream if (n in graph.evaluators) == is_judge_route]
        setters = [node] if node in setters else setters
        if routes := list(dict.fromkeys(r for setter in setters for r in graph.routes[setter])):
            subjects.append({"name": name, "label": label, "kind": "route", "values": routes})
    for name, (label, value) in _NUMBER_SUBJECTS.items():
        if (graph.gates if name == tree.ROUND else graph.evaluators).intersection(upstream):
            subjects.append({"name": name, "label": label, "kind": "number", "values": [value]})
    for writer in upstream:
        subjects += filter(
            None, (_field_subject(*field) for field in outline.fields(writer).items())
        )
    subjects += [
        {"name": tree.INPUTS + n, "label": f"Input {n}", "kind": "input"} for n in outline.inputs
    ]
    return subjects


def _field_subject(variable: str, field: FieldType) -> dict[str, Any] | None:
    """Return the builder's subject for a field, or None if it cannot be compared."""
    subject: dict[str, Any] = {
        "name": variable,
        "label": variable.removeprefix("nodes.").replace(".output.", " › ", 1),
    }
    if field.choices and not field.may_be_a_number:
        return subject | {"kind": "route", "values": field.choices}
    if field.may_be_a_word:
        return subject | {"kind": "input" if field.may_be_a_number else "text"}
    return subject | {"kind": "number", "values": ["0"]} if field.may_be_a_number else None


def to_builder_rows(when: str) -> dict[str, Any] | None:
    """Return the condition as rows for the builder, or None if it can only be edited as text."""
    condition = try_parse_condition(when)
    joiner = "and"
    parts: Sequence[Condition | None] = [condition]
    if isinstance(condition, tree.Joined):
        joiner, parts = condition.joiner, condition.parts
    elif condition == try_parse_condition(ALWAYS):
        parts = []
    rows = [_builder_row(part) for part in parts]
    return None if None in rows else {"joiner": joiner, "rows": rows}


def _builder_row(part: Condition | None) -> dict[str, str] | None:
    match part:
        case tree.Word(word):
            return {"subject": word, "operator": "is"}
        case tree.Not(tree.Word(word)):
            return {"subject": word, "operator": "not"}
        case tree.Comparison(left, operator, Decimal() as number):
            return {"subject": left.name, "operator": operator, "value": format_value(number)}
        # The builder would write a quoted number back without its quotes.
        case tree.Comparison(left, operator, str(text)) if tree.number_in(text) is None:
            return {"subject": left.name, "operator": operator, "value": text}
    return None
