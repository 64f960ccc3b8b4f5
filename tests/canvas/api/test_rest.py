import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from canvas.api.rest import openapi
from loopcraft.auth import accounts
from loopcraft.auth.tokens import add_token, revoke_token
from loopcraft.runs.models import Token
from loopcraft.runs.queries.history import read_result
from tests.support.deciding import fixes
from tests.support.model_server import verdicts
from tests.support.topics import gated_on_a_topic, on_a_topic

PASS, FAIL = verdicts(good="pass"), verdicts(good="fail")
INPUTS = {"inputs": {"topic": "tides"}}


def error_of(response):
    [error, *_] = response.json()["errors"]
    assert set(error) == {"code", "message", "where", "hint"}
    return response.status_code, error["code"]


def test_a_run_gives_the_same_result_as_the_terminal(api, models):
    models.script(writer=["first", "second \0 😀"], judge=[FAIL, PASS])
    run = api.json("POST", f"/loops/{api.loop(on_a_topic())}/runs?wait=5", INPUTS)
    assert (run["status"], run["output"], run["version"]) == ("passed", "second \0 😀", 1)
    result = json.loads(json.dumps(read_result(run["run"]).to_dict()))
    assert {key: run[key] for key in result} == result
    [listed] = api.json("GET", "/runs?status=passed")["items"]
    assert (listed["run"], listed["tokens"]) == (run["run"], 400)
    assert api.json("GET", "/runs?status=error") == {"items": [], "count": 0}
    events = api.json("GET", f"/runs/{run['run']}/events?after=3&limit=2")
    assert [event["seq"] for event in events["items"]] == [4, 5] and events["count"] > 10


def test_a_run_uses_the_requested_version_or_else_the_latest(api, models):
    models.script(writer=["draft"], judge=[FAIL])
    loop_id = api.loop(on_a_topic(max_rounds=1))
    again = api.json(
        "POST", f"/loops/{loop_id}/versions", {"text": json.dumps(on_a_topic(max_rounds=1))}
    )
    newer = api.json("POST", f"/loops/{loop_id}/versions", {"document": on_a_topic(max_rounds=2)})
    assert (again["number"], newer["number"]) == (1, 2)
    runs = [
        api.json("POST", f"/loops/{loop_id}/runs", INPUTS | extra) for extra in ({}, {"version": 1})
    ]
    assert [len(run["rounds"]) for run in runs] == [2, 1]
    assert api("DELETE", f"/loops/{loop_id}").status_code == 204
    assert error_of(api("POST", f"/loops/{loop_id}/runs", INPUTS)) == (404, "NOT_FOUND")
    assert api.json("GET", f"/runs/{runs[0]['run']}")["status"] == "capped"


def test_an_idempotency_key_starts_one_run_for_one_caller_and_one_request(api, models):
    models.script(writer=["draft"], judge=[PASS])
    path = f"/loops/{api.loop(on_a_topic())}/runs"
    first, again = (api.json("POST", path, INPUTS, Idempotency_Key="k")["run"] for _ in range(2))
    assert first == again and len(models.requests) == 2
    other = {"inputs": {"topic": "other"}}
    assert error_of(api("POST", path, other, Idempotency_Key="k")) == (409, "KEY_REUSED")
    api.token = add_token("another", "editor")
    assert api.json("POST", path, INPUTS, Idempotency_Key="k")["run"] != first


