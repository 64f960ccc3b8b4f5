"""Drafting a loop from a description, on the canvas, in the terminal and through the API."""

import json
from decimal import Decimal

import pytest
from click.testing import CliRunner

from canvas.studio.boards import new_board
from loopcraft.cli.new import command
from loopcraft.gateway.prices import Rates
from loopcraft.runs.budget.monthly_limit import set_limit, spent_this_month
from loopcraft.runs.config.workspace_models import set_price
from loopcraft.runs.models import Loop
from loopcraft.spec.parsing import parse
from loopcraft.spec.validation import validate

pytestmark = pytest.mark.usefixtures("transactional_db")
REPLY = {
    "name": "Apology",
    "inputs": [{"name": "Customer Name", "description": "Who"}, {"name": "issue"}],
    "prompt": 'Write to {{Customer Name}} about {{ order }}, as {"to": ...}. Sign {customer_name}.',
    "checklist": ["- **Under 80 words**", "No exclamation marks", "Does it name {{ order }}?"],
}


def post(client, **body):
    body = {"description": "Short apologies."} | body
    return client.post("/api/v1/loops/draft", body, content_type="application/json")


def test_a_rough_reply_becomes_a_valid_loop_and_is_charged(client, models):
    set_price("openai/writer", Rates(Decimal(1), Decimal(1), None))
    models.script(writer=["Sure!", json.dumps(REPLY)])
    drafted = post(client).json()
    loop = validate(parse(drafted["text"]))
    assert list(loop.inputs) == ["customer_name", "issue", "order"]
    assert loop.nodes["write"].prompt == (
        'Write to {{ customer_name }} about {{ order }}, as {"to": ...}. Sign {{ customer_name }}.'
        "\n\nissue: {{ issue }}"
    )
    assert [(c.id, c.describe()) for c in loop.nodes["review"].rubric.criteria] == [
        ("words", "Has at most 79 words"),
        ("no-exclamation", "Has no exclamation marks"),
        ("order", "Does it name {{ order }}?"),
    ]
    assert loop.settings.has_budget and not Loop.objects.exists()
    assert float(drafted["cost_usd"]) == float(spent_this_month()) == 0.0002
    created = client.post("/api/v1/loops", {"text": drafted["text"]}, "application/json")
    assert created.status_code == 201


@pytest.mark.parametrize(
    ("body", "reply", "status", "message"),
    [
        ({"description": " "}, None, 422, "Describe what"),
        ({"description": "x" * 10_001}, None, 422, "the limit is 10,000"),
        ({"model": "opnai/writer"}, None, 422, "no provider or connection “opnai”"),
        ({"model": "0"}, None, 422, "no model or connection"),
        ({}, REPLY | {"prompt": ""}, 502, "no prompt"),
        ({}, REPLY | {"checklist": []}, 502, "checklist was empty"),
    ],
)
def test_a_bad_description_or_reply_is_an_error(client, models, body, reply, status, message):
    models.script(writer=[json.dumps(reply)])
    response = post(client, **body)
    assert response.status_code == status and message in response.json()["errors"][0]["message"]
    assert bool(models.requests) == bool(reply)


def test_the_loops_budget_and_the_monthly_limit_apply(client, models, edit):
    set_price("openai/writer", Rates(Decimal(100), Decimal(100), None))
    edit(board := new_board(), "change", row=board.key, budget_usd="0.001")
    response = client.post(f"/loops/{board.pk}/describe/", {"description": "Apologies."})
    assert response.status_code == 502 and "budget is left" in response.text
    set_limit("0.001")
    assert "monthly limit" in post(client).text and not models.requests


def test_the_terminal_writes_a_file_and_overwrites_none(models, tmp_path):
    models.script(other=[json.dumps(REPLY)])
    arguments = [str(tmp_path), "--describe", "Short apologies.", "--model", "openai/other"]
    first, second = (CliRunner().invoke(command, arguments) for _ in range(2))
    assert "Drafted “Apology” with openai/other: 100 tokens" in first.output
    loop = validate(parse((tmp_path / "loop.yaml").read_text()))
    assert (loop.nodes["write"].model, loop.description) == ("openai/other", "Short apologies.")
    assert "already exists" in str(second.exception) and len(models.requests) == 1
