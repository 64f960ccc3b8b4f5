"""A form for each kind of row."""

from collections.abc import Mapping
from typing import Any

from django import forms

from canvas.models import Board, Criterion, Edge, Input, Node, Reference, Row, Rule
from canvas.studio.criterion_forms import CriterionForm, criterion_forms
from canvas.studio.fields import (
    Choice,
    Flag,
    Json,
    Line,
    Lines,
    Number,
    Pairs,
    Prompt,
    Verbatim,
    one_of,
)
from canvas.studio.row_form import RowForm
from judges.guardrails import Guardrails
from judges.rules import SEVERITIES
from loopcraft.runs.models import Document
from loopcraft.runs.registry import tools_for_actions
from loopcraft.spec.loop import UNTITLED

_MEASURES = {"": "Off", "warn": "Warn", "redact": "Redact", "block": "Block"}


class BoardForm(RowForm):
    folded = (
        *("description", "max_tokens", "patience", "on_limit", "retries", "timeout_seconds"),
        *("max_tool_calls", "output_artifact", "id", "require_calibration"),
    )
    apart = (*Guardrails.model_fields, "keep_texts_days", "separate_approver")

    name = Line("Name", UNTITLED)
    max_rounds = Number("Round cap", "rounds")
    budget_usd = Number("Budget, in dollars", "no limit")
    description = Verbatim("Description")
    max_tokens = Number("Token budget", "no limit")
    patience = Number("Rounds without gain", "no limit")
    on_limit = Choice("At a limit", {"": "Return the best round", "block": "Withhold the output"})
    retries = Number("Retries per call", "3")
    timeout_seconds = Number("Timeout, in seconds", "automatic")
    max_tool_calls = Number("Most tool calls in a run", "no limit")
    output_artifact = Line("The artifact that is the output", "the latest draft")
    id = Line("Id", "none", "The terminal and Python run its latest version by this.")
    require_calibration = Flag("Run only with a current calibration")
    personal_data = Choice("Personal data", _MEASURES)
    secrets = Choice("Secrets", _MEASURES)
    leaks = Choice("Leaks of prompts, references", _MEASURES)
    banned_terms = Choice("Banned terms", _MEASURES)
    terms = Lines("The terms", "one a line")
    allow = Lines("Never personal or secret", "one a line")
    keep_texts_days = Number("Days to keep drafts", "for good", "0 removes them as a run ends.")
    separate_approver = Flag("Whoever starts a run cannot approve it")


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
    folded = (
        *("system", "max_output_tokens", "temperature", "drafts", "plan"),
        *("artifact", "output_schema"),
    )
    apart = ("allow", "exclude", "first", "max_steps", "deadline_seconds", "approve_all")

    prompt = Prompt("Prompt", "What should the model write?")
    system = Verbatim("System prompt", "none")
    drafts = Number("Drafts a round", "1", "The evaluator keeps the best.")
    plan = Flag("Plan before writing")
    artifact = Line("Save the text as", "a file name, such as report.md")
    output_schema = Json("Output contract, a JSON Schema", "none")
    allow = Lines("Allowed", "one a line; * is all")
    exclude = Lines("Excluded", "one a line")
    first = Line("Must be called first", "none")
    first.widget.attrs["list"] = "tools"
    max_steps = Number("Most steps a round", "5")
    deadline_seconds = Number("Seconds to approve a call", "no deadline")
    approve_all = Flag("Even calls that only read need an approval")

    def main_fields(self) -> list[forms.BoundField]:
        # A pattern's instructions are all in there.
        return super().main_fields() + [self["system"]] * ("system" in self.initial)

    def folded_fields(self) -> list[forms.BoundField]:
        shown = self.initial.keys() & {"system"}
        return [field for field in super().folded_fields() if field.name not in shown]


class RouterForm(NodeForm):
    title = "Router"
    folded = ("max_output_tokens", "temperature")

    ask = Verbatim("Question for the model", "With none, the edges test the inputs.")
    routes = Lines("Routes that it chooses from", "one a line")


class ApprovalForm(RowForm):
    title = "Approval"
    folded = ("deadline_seconds", "max_rounds")

    name = Line("Name")
    message = Verbatim("Question for the person", "May this go on?")
    deadline_seconds = Number("Seconds until it is rejected", "no deadline")
    max_rounds = Number("Most times to ask", "the loop's round cap")


class ActionForm(RowForm):
    title = "Action"

    name = Line("Name")
    tool = Choice("Tool", {})
    arguments = Pairs("Arguments", "name: value, one a line")

    def __init__(self, row: Row, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(row, data)
        self.fields["tool"] = one_of("Tool", tools_for_actions(), row.values.get("tool", ""))


class EvaluatorForm(NodeForm):
    title = "Evaluator"
    folded = (
        "max_rounds",
        *("threshold", "min_confidence", "require_evidence", "one_call_each"),
        *("models", "samples", "vote", "max_output_tokens", "temperature", "min_agreement"),
    )

    method = Choice("Judges by", {"": "A checklist", "holistic": "One overall verdict"})
    instructions = Verbatim("Instructions", "What makes a draft good enough?")
    routes = Lines("Routes, the passing one first", "accept\nrevise")
    max_rounds = Number("Its own round cap", "the loop's")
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
        names = Document.objects.values_list("name", flat=True)
        self.fields["path"] = one_of("Document", names, row.values.get("path", ""))


class RuleForm(RowForm):
    title = "Rule"

    pattern = Verbatim("When a failure's reason matches", "a regular expression")
    fix = Verbatim("Tell the generator")
    severity = Choice("Severity", {s * (s != "medium"): s.capitalize() for s in SEVERITIES})


class EdgeForm(RowForm):
    when = Verbatim("As text", "true")


NODE_FORMS: dict[str, type[RowForm]] = {
    "generator": GeneratorForm,
    "evaluator": EvaluatorForm,
    "router": RouterForm,
    "approval": ApprovalForm,
    "action": ActionForm,
}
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
