"""The MCP server, called through the official client over HTTP and stdio."""

import asyncio
import json
import sys
from base64 import b64encode
from contextlib import asynccontextmanager

import httpx
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from canvas.api.auth import EDITOR, LocalRequest
from canvas.api.errors import ApiError
from loopcraft.auth.accounts import add_person
from loopcraft.auth.tokens import add_token
from tests.support.loops import contains, loop
from tests.support.model_server import Say, refuse
from tests.support.topics import gated_on_a_topic, on_topics

GENERAL = ["list_loops", "run_loop", "judge", "get_run"]


class Site:
    def __init__(self, program):
        self.program, self.url = program, program.serve()[1]
        self.tokens = {}

    def token(self, role):
        if role not in self.tokens:
            self.tokens[role] = self.program("tokens", "add", role, "--role", role).stdout.strip()
        return {"Authorization": f"Bearer {self.tokens[role]}"}

    def rest(self, method, path, role="administrator", **body):
        url, headers = f"{self.url}/api/v1{path}", self.token(role)
        response = httpx.request(method, url, json=body or None, headers=headers, trust_env=False)
        return response.raise_for_status().json()

    def add(self, document, publish=False):
        number = self.rest("POST", "/loops", document=document)["id"]
        if publish:
            self.rest("POST", f"/loops/{number}/publish", version=1)
        return number

    @asynccontextmanager
    async def client(self, role, **options):
        async with (
            httpx2.AsyncClient(headers=self.token(role), trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{self.url}/mcp", http_client=http), **options) as mcp,
        ):
            yield mcp


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert json.loads(result.content[0].text) == result.structured_content
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.structured_content["errors"][0]


def test_an_agent_runs_and_judges_published_loops_over_http(program, models):
    site = Site(program)
    inputs = {"topic": {"description": "What about"}, "tone": {"default": "dry"}}
    notes = site.add(on_topics() | {"id": "notes", "inputs": inputs}, publish=True)
    site.rest(
        "POST", f"/loops/{notes}/versions", document=loop(contains("NEVER")) | {"id": "notes"}
    )
    clash = site.add(on_topics() | {"id": "judge"}, publish=True)
    dotted = site.add(on_topics() | {"id": "ops.report"}, publish=True)
    unpublished = site.add(on_topics())

    async def call_a_loops_tool(mcp):
        tools = {tool.name: tool for tool in (await mcp.list_tools()).tools}
        assert [*tools] == [*GENERAL, "notes", f"judge-loop-{clash}", f"ops_report-loop-{dotted}"]
        schema = tools["notes"].input_schema
        assert schema["required"] == ["topic"]
        assert schema["properties"]["tone"] == {"type": "string", "default": "dry"}
        listed = {row["loop"]: row for row in (await call(mcp, "list_loops"))["loops"]}
        assert (listed["notes"]["inputs"], listed["notes"]["version"]) == (schema, 1)
        assert listed[f"loop-{unpublished}"]["tool"] is None
        [found] = (await call(mcp, "list_loops", q="OPS.report"))["loops"]
        assert (found["id"], found["published"]) == (dotted, 1)

        gate, progress = models.gate(), []
        models.script(writer=["PRIVATE draft", Say("DONE", gate=gate)])

        async def on_progress(done, total, message):
            progress.append((done, message))
            if "1 round judged" in message:
                gate.set()

        run = await mcp.call_tool("notes", {"topic": "tides"}, progress_callback=on_progress)
        run = run.structured_content
        assert (run["status"], run["output"], run["version"]) == ("passed", "DONE", 1)
        assert run == site.rest("GET", f"/runs/{run['run']}")
        assert [done for done, _ in progress] == list(range(1, len(progress) + 1))
        assert run["run"] in progress[0][1] and "PRIVATE" not in str(progress)

    async def call_the_general_tools(mcp):
        gate = models.gate()
        models.script(writer=[Say("DONE", gate=gate)])
        started = await call(mcp, "run_loop", loop=unpublished, inputs={"topic": 7}, wait=0)
        assert started["status"] in ("queued", "running")
        gate.set()
        assert (await call(mcp, "get_run", run=started["run"]))["output"] == "DONE"

        file = {"name": "notes.html", "base64": b64encode(b"<h1>Tides</h1>").decode()}
        judged = await call(mcp, "judge", loop="notes", output="not yet", inputs={"topic": file})
        assert judged["inputs"]["topic"].strip() == "# Tides"
        assert (judged["status"], judged["rounds"][0]["verdicts"][0]["id"]) == ("failed", "DONE")
        assert (await call(mcp, "judge", loop="notes@2", output="NEVER"))["status"] == "passed"

        assert "“topic” is missing" in (await refusal(mcp, "notes"))["message"]
        assert "list_loops" in (await refusal(mcp, "run_loop", loop="nope\0"))["message"]
        assert (await refusal(mcp, "get_run", run="abc", wait=301))["where"] == "wait"
        assert (await refusal(mcp, "get_run", run="abc"))["code"] == "NOT_FOUND"
        models.script(writer=[refuse(400, "too long")])
        assert (await mcp.call_tool("notes", {"topic": "tides"})).is_error

    async def in_both_protocol_eras():
        async with site.client("editor", mode="legacy") as mcp:
            await call_a_loops_tool(mcp)
        async with site.client("editor") as mcp:
            await call_a_loops_tool(mcp)
            await call_the_general_tools(mcp)

    asyncio.run(in_both_protocol_eras())
    traffic = site.rest("GET", f"/loops/{notes}/overview")["runs_by_traffic"]
    assert traffic == {"production": 3, "judged": 2}


def test_mcp_has_the_tokens_roles_limits_and_withholding_of_rest(program, models):
    program.environment |= {"LOOPCRAFT_API_RATE": "20", "LOOPCRAFT_MAX_WAITING": "1"}
    site = Site(program)
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}

    def status(**headers):
        headers |= {"Accept": "application/json, text/event-stream"}
        return httpx.post(
            f"{site.url}/mcp", json=ping, headers=headers, trust_env=False
        ).status_code

    assert (status(), status(Origin="http://localhost:1"), status(Via="proxy")) == (200, 401, 401)
    gated = site.add(gated_on_a_topic() | {"id": "gated"}, publish=True)
    site.add(on_topics(max_rounds=1, on_limit="block") | {"id": "blocks"})
    site.add(on_topics(max_tokens=10) | {"id": "poor"})
    assert (status(), status(Authorization="Bearer lc_wrong")) == (401, 401)
    topic = {"topic": "tides"}

    async def use():
        async with site.client("administrator") as admin, site.client("viewer") as viewer:
            models.script(writer=["PRIVATE draft"])
            waiting = await call(admin, "gated", **topic)
            blocked = await call(admin, "run_loop", loop="blocks", inputs=topic)
            poor = await call(admin, "run_loop", loop="poor", inputs=topic)
            statuses = [run["status"] for run in (waiting, blocked, poor)]
            assert statuses == ["waiting", "blocked", "out_of_budget"] and poor["calls"] == 0
            assert [tool.name for tool in (await admin.list_tools()).tools] == [*GENERAL, "gated"]
            assert (await refusal(admin, "approve", run=waiting["run"]))["code"] == "NOT_FOUND"
            seen = [await call(viewer, "get_run", run=run["run"]) for run in (waiting, blocked)]
            assert seen[1] == site.rest("GET", f"/runs/{blocked['run']}", "viewer")
            assert "PRIVATE" not in str([waiting, blocked, seen])

            assert [t.name for t in (await viewer.list_tools()).tools] == ["list_loops", "get_run"]
            for tool in ("gated", "run_loop", "judge"):
                assert (await refusal(viewer, tool, loop=gated))["code"] == "FORBIDDEN"

            gate, is_waiting = models.gate(), asyncio.Event()
            models.script(writer=[Say("DONE", gate=gate)])

            async def on_progress(*report):
                is_waiting.set()

            arguments = {"loop": "blocks", "inputs": topic}
            held = asyncio.create_task(
                admin.call_tool("run_loop", arguments, progress_callback=on_progress)
            )
            await is_waiting.wait()
            assert (await refusal(admin, "run_loop", **arguments))["code"] == "TOO_MANY_WAITING"
            assert site.rest("GET", "/runs", "viewer")["count"] == 4
            program("tokens", "revoke", "administrator")
            gate.set()
            assert (await held).structured_content["errors"][0]["code"] == "UNAUTHORIZED"

            results = [await viewer.call_tool("list_loops") for _ in range(20)]
            assert results[-1].structured_content["errors"][0]["code"] == "RATE_LIMITED"

    asyncio.run(use())
    runs = httpx.get(f"{site.url}/api/v1/runs", headers=site.token("viewer"), trust_env=False)
    assert runs.status_code == 429