def test_validation_names_the_line_and_never_reads_the_servers_files(api, tmp_path):
    text = "loopcraft: 1\nnodes:\n  write: {kind: generator, promt: x}\n"
    errors = api.json("POST", "/validate", {"text": text})["errors"]
    assert any("line 3" in error["where"] and "prompt" in error["hint"] for error in errors)
    assert api("POST", "/loops", {"text": text}).json()["errors"] == errors
    (policy := tmp_path / "policy.md").write_text("private")
    document = on_a_topic()
    document["nodes"]["review"]["rubric"]["references"] = [str(policy)]
    assert api("POST", "/loops", {"document": document}).status_code == 422


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("GET", "/nothing", None, (404, "NOT_FOUND")),
        ("GET", f"/loops/{10**30}", None, (404, "NOT_FOUND")),
        ("GET", f"/loops/{10**30}/versions/1", None, (404, "NOT_FOUND")),
        ("GET", f"/runs?loop={10**30}", None, (422, "INVALID_VALUE")),
        ("POST", "/webhooks", {"url": "http://xn--/x"}, (422, "WRONG_CALL")),
        ("PUT", "/loops", None, (405, "METHOD_NOT_ALLOWED")),
        ("GET", "/loops?limit=201", None, (422, "INVALID_VALUE")),
        ("POST", "/loops", "{", (400, "UNREADABLE")),
        ("POST", "/loops", b"\xff", (400, "UNREADABLE")),
        ("POST", "/loops", '{"text": "\\ud800"}', (400, "UNREADABLE")),
        ("POST", "/loops", '{"document": {"a": NaN}}', (400, "UNREADABLE")),
        pytest.param("POST", "/loops", "[" * 100_000, (400, "UNREADABLE"), id="deep"),
        pytest.param("POST", "/loops", " " * 20_000_001, (413, "TOO_LARGE"), id="large"),
        ("POST", "/loops", "[]", (422, "INVALID_VALUE")),
        ("POST", "/loops/LOOP/runs", {"input": {}}, (422, "INVALID_VALUE")),
        ("POST", "/loops/LOOP/runs", {"inputs": {"topic": True}}, (422, "INVALID_VALUE")),
        ("POST", "/loops/LOOP/runs", {"inputs": {"topc": "x"}}, (422, "WRONG_CALL")),
    ],
)
def test_every_error_has_the_same_shape(api, method, path, body, expected):
    path = path.replace("LOOP", str(api.loop(on_a_topic()))) if "LOOP" in path else path
    assert error_of(api(method, path, body)) == expected


def test_the_api_needs_no_token_on_loopback_until_one_is_created(api):
    assert api("GET", "/loops").status_code == 200
    for header in ("Origin", "Sec_Fetch_Site", "X_Forwarded_For"):
        assert error_of(api("GET", "/loops", **{header: "elsewhere"})) == (401, "UNAUTHORIZED")
    secret = add_token("app", "viewer")
    assert api("GET", "/loops").status_code == 401
    api.token = secret
    assert api("GET", "/loops", X_Forwarded_For="elsewhere").status_code == 200
    assert secret not in str(list(Token.objects.values()))
    revoke_token("app")
    assert api("GET", "/loops").status_code == 401
    api.token = None
    assert api("GET", "/loops").status_code == 401


def test_a_browser_session_does_not_authenticate_api_requests(api):
    api.client.force_login(accounts.add_person("ada", "correct horse battery", "administrator"))
    assert api("GET", "/loops").status_code == 401


def roles_for(method, path):
    """Return the roles allowed on a path, independently of what the operations declare."""
    if path.startswith("/webhooks"):
        return {"administrator"}
    if path.startswith("/approvals"):
        return {"administrator", "approver"} | ({"editor"} if method == "get" else set())
    if "/preferences" in path:
        return {"administrator", "editor"}
    is_a_read = method == "get" or path == "/validate"
    return set(accounts.ROLES) if is_a_read else {"administrator", "editor"}


def test_every_operation_enforces_its_roles(api):
    tokens = {role: add_token(role, role) for role in accounts.ROLES} | {"nobody": None}
    for full_path, operations in openapi()["paths"].items():
        path = re.sub(r"{\w+}", "1", full_path.removeprefix("/api/v1"))
        for method, operation in operations.items():
            admitted = set()
            for role, api.token in tokens.items():
                admitted |= (
                    {role} if api(method.upper(), path).status_code not in (401, 403) else set()
                )
            assert admitted == roles_for(method, path) == set(operation["x-roles"]), (method, path)


