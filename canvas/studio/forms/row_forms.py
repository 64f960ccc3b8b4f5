"""The forms of boards, inputs, references, rules and edges, and the lookup of any row's form."""

import re
from collections.abc import Mapping
from typing import Any

from canvas.documents.patterns import count_by_folder
from canvas.models import Board, Criterion, Edge, Input, Node, Reference, Row, Rule
from canvas.studio.forms.base import RowForm
from canvas.studio.forms.criterion_forms import CriterionForm, criterion_forms
from canvas.studio.forms.fields import (
    Choice,
    Flag,
    Line,
    Lines,
    Number,
    StoredName,
    Verbatim,
    name_choice,
)
from canvas.studio.forms.node_forms import NODE_FORMS
from judges.guardrails.guardrails import Guardrails
from judges.rubric.rules import SEVERITIES
from loopcraft.base.formatting import counted
from loopcraft.runs.models import Document
from loopcraft.spec.loop import UNTITLED

# No document can have this name, since a name has no space at its start.
_BY_PATTERN = " pattern"
_GUARDRAIL_ACTIONS = {"": "Off", "warn": "Warn", "redact": "Redact", "block": "Block"}


class BoardForm(RowForm):
    advanced_names = (
        *("max_tokens", "patience", "on_limit", "retries", "timeout_seconds"),
        *("max_tool_calls", "output_artifact", "id", "require_calibration"),
    )
    section_names = (*Guardrails.model_fields, "keep_texts_days", "separate_approver")

    name = Line("Name", UNTITLED)
    description = Verbatim("What it is for", "A sentence for the list of loops")
    max_rounds = Number("Round cap", "rounds")
    budget_usd = Number("Budget, in dollars", "no limit")
    max_tokens = Number("Token budget", "no limit")
    patience = Number("Rounds without gain", "no limit")
    on_limit = Choice("At a limit", {"": "Return the best round", "block": "Withhold the output"})
    retries = Number("Retries per call", "3")
    timeout_seconds = Number("Timeout, in seconds", "automatic")
    max_tool_calls = Number("Max tool calls per run", "no limit")
    output_artifact = Line("The artifact that is the output", "the latest draft")
    id = Line("Id", "none", "The CLI and Python use this id to run the latest version.")
    require_calibration = Flag("Run only with a current calibration")
    personal_data = Choice("Personal data", _GUARDRAIL_ACTIONS)
    secrets = Choice("Secrets", _GUARDRAIL_ACTIONS)
    leaks = Choice("Leaks of prompts, references", _GUARDRAIL_ACTIONS)
    banned_terms = Choice("Banned terms", _GUARDRAIL_ACTIONS)
    terms = Lines("The terms", "one per line")
    allow = Lines("Never personal or secret", "one per line")
    keep_texts_days = Number("Days to keep drafts", "forever", "0 removes them when a run ends.")
    separate_approver = Flag("Whoever starts a run cannot approve it")


class InputForm(RowForm):
    title = "Input"

    name = StoredName("Name")
    type = Choice("Type", {"": "Text or document", "image": "Image"})
    description = Verbatim("Description")
    default = Verbatim("Default", "none")
    trusted = Flag("Part of the prompt: no tags around it")


class ReferenceForm(RowForm):
    title = "Reference"

    path = Choice("Document", {})
    pattern = Line("Pattern", "policies/*.pdf", "* stands for part of a name, and ** for folders.")
    private = Flag("Private: the generator gets no reasons or quotes")

    def __init__(self, row: Row, data: Mapping[str, Any] | None = None) -> None:
        # Both fields edit the row's path.
        if data is not None:
            data = dict(data.items())
            pattern = data.pop("pattern", None)
            if data.get("path") == _BY_PATTERN or (pattern is not None and "path" not in data):
                data["path"] = pattern or ""
        super().__init__(row, data)
        names = list(Document.objects.values_list("name", flat=True))
        path = str(row.values.get("path", ""))
        if path not in names and re.search(r"[*?]", path):
            self.initial, path = row.values | {"path": _BY_PATTERN, "pattern": path}, _BY_PATTERN
        counts = count_by_folder(names)
        if f"{path}/" in counts and path not in names:
            self.initial, path = row.values | {"path": f"{path}/"}, f"{path}/"
        folders = {name: f"{name} ({counted(n, 'document')})" for name, n in sorted(counts.items())}
        labels = {_BY_PATTERN: "Several, by pattern…", **folders}
        self.fields["path"] = name_choice("Document", names, path, labels)


class RuleForm(RowForm):
    title = "Rule"

    pattern = Verbatim("When a failure's reason matches", "a regular expression")
    fix = Verbatim("Tell the generator")
    severity = Choice("Severity", {"" if s == "medium" else s: s.capitalize() for s in SEVERITIES})


class EdgeForm(RowForm):
    when = Verbatim("As text", "true")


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


def build_form(row: Row, data: Mapping[str, Any] | None = None) -> RowForm:
    return form_class(row)(row, data)