def test_stdio_executes_its_own_runs_and_pauses_them_when_it_closes(program, models, loop_file):
    models.script(writer=["DONE"])
    program("publish", loop_file(on_topics() | {"id": "notes"}))
    command = {"command": sys.executable, "args": ["-m", "loopcraft", "mcp"]}

    async def use():
        async with Client(StdioServerParameters(**command, env=program.environment)) as mcp:
            assert (await call(mcp, "notes", topic="tides"))["output"] == "DONE"
            assert (await call(mcp, "judge", loop="notes", output="no"))["status"] == "failed"
            # The run waits to retry. Resuming it waits out the rest, so keep this short.
            models.script(writer=[refuse(429, **{"Retry-After": "4"})])
            return (await call(mcp, "run_loop", loop="notes", inputs={"topic": "t"}, wait=1))["run"]

    paused = asyncio.run(use())
    assert program.json("runs")[0]["status"] == "queued"
    models.script(writer=["DONE again"])
    assert program.json("resume", paused)["output"] == "DONE again"
    program.environment["LOOPCRAFT_TOKEN"] = "lc_wrong"
    refused = program("mcp")
    assert refused.returncode and "token is wrong" in refused.stderr and not refused.stdout


def test_stdio_has_its_tokens_role_and_needs_a_token_once_there_are_accounts(transactional_db):
    viewer, editor = add_token("reader", "viewer"), add_token("agent", "editor")
    assert EDITOR.check(LocalRequest(None)).role == "editor"
    add_person("ann", "correct horse battery", "administrator")
    assert EDITOR.check(LocalRequest(editor)).name == "token:agent"
    for token, cause in ((None, "set LOOPCRAFT_TOKEN"), ("", "is wrong"), (viewer, "role")):
        with pytest.raises(ApiError, match=cause):
            EDITOR.check(LocalRequest(token))
