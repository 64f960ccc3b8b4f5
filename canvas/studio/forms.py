"""A form for each kind of row."""

from collections.abc import Mapping
from typing import Any

from canvas.models import Board, Criterion, Edge, Input, Node, Reference, Row, Rule
from canvas.studio.criterion_forms import CriterionForm, criterion_forms
from canvas.studio.fields import Choice, Flag, Line, Lines, Number, Prompt, Verbatim
from canvas.studio.row_form import RowForm
from judges.rules import SEVERITIES
from loopcraft.runs.models import Document
from loopcraft.spec.conditions import ALWAYS
from loopcraft.spec.loop import UNTITLED

WHEN_IN_WORDS = {
    "passed": "When the round passed",
    "failed": "When the round failed",
    "unsure": "When the judge was unsure",
    ALWAYS: "Always",
}


class BoardForm(RowForm):
    folded = (
        *("description", "max_tokens", "patience", "on_limit", "retries", "timeout_seconds"),
        "require_calibration",
    )

    name = Line("Name", UNTITLED)
    max_rounds = Number("Round cap", "rounds")
    budget_usd = Number("Budget, in dollars", "no limit")
    description = Verbatim("Description")
    max_tokens = Number("Token budget", "no limit")
    patience = Number("Rounds without gain", "no limit")
    on_limit = Choice("At a limit", {"": "Return the best round", "block": "Withhold the output"})
    retries = Number("Retries per call", "3")
    timeout_seconds = Number("Timeout, in seconds", "automatic")
    require_calibration = Flag("Run only with a current calibration")


class InputForm(RowForm):
    title = "Input"

    name = Line("Name")
    description = Verbatim("Description")
    default = Verbatim("Default", "none")
    trusted = Flag("Part of the prompt: no tags around it")


class NodeForm(RowForm):
    name = Line("Name")
    model = Line("Model", help_text="A connection, a litellm name such as openai/gpt-4o, or local.")
    model.widget.attrs["list"] = "models"
    max_output_tokens = Number("Most tokens per reply", "automatic")
    temperature = Number("Temperature", "automatic")


class GeneratorForm(NodeForm):
    title = "Generator"
    folded = ("system", "max_output_tokens", "temperature")

    prompt = Prompt("Prompt", "What should the model write?")
    system = Verbatim("System prompt", "none")


class EvaluatorForm(NodeForm):
    title = "Evaluator"
    folded = (
        *("threshold", "min_confidence", "require_evidence", "one_call_each"),
        *("models", "samples", "vote", "max_output_tokens", "temperature", "min_agreement"),
    )

    method = Choice("Judges by", {"": "A checklist", "holistic": "One overall verdict"})
    instructions = Verbatim("Instructions", "What makes a draft good enough?")
    routes = Lines("Routes, the passing one first", "accept\nrevise")
    threshold = Number("Score to pass, 0 to 1", "1")
    min_confidence = Number("Least confidence, 0 to 1", "any", "It is not a probability.")
    min_agreement = Number("Agreement to be calibrated", "0.8", "With over ten examples.")
    require_evidence = Flag("A pass needs a quote")
    one_call_each = Flag("One call per question")
    models = Lines("A panel of models, in place of one", "one a line")
    samples = Number("Samples from each model", "1")
    vote = Choice("Vote", {"": "Majority", "unanimity": "Unanimity"})


class ReferenceForm(RowForm):
    title = "Reference"

    path = Choice("Document", {})
    private = Flag("Private: the generator gets no reasons or quotes")

    def __init__(self, row: Row, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(row, data)
        names = {name: name for name in Document.objects.values_list("name", flat=True)}
        path = row.values.get("path", "")
        missing = {} if path in names else {path: f"{path} (missing)" if path else "Choose…"}
        self.fields["path"] = Choice("Document", missing | dict(sorted(names.items())))


class RuleForm(RowForm):
    title = "Rule"

    pattern = Verbatim("When a failure's reason matches", "a regular expression")
    fix = Verbatim("Tell the generator")
    severity = Choice("Severity", {s * (s != "medium"): s.capitalize() for s in SEVERITIES})


class EdgeForm(RowForm):
    when = Choice("Taken", WHEN_IN_WORDS)


NODE_FORMS: dict[str, type[RowForm]] = {"generator": GeneratorForm, "evaluator": EvaluatorForm}
_ROW_FORMS: dict[type[Row], type[RowForm]] = {
    Board: BoardForm,
    Input: InputForm,
    Edge: EdgeForm,
    Reference: ReferenceForm,
    Rule: RuleForm,
}


def form_class(row: Row) -> type[RowForm]:
    if isinstance(row, Node):
        return NODE_FORMS[row.kind]
    if isinstance(row, Criterion):
        return criterion_forms().get(row.kind, CriterionForm)
    return _ROW_FORMS[type(row)]


def form_of(row: Row, data: Mapping[str, Any] | None = None) -> RowForm:
    return form_class(row)(row, data)
