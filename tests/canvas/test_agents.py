"""Agents under Settings, on the canvas, in the trace and through the API."""

from decimal import Decimal

import pytest

from canvas.studio.to_document import to_document
from loopcraft.agents.agent import RegisteredAgent
from loopcraft.runs.budget.monthly_limit import set_limit, spent_this_month
from loopcraft.runs.config.tool_registry import AGENTS
from tests.loopcraft.agents.conftest import agent  # noqa: F401
from tests.support.agent_server import with_agent
from tests.support.every_route import Visitor
from tests.support.loops import contains
from tests.support.model_server import Raw
from tests.support.workers import execute_now

SECRET = "agent-secret-5f0c9e71b2d4"
NEW, EDIT = "/settings/new-agent/", "/settings/agents/support/"


@pytest.fixture
def form(agent, transactional_db):  # noqa: F811
    header = {"header_name": ["X-Key", ""], "header_value": [SECRET, ""]}
    return {"name": "support", "url": agent.url, "max_cost": "0.5", "is_safe": "on", **header}


def test_a_stored_header_is_kept_but_never_shown_or_sent_elsewhere(client, form, run, agent):  # noqa: F811
    assert client.post(NEW, form)["Location"] == f"{EDIT}?saved"
    assert SECRET not in client.get(EDIT).text + client.get("/settings/").text
    unchanged = form | {"header_value": ["", ""]}
    moved = client.post(EDIT, unchanged | {"url": f"{agent.url}/other"})
    assert moved.status_code == 400 and "never goes to a new address" in moved.text
    assert client.post(EDIT, unchanged | {"timeout": "20"}).status_code == 302
    agent.script("a")
    run(with_agent(contains("a")))
    assert agent.headers[0]["X-Key"] == SECRET
    client.post(f"{EDIT}delete/")
    assert not AGENTS.all()


def test_a_test_makes_one_call_within_the_monthly_limit(client, form, agent):  # noqa: F811
    body = '{"ask": "{{ prompt }}", "to": "{{ inputs.who }}", "on": "{{ inputs.topic }}"}'
    client.post(NEW, form | {"body": body})
    assert "Test it" in client.get(EDIT).text
    agent.script({"output": "<b>Hi", "cost_usd": 0.25}, {"text": "Hi"})

    def test(**typed):
        return client.post(f"{EDIT}test/", typed).text

    assert "It replied “&lt;b&gt;Hi”" in test(prompt="Greet", inputs="who = Ann")
    assert agent.bodies == [{"ask": "Greet", "to": "Ann", "on": "Greet"}]
    assert agent.headers[0]["X-Key"] == SECRET and spent_this_month() == Decimal("0.25")
    assert "replied with nothing at $.output" in test()
    assert "is not an input" in test(inputs="Ann")
    set_limit("1")
    assert "monthly limit" in test()
    assert len(set(agent.keys)) == len(agent.keys) == 2


def test_it_must_be_declared_safe_to_call_again(client, form):
    del form["is_safe"]
    assert "safe to call again" in client.post(NEW, form).text and not AGENTS.all()


def test_the_browser_cannot_register_or_change_a_function(client, form):
    assert client.post(NEW, form | {"url": "", "function": "json:dumps"}).status_code == 400
    client.post(NEW, form | {"function": "json:dumps"})
    assert AGENTS.get("support").function == ""
    AGENTS.save(function := RegisteredAgent("support", function="json:dumps"))
    assert [client.post(path, form).status_code for path in (NEW, EDIT)] == [400, 404]
    assert AGENTS.get("support") == function


def test_only_an_administrator_registers_one(form):
    administrator, editor = Visitor("administrator"), Visitor("editor")
    assert [one.client.post(NEW, form).status_code for one in (editor, administrator)] == [403, 302]


def test_a_model_and_its_settings_survive_a_switch_to_an_agent(board_of):
    board = board_of(with_agent(keys={"agent": None, "model": "openai/x", "options": {"seed": 1}}))
    row = board.nodes.get(kind="generator")
    for name, keys in [("support", {"agent"}), (None, {"agent", "model", "options"})]:
        row.values["agent"] = name
        row.save()
        assert to_document(board).source.data["nodes"]["write"].keys() == {"kind", "prompt", *keys}


def test_a_token_budget_does_not_lower_its_worst_case(client, form, board_of, models):
    client.post(NEW, form)
    board = board_of(with_agent(contains("a"), max_tokens=0))
    dialog = client.get(f"/loops/{board.pk}/launch/").text
    assert "$1.50" in dialog and "support (agent) · up to $0.50 a call<" in dialog


def test_the_api_runs_it_and_a_viewer_never_reads_its_error(form, agent, board_of, monkeypatch):  # noqa: F811
    monkeypatch.setattr("canvas.api.run_requests.enqueue", execute_now)
    administrator, viewer = Visitor("administrator"), Visitor("viewer")
    administrator.client.post(NEW, form)
    agent.script({"output": "MARK", "sources": ["MARK"]}, Raw(400, "(cannot) revise MARK"))
    board = board_of(with_agent(contains("done"), on_limit="block"))

    result = administrator.client.post(
        f"/api/v1/loops/{board.pk}/runs", {}, "application/json", headers=administrator.headers
    ).json()

    pages = [f"/api/v1/runs/{result['run']}", f"/runs/{result['run']}/"]
    assert "revise MARK" in administrator.read(pages[1])
    for seen in map(viewer.read, pages):
        assert "refused the request (HTTP 400)" in seen and "MARK" not in seen
