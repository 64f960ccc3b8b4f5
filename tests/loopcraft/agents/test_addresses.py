"""An agent's address with a query, which may hold a key."""

import pytest

from loopcraft.runs.config.tool_registry import AGENTS
from loopcraft.runs.models import Call, Event, Registration
from tests.support.agent_server import with_agent
from tests.support.loops import contains
from tests.support.model_server import Raw

KEY = "5f0c9e71b2d4a8e3"
QUERY = f"sv=1.0&sig={KEY}%2B%3D&x=a+b"
SHOWN = "sv=[hidden]&sig=[hidden]&x=[hidden]"


@pytest.mark.parametrize(
    ("query", "shown"), [(QUERY, SHOWN), (KEY, "[hidden]"), (f"{KEY}==", "[hidden]")]
)
def test_a_query_is_sent_as_typed_and_never_shown(run, agent, register, command, query, shown):
    done = register("--url", f"{agent.url}?{query}")
    agent.script("a")

    assert run(with_agent(contains("a"))).status == "passed"

    assert agent.paths == [f"/agent?{query}"]
    assert command("agents", "--json").printed[0]["url"] == f"{agent.url}?{shown}"
    assert KEY not in done.output + str(list(Registration.objects.values()))


@pytest.mark.parametrize(
    "reply",
    [
        Raw(404, f"Cannot POST /agent?{QUERY}"),
        Raw(401, f"The signature {KEY}+= has expired"),
        Raw(308, "", {"Location": f"/agent/?{QUERY}"}),
        {"output": f"I was called with {KEY}+="},
    ],
    ids=["path", "decoded value", "redirect", "output"],
)
def test_a_key_that_the_agent_repeats_is_hidden(run, agent, register, reply):
    register("--url", f"{agent.url}?{QUERY}")
    agent.script(reply)

    result = run(with_agent(contains("called")))

    assert "[hidden]" in f"{result.reason} {result.output}"
    assert KEY not in str([result, *Event.objects.values(), *Call.objects.values()])


def test_the_form_keeps_a_stored_query_only_for_the_same_address(client, run, agent, register):
    register("--url", f"{agent.url}?{QUERY}")
    page, form = "/settings/agents/support/", {"url": f"{agent.url}?{SHOWN}", "is_safe": "on"}
    assert KEY not in client.get(page).text + client.get("/settings/").text

    for changed in (f"{agent.url}/other?{SHOWN}", form["url"].replace("x=[hidden]", "x=2")):
        refused = client.post(page, form | {"url": changed})
        assert refused.status_code == 400 and "Enter the whole address again" in refused.text
    assert client.post(page, form | {"timeout": "20"}).status_code == 302
    agent.script("a")
    run(with_agent(contains("a")))
    client.post(page, form | {"url": agent.url})
    run(with_agent(contains("a")))

    assert agent.paths == [f"/agent?{QUERY}", "/agent"]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (f"?code={KEY} x", "a space as %20"),
        (f"?code={KEY}é", "ASCII"),
        (f"?code={KEY}#top", "write “#” as %23"),
        ("?code=[hidden]", "Enter the whole address again"),
    ],
)
def test_a_bad_query_is_refused_without_being_quoted(command, agent, ending, message):
    done = command("agents", "add", "support", "--url", agent.url + ending)
    assert done.exit_code == 2 and message in done.output and KEY not in done.output
    assert not AGENTS.all()
