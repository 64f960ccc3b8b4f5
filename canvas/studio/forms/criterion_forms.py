"""A form for each kind of criterion. A check's form is generated from the check's class."""

from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django import forms
from pydantic.fields import FieldInfo

from canvas.models import Row
from canvas.studio.forms.base import RowForm
from canvas.studio.forms.fields import (
    Choice,
    Flag,
    Json,
    Line,
    Lines,
    Number,
    OptionalBoolean,
    StoredName,
    Verbatim,
    name_choice,
)
from judges.checks import catalogue
from judges.checks.command import Command
from judges.checks.documentation import summary
from loopcraft.runs.config.tool_registry import COMMANDS


class CriterionForm(RowForm):
    # This base form is used directly only for a check whose plug-in is no longer installed.
    title = "Check"
    icon = "code"
    item_template = "studio/_criterion.html"
    # The template places these itself. The other fields are the criterion's options.
    section_names = ("id", "ask", "weight", "required")

    id = StoredName("Name")
    weight = Number("Weight", "1")
    required = Flag("Required")


_CUTOFF_HELP = "When judged by probability."


class QuestionForm(CriterionForm):
    title = "Question"
    icon = "unsure"

    ask = Verbatim("Question", "Ask a question where yes means pass")
    require_evidence = OptionalBoolean("A pass needs a quote", "Use the rubric's setting")
    cutoff = Number("Cutoff", "0.5", _CUTOFF_HELP)


class SupportForm(CriterionForm):
    title = "Claims are supported"
    icon = "unsure"
    about = "The judge checks each sentence of the draft against the sources."

    supported_by = Lines("By these inputs or references", "one per line", "Or by a source.")
    cutoff = Number("Cutoff", "0.5", _CUTOFF_HELP)


class ScaleForm(CriterionForm):
    title = "Question on a scale"
    icon = "unsure"

    ask = Verbatim("Question", "How clear is it?")
    scale = Lines("Levels, worst first", "one per line")
    pass_level = Number("Level to pass, from 0", "the top one")
    require_evidence = OptionalBoolean("A pass needs a quote", "Use the rubric's setting")


class CommandForm(CriterionForm):
    """The form of a command check. It offers registered commands, and never accepts a typed one."""

    def __init__(self, row: Row, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(row, data)
        self.fields["command"] = name_choice(
            "Command", COMMANDS.all(), row.values.get("command", "")
        )


def _option_field(key: str, option: FieldInfo) -> forms.Field:
    label, kind = option.title or key.replace("_", " ").capitalize(), _plain_type(option.annotation)
    blank = "" if option.is_required() else "optional"
    if kind is bool:
        return Flag(label)
    if kind in (int, float, Decimal):
        return Number(label, blank and ("any" if option.default is None else str(option.default)))
    if get_origin(kind) is Literal:
        return Choice(label, {"": "Choose…"} | {word: word for word in get_args(kind)})
    if get_origin(kind) in (tuple, list):
        return Lines(label, "one per line")
    if isinstance(option.default, str) and option.default:
        return Line(label, option.default)
    return Json(label, blank) if get_origin(kind) is dict else Verbatim(label, blank)


def _plain_type(kind: Any) -> Any:
    """Strip `| None` and `Annotated` from a type."""
    while get_origin(kind) in (Annotated, Union, UnionType):
        kind = get_args(kind)[0]
    return kind


@cache
def criterion_forms() -> dict[str, type[RowForm]]:
    """Return the form class for each kind of criterion."""
    kinds: dict[str, type[RowForm]] = {
        "ask": QuestionForm,
        "scale": ScaleForm,
        "supported_by": SupportForm,
    }
    for name, check in catalogue().items():
        # Options are added to `base_fields` after the class is built, so that an option named
        # “title” does not clash with the form's own `title`.
        base = CommandForm if check is Command else CriterionForm
        form = type(check.__name__, (base,), {"title": check.title, "about": summary(check)})
        options = {key: _option_field(key, option) for key, option in check.options().items()}
        form.base_fields |= options  # type: ignore[attr-defined]
        kinds[name] = form
    return kinds
