"""List the fields of what has no published schema, by using a stored workspace as programs do.

That is `--json` outputs, exports, webhooks, what an agent is sent, and the answers of /v1 and MCP.
"""

import json
import tempfile
from contextlib import closing
from pathlib import Path

from tests.promises import scripted
from tests.promises.client import Client
from tests.promises.workspaces import StoredWorkspace
from tests.support.agent_server import agent_server
from tests.support.model_server import ModelServer
from tests.support.program import Program
from tests.support.receiver import receiver

_WEBHOOK_TYPES = {
    *("run.ended", "run.waiting", "batch.ended", "batch.waiting"),
    *("alert.firing", "alert.resolved"),
}
# A command that starts work prints what its `show` prints, and a run prints a `Result`.
_COMMANDS = (
    *("agents", "commands", "tools", "tokens", "users", "runs", "inbox", "audit verify"),
    *("batches", "batches show 1", "experiments", "experiments show 1"),
    *("calibrations", "calibrations show 5", "calibrations show 6"),
    *("optimizations", "optimizations show 1"),
    *("overview notes --range all", "monitor notes", "publish notes"),
)


def fields_of(path, value):
    """Yield the path of every field in a JSON value."""
    if isinstance(value, list):
        for item in value:
            yield from fields_of(f"{path}[]", item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from fields_of(f"{path}.{key}", inner)


def messages():
    stored = StoredWorkspace("format-2")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(ModelServer()) as models,
        closing(Program(Path(folder), models.environment)) as program,
        agent_server() as agent,
        receiver() as (webhook_url, received),
    ):
        models.script(writer=["DONE"], judge=[scripted.judge])
        agent.script({"output": "DONE"})
        stored.load(program, webhook_url, agent.url)
        for command in _COMMANDS:
            printed = program.json(*command.split())
            assert printed, command
            yield from fields_of(f"loopcraft {command} --json: ", printed)

        # The stored agent's secrets are bound to its stored address, so register it again.
        added = program("agents", "add", "support", "--url", agent.url, "--max-cost", "0.01")
        assert added.returncode == 0, added.stderr
        _, address = program.serve()
        with closing(Client(address, stored.facts["token"], stored.facts["password"])) as client:
            yield from _exports(client)
            yield from _chat_answers(client)
            yield from _mcp_results(client)
            yield from _webhooks(client, received)
        yield from fields_of("agent request: ", agent.bodies[0] | {"inputs": {}})


def _exports(client):
    for path in ("/batches/1/export", "/experiments/1/export"):
        header = client.call(f"/api/v1{path}?format=csv").text.lstrip("\ufeff").splitlines()[0]
        for position, name in enumerate(header.split(","), start=1):
            yield f"{path}: {name} is column {position}"


def _chat_answers(client):
    requests = {
        "/v1/chat/completions": {"messages": [{"role": "user", "content": "Hello."}]},
        "/v1/responses": {"input": "Hello."},
    }
    yield from fields_of("/v1/models: ", client.call("/v1/models").json())
    for path, body in requests.items():
        response = client.call(path, {"model": "support", **body})
        yield from fields_of(f"{path}: ", response.json())
        yield from (f"{path}: header {h}" for h in response.headers if h.startswith("x-loopcraft"))


def _mcp_results(client):
    calls = {"list_loops": {}, "run_loop": {"loop": "support", "inputs": {"topic": "Hello."}}}
    for name, arguments in calls.items():
        params = {"name": name, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        text = client.call("/mcp", message, headers=accept).text
        result = json.loads(text[text.index("{") :])["result"]
        assert not result["isError"], result
        fields = fields_of(f"MCP {name}: ", result["structuredContent"])
        yield from (field for field in fields if ".properties." not in field)


def _webhooks(client, received):
    """Cause a webhook of every type, and yield the fields of each."""
    ids = {loop["name"]: loop["id"] for loop in client.api("/loops")["items"]}
    client.api(f"/loops/{ids['A fix']}/runs", {})
    client.api(f"/loops/{ids['A fix']}/batches", {"rows": [{"note": "one"}]})
    client.api(f"/loops/{ids['Support']}/batches", {"rows": [{"topic": "one"}]})
    monitor = f"/loops/{ids['Support']}/monitor"
    for limit in (0.000001, 100):
        client.api(monitor, {"max_spend_usd": limit}, "PATCH")
    awaited = set(_WEBHOOK_TYPES)
    while awaited:
        message = json.loads(received.get(timeout=60)[1])
        awaited.discard(message["type"])
        yield from fields_of(f"webhook {message['type']}: ", message)
