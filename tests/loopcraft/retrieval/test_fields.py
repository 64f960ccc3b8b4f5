"""A field of a node's JSON, in a prompt, an action's arguments and an edge."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import loopcraft
from loopcraft import gallery
from loopcraft.cli import new
from loopcraft.files.documents import read_document
from loopcraft.runs.governance import approvals
from tests.support.deciding import decide, fixes
from tests.support.loops import action, approval, graph, writer
from tests.support.model_server import prompt_of, verdicts
from tests.support.problems import errors_in, warnings_in

SCHEMA = {
    "type": "object",
    "required": ["total", "count", "kind", "paid", "supplier", "items"],
    "properties": {
        "total": {"type": "number"},
        "count": {"type": "integer"},
        "kind": {"enum": ["invoice", "credit note"]},
        "paid": {"type": "boolean"},
        "supplier": {"$ref": "#/$defs/party"},
        "items": {"type": "array", "items": {"type": "string"}},
        "discount": {"anyOf": [{"type": "number"}, {"type": "null"}]},
    },
    "$defs": {
        "party": {
            "type": "object",
            "required": ["name"],
            "properties": {"name": {"type": "string"}, "parent": {"$ref": "#/$defs/party"}},
        }
    },
}
INVOICE = {
    "total": 500.01,
    "count": 2,
    "kind": "credit note",
    "paid": False,
    "supplier": {"name": "Café {{ limit }}"},
    "items": ["ink", "paper"],
    "discount": None,
}


def branching(*conditions, prompt="Next."):
    """Build a loop whose conditions lead to `next`. In them, `$` is the extracted JSON."""
    nodes = {"extract": writer(output_schema=SCHEMA), "next": writer(prompt)}
    edges = [f"extract next {when}" for when in conditions or [""]]
    edges += ["extract finish"] if len(conditions) == 1 else []
    text = json.dumps(graph(nodes, *edges, "next finish", inputs=["limit"]))
    return json.loads(text.replace("$.", "nodes.extract.output."))


@pytest.mark.parametrize(
    ("when", "is_taken"),
    [
        ("$.total > 500", True),
        ("500.01 < $.total", False),
        ("$.total == inputs.limit and $.count <= 2", True),
        ("$.paid == false and $.kind == 'credit note'", True),
        ("$.items.1 == paper and $.supplier.name != x", True),
        ("$.discount < 1 or $.items.5 != a or $.supplier.parent.name == a", False),
    ],
)
def test_an_edge_reads_a_field(run, models, when, is_taken):
    models.script(writer=[f"```json\n{json.dumps(INVOICE)}\n```", "Done."])

    result = run(branching(when), limit="500.010")

    assert (result.output == "Done.") is is_taken


def test_a_prompt_gets_each_kind_of_field_as_text(run, models):
    models.script(writer=[json.dumps(INVOICE), "Done."])
    prompt = "{{ $.supplier.name }}|{{ $.total }}|{{ $.paid }}|{{ $.items }}|{{ $.discount }}."

    run(branching(prompt=prompt), limit="1")

    assert prompt_of(models.requests[1]) == 'Café {{ limit }}|500.01|false|["ink", "paper"]|.'


def test_a_number_keeps_every_digit_that_was_written(run, models):
    written = json.dumps(INVOICE).replace("500.01", "12345678901234567.80")
    models.script(writer=[written, "Done."])

    run(branching("$.total < 12345678901234567.9", prompt="Pay {{ $.total }}."), limit="1")

    assert prompt_of(models.requests[1]) == "Pay 12345678901234567.80."


def test_a_small_number_is_not_rewritten_with_an_exponent(run, models):
    models.script(writer=[json.dumps(INVOICE).replace("500.01", "0.00000025"), "Done."])

    run(branching("$.total > 0", prompt="Pay {{ $.total }}."), limit="1")

    assert prompt_of(models.requests[1]) == "Pay 0.00000025."


def test_an_action_gets_the_fields_of_the_text_that_was_approved(run, models):
    apply = action(device="{{ nodes.write.output.count }}", fix="{{ nodes.write.output.kind }}")
    nodes = {"write": writer(output_schema=SCHEMA), "sign_off": approval(), "apply": apply}
    models.script(writer=[json.dumps(INVOICE)])

    for change, fix in (({"kind": "invoice"}, "invoice"), ({"paid": True}, "credit note")):
        waiting = run(graph(nodes))
        [call] = approvals.pending(waiting.run).request.deeds
        assert call.arguments == {"device": "2", "fix": "credit note"}
        assert fixes(decide(waiting, edited=json.dumps(INVOICE | change))) == [fix]


@pytest.mark.parametrize(
    ("when", "code", "words"),
    [
        ("$.totl > 5", "UNKNOWN_FIELD", "has no field “totl”. Did you mean “total”?"),
        ("$.items.name == a", "UNKNOWN_FIELD", "as in items.0"),
        ("nodes.next.output.total > 5", "UNKNOWN_FIELD", "“next” has no output_schema"),
        ("nodes.extrct.output.total > 5", "UNKNOWN_FIELD", "Did you mean “extract”?"),
        ("nodes.extract.output > 5", "UNKNOWN_VARIABLE", "one field of a node's JSON"),
        ("$.supplier.name > 5", "WRONG_FIELD_TYPE", "“supplier.name” is text, not a number"),
        ("$.total == big", "WRONG_FIELD_TYPE", "is a number, so it never equals “big”"),
        ("$.supplier == a", "WRONG_FIELD_TYPE", "is an object, which cannot be compared"),
        ("$.kind == invoce", "WRONG_FIELD_TYPE", "Did you mean “invoice”?"),
        ("$.paid == True", "WRONG_FIELD_TYPE", "Did you mean “true”?"),
    ],
)
def test_a_condition_is_checked_against_the_schema(when, code, words):
    [problem] = errors_in(branching(when))
    assert problem.code == code and words in str(problem)


def test_a_field_must_exist_in_a_prompt_and_be_written_before_an_edge():
    [problem] = errors_in(branching(prompt="{{ $.supplier.nme }}"))
    assert (problem.code, problem.place) == ("UNKNOWN_FIELD", ("nodes", "next", "prompt"))

    nodes = {"first": writer(), "extract": writer(output_schema=SCHEMA)}
    edges = ["first extract nodes.extract.output.total > 1", "first finish", "extract finish"]
    assert [p.code for p in errors_in(graph(nodes, *edges))] == ["IMPOSSIBLE_CONDITION"]


@pytest.mark.parametrize(
    ("conditions", "codes"),
    [
        (["$.paid == true", "$.paid == false"], []),
        (["$.count <= 2", "$.count >= 3"], []),
        (["$.total <= 2", "$.total >= 3"], ["UNCOVERED_CASE"]),
        (["$.discount > 2"], ["OPTIONAL_FIELD"]),
    ],
)
def test_warnings_follow_the_schema(conditions, codes):
    assert [warning.code for warning in warnings_in(branching(*conditions))] == codes


def test_the_invoice_template_reads_its_pdf_and_sends_a_large_total_to_a_person(
    transactional_db, models, tmp_path
):
    CliRunner().invoke(new.command, ["invoice", str(tmp_path)])
    text = read_document(Path(tmp_path, "invoice.pdf"))
    assert text.strip() == gallery.template("invoice").loop.inputs["invoice"].default
    details = {"supplier": "Alder Street Print Works", "number": "INV-2048", "currency": "EUR"}
    totals = [json.dumps(details | {"total": total}) for total in (77.04, 770.4, 102)]
    models.script(writer=totals, judge=[verdicts(total="pass")])

    large, small = (loopcraft.run(tmp_path / "invoice.yaml") for _ in range(2))

    assert (large.status, len(large.rounds), small.status) == ("waiting", 2, "passed")
    assert "Print Works asks for 770.4 EUR" in approvals.pending(large.run).request.message