def test_a_rate_limited_token_gets_a_retry_after_header(api, monkeypatch):
    monkeypatch.setenv("LOOPCRAFT_API_RATE", "2")
    api.token, other = add_token("eager", "viewer"), add_token("calm", "viewer")
    # Send five requests, because the one-minute window may reset once among them.
    *_, last = (api("GET", "/loops") for _ in range(5))
    refused = last if last.status_code == 429 else api("GET", "/loops")
    assert error_of(refused) == (429, "RATE_LIMITED") and 0 < int(refused["Retry-After"]) <= 60
    api.token = other
    assert api("GET", "/loops").status_code == 200


def test_an_approval_applies_once_to_the_reviewed_text_and_a_viewer_sees_no_draft(api, models):
    models.script(writer=["the secret fix"], judge=[PASS])
    run = api.json("POST", f"/loops/{api.loop(gated_on_a_topic())}/runs", INPUTS)
    assert run["status"] == "waiting" and "secret" not in json.dumps(run)
    api.token, approver = add_token("viewer", "viewer"), add_token("officer", "approver")
    for part in ("events", "stream"):
        assert error_of(api("GET", f"/runs/{run['run']}/{part}")) == (403, "FORBIDDEN")
    api.token, path = approver, f"/approvals/{run['run']}"
    [waiting] = api.json("GET", "/approvals")["items"]
    assert waiting["text"] == "the secret fix" and waiting["calls"]
    assert error_of(api("POST", path, {"approved": True, "digest": "old"})) == (409, "NOT_WAITING")
    decision = {"approved": True, "digest": waiting["digest"]}
    assert api.json("POST", path, decision)["status"] == "finished"
    again = api("POST", path, decision)
    assert again.status_code == 409 and "token:officer" in again.text
    assert fixes(read_result(run["run"])) == ["the secret fix"]


def test_a_dataset_is_created_from_rows_or_a_file_and_a_bad_row_stores_nothing(api):
    loop_id = api.loop(on_a_topic())
    rows = [{"topic": "a"}, {"topic": "b", "extra_criteria": [{"check": "wordz"}]}]
    refused = api("POST", f"/loops/{loop_id}/datasets", {"name": "x", "rows": rows})
    assert refused.status_code == 422 and "wordz" in refused.text
    undecodable = {"file": SimpleUploadedFile("topics.csv", b"topic\n\xff\n")}
    assert (
        api.client.post(
            f"/api/v1/loops/{loop_id}/datasets/upload?encoding=a%00", undecodable
        ).status_code
        == 422
    )
    file = SimpleUploadedFile("topics.csv", "\ufeffTopic;other\ntides;1\nmoons;2\n".encode())
    dataset = api.client.post(f"/api/v1/loops/{loop_id}/datasets/upload", {"file": file}).json()
    assert api.json("GET", f"/loops/{loop_id}/datasets")["items"] == [dataset]
    [row] = api.json("GET", f"/datasets/{dataset['id']}/rows?offset=1")["items"]
    assert row["inputs"] == {"topic": "moons"}


def test_a_batch_takes_its_columns_by_input(api):
    path = f"/loops/{api.loop(on_a_topic())}/batches"
    body = {"rows": [{"Item": "tides", "Shelf": "sea"}], "try_rows": 0}
    assert api.json("POST", path, body | {"columns": {"topic": "Item"}})["counts"] == {"pending": 1}
    assert error_of(api("POST", path, body | {"columns": {"topic": "Aisle"}}))[0] == 422


def test_each_operation_has_an_id_of_its_own():
    ids = [op["operationId"] for path in openapi()["paths"].values() for op in path.values()]
    assert len(set(ids)) == len(ids) and "draft_loop" in ids


def test_loops_are_searched_by_name_and_description(api):
    api.loop(on_a_topic() | {"name": "Tide notes"})
    wanted = api.loop(on_a_topic() | {"name": "Replies", "description": "Answers on tide tables"})
    assert api.json("GET", "/loops?q=TIDE")["count"] == 2
    assert [loop["id"] for loop in api.json("GET", "/loops?q=tide+replies")["items"]] == [wanted]
