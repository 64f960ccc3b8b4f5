"""A form for each kind of row. A check's form comes from its class."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Literal, get_args, get_origin

from django import forms
from pydantic.fields import FieldInfo

from canvas.models import Board, Criterion, Edge, Input, Node, Row
from canvas.studio.fields import Choice, Flag, Json, Line, Lines, Number, Prompt, Verbatim
from judges.checks import CHECKS
from loopcraft.spec.conditions import ALWAYS
from loopcraft.spec.loop import UNTITLED


class RowForm(forms.Form):
    title: ClassVar[str]
    # Shown only on request, or when one has a problem.
    folded: ClassVar[tuple[str, ...]] = ()

    def __init__(self, row: Row, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data, initial=row.values, auto_id=f"{row.key}-%s", label_suffix="")
        self.row = row

    def main_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.folded]

    def folded_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.folded]

    def save(self) -> None:
        """Only the fields that were sent: the rest may have been changed in another tab."""
        self.full_clean()
        values = self.row.values | {k: v for k, v in self.cleaned_data.items() if k in self.data}
        self.row.values = {name: value for name, value in values.items() if value is not None}
        self.row.save()


class BoardForm(RowForm):
    folded = ("description", "max_tokens", "patience", "on_limit", "retries", "timeout_seconds")

    name = Line("Name", UNTITLED)
    max_rounds = Number("Round cap", "rounds")
    budget_usd = Number("Budget, in dollars", "no limit")
    description = Verbatim("Description")
    max_tokens = Number("Token budget", "no limit")
    patience = Number("Rounds without gain", "no limit")
    on_limit = Choice("At a limit", {"": "Return the best round", "block": "Withhold the output"})
    retries = Number("Retries per call", "3")
    timeout_seconds = Number("Timeout, in seconds", "automatic")


class InputForm(RowForm):
    title = "Input"

    name = Line("Name")
    description = Verbatim("Description")
    default = Verbatim("Default", "none")


class NodeForm(RowForm):
    name = Line("Name")
    model = Line("Model", help_text="A litellm name, such as openai/gpt-4o-mini, or local.")
    max_output_tokens = Number("Most tokens per reply", "automatic")
    temperature = Number("Temperature", "automatic")


class GeneratorForm(NodeForm):
    title = "Generator"
    folded = ("system", "max_output_tokens", "temperature")

    prompt = Prompt("Prompt", "What should the model write?")
    system = Verbatim("System prompt", "none")


class EvaluatorForm(NodeForm):
    title = "Evaluator"
    folded = ("threshold", "max_output_tokens", "temperature")

    threshold = Number("Score to pass, 0 to 1", "1")


class EdgeForm(RowForm):
    when = Choice(
        "Taken",
        {
            "passed": "When the round passed",
            "failed": "When the round failed",
            "unsure": "When the judge was unsure",
            ALWAYS: "Always",
        },
    )


class CriterionForm(RowForm):
    folded = ("id", "weight", "required")

    id = Line("Name")
    weight = Number("Weight", "1")
    required = Flag("Required")


class QuestionForm(CriterionForm):
    title = "Question"

    ask = Verbatim("Question", "Ask something to which yes is a pass")


class ScaleForm(CriterionForm):
    title = "Question on a scale"

    ask = Verbatim("Question", "How clear is it?")
    scale = Lines("Levels, worst first", "one a line")
    pass_level = Number("Level to pass, from 0", "the top one")


def _option_field(option: FieldInfo) -> forms.Field:
    label, kind = option.title or "", option.annotation
    if kind is bool:
        return Flag(label)
    if kind == int | None:
        return Number(label, "any" if option.default is None else str(option.default))
    if get_origin(kind) is Literal:
        return Choice(label, {"": "Choose…"} | {word: word for word in get_args(kind)})
    if get_origin(kind) is tuple:
        return Lines(label, "one a line")
    return Verbatim(label) if kind is str else Json(label, "optional")


@cache
def criterion_forms() -> dict[str, type[RowForm]]:
    kinds: dict[str, type[RowForm]] = {"ask": QuestionForm, "scale": ScaleForm}
    for name, check in CHECKS.items():
        fields = {key: _option_field(option) for key, option in check.options().items()}
        kinds[name] = type(check.__name__, (CriterionForm,), {"title": check.title, **fields})
    return kinds


NODE_FORMS: dict[str, type[RowForm]] = {"generator": GeneratorForm, "evaluator": EvaluatorForm}
_ROW_FORMS: dict[type[Row], type[RowForm]] = {Board: BoardForm, Input: InputForm, Edge: EdgeForm}


def form_of(row: Row, data: Mapping[str, Any] | None = None) -> RowForm:
    if isinstance(row, Node):
        return NODE_FORMS[row.kind](row, data)
    if isinstance(row, Criterion):
        return criterion_forms()[row.kind](row, data)
    return _ROW_FORMS[type(row)](row, data)
