"""Access to every route and the websocket, for each role and for anonymous visitors."""

import re

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from canvas.access.rules import RULES
from canvas.urls import websockets
from loopcraft.asgi import application
from loopcraft.auth import accounts
from loopcraft.runs.governance import approvals
from tests.support.deciding import fixes
from tests.support.loops import gated, graph, writer
from tests.support.workers import execute_now

PASSWORD = "correct horse battery"
EVERYONE = {"anonymous", *accounts.ROLES}
SIGNED_IN = set(accounts.ROLES)
EDITORS, APPROVERS = {"editor", "administrator"}, {"approver", "administrator"}


@pytest.fixture
def clients(transactional_db):
    found = {"anonymous": Client()}
    for role in reversed(accounts.ROLES):
        found[role] = Client()
        found[role].force_login(accounts.add_person(role, PASSWORD, role))
    return found


def routes(patterns, prefix=""):
    for pattern in patterns:
        if getattr(pattern, "namespace", None):
            # The API, which authenticates with tokens and has its own tests.
            continue
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield pattern, "/" + re.sub(r"<[^>]+>", "1", prefix + str(pattern.pattern))


PUBLIC = "/healthz /session/ /sign-in/ /sign-out/ /api/v1/docs /api/v1/openapi.json"
# The pages that a viewer may open, with 1 for every parameter. Any other GET needs an editor.
READABLE = """
    / /schema.json /loops/ /loops/templates/ /runs/ /jobs/1/ /documents/ /documents/1/
    /loops/1/ /loops/1/panel/ /loops/1/state/ /loops/1/overview/ /loops/1/runs/ /loops/1/use/
    /loops/1/versions/ /loops/1/export/ /loops/1/experiments/ /loops/1/calibration/
    /loops/1/calibration/1/ /loops/1/calibration/1/queue/ /loops/1/calibration/1/examples/1/
    /runs/1/ /runs/1/updates/ /runs/1/calls/1/ /runs/1/experiment/
    /runs/1/compare/ /runs/1/export/ /runs/1/artifacts.zip /runs/1/artifacts/1
    /experiments/1/ /experiments/1/rows/ /experiments/1/compare/ /experiments/1/export.1
    /loops/1/batches/ /batches/1/ /batches/1/rows/1/ /batches/1/export.1 /runs/1/batch/
    /loops/1/rubric/ /loops/1/rubric/grid/ /loops/1/rubric/details/
    /experiments/1/rows/1/ /experiments/datasets/1/ /experiments/prompts/1/
    /jobs/1/texts/1/ /experiments/datasets/1/rows/1/
"""


def allowed_roles(path, method):
    """Return who may use a route. This is written by path, independently of the rules' table."""
    if path in PUBLIC.split():
        return EVERYONE
    if path.startswith("/settings/"):
        return {"administrator"}
    if path.startswith("/audit/"):
        return APPROVERS
    if path.startswith("/inbox/"):
        return APPROVERS if method == "post" else APPROVERS | EDITORS
    if path.startswith("/images/") and method == "get":
        # A viewer may open only the image of a trace that they can read, and this one has no run.
        return APPROVERS | EDITORS
    if path == "/account/" or "/preview/" in path:
        return SIGNED_IN
    return SIGNED_IN if method == "get" and path in READABLE.split() else EDITORS


def test_every_route_has_an_access_rule_and_enforces_it(clients, monkeypatch):
    found = list(routes(get_resolver().url_patterns))
    assert {pattern.name for pattern, _ in found} | {p.name for p in websockets} == RULES.keys()
    for pattern, path in found:
        monkeypatch.setattr(pattern, "callback", lambda request, **kwargs: HttpResponse("reached"))
        for method in ("get", "post"):
            responses = {role: getattr(client, method)(path) for role, client in clients.items()}
            admitted = {
                role for role, response in responses.items() if response.content == b"reached"
            }
            assert admitted == allowed_roles(path, method), (method, path)
            assert "anonymous" in admitted or responses["anonymous"].status_code in (302, 401), path


def test_a_route_with_no_rule_is_refused(clients, monkeypatch):
    monkeypatch.delitem(RULES, "templates")
    assert clients["administrator"].get(reverse("templates")).status_code == 403


@async_to_sync
async def socket_opens(client, run):
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    sent = {"host": "localhost", "origin": "http://localhost", "cookie": cookie}
    headers = [(name.encode(), value.encode()) for name, value in sent.items()]
    socket = ApplicationCommunicator(
        application, {"type": "websocket", "path": f"/runs/{run}/socket/", "headers": headers}
    )
    await socket.send_input({"type": "websocket.connect"})
    response = await socket.receive_output(30)
    await socket.send_input({"type": "websocket.disconnect", "code": 1000})
    await socket.wait(30)
    return response["type"] == "websocket.accept"


def test_no_route_shows_a_withheld_draft_to_a_viewer(clients, run, models):
    models.script(writer=["THE DRAFT"])
    finished = run(graph({"write": writer()})).run
    assert {role for role, client in clients.items() if socket_opens(client, finished)} == SIGNED_IN
    for document in (gated(), graph({"write": writer(artifact="1")}, "write block")):
        withheld = run(document).run
        assert {role for role, c in clients.items() if socket_opens(c, withheld)} == SIGNED_IN - {
            "viewer"
        }
        assert "THE DRAFT" in clients["approver"].get(f"/runs/{withheld}/").text
        for _, path in routes(get_resolver().url_patterns):
            page = clients["viewer"].get(re.sub(r"^/(runs|inbox)/1/", rf"/\1/{withheld}/", path))
            assert b"THE DRAFT" not in page.content, path
        assert withheld not in clients["viewer"].get("/runs/?q=THE+DRAFT").text


def test_an_approval_needs_a_post_with_a_csrf_token_and_the_current_digest(
    clients, run, models, monkeypatch
):
    monkeypatch.setattr("canvas.inbox.views.enqueue", execute_now)
    models.script(writer=["one\r\ntwo"])
    result = run(gated())
    path, form = (
        f"/inbox/{result.run}/",
        {"answer": "edit", "text": "one\r\ntwo", "seen": approvals.pending(result.run).digest},
    )
    for response in (clients["approver"].get(path, form), clients["approver"].head(path, form)):
        assert response.status_code == 200
    without_csrf_token = Client(enforce_csrf_checks=True)
    without_csrf_token.cookies = clients["approver"].cookies
    assert without_csrf_token.post(path, form).status_code == 403
    stale = clients["approver"].post(path, form | {"seen": "0", "comment": "MY WORDS"})
    assert (stale.status_code, fixes(result)) == (409, []) and "MY WORDS" in stale.text
    assert [clients["approver"].post(path, form).status_code for _ in range(2)] == [302, 409]
    assert fixes(result) == ["one\r\ntwo"]


def test_failed_sign_ins_are_throttled_and_sign_in_never_redirects_off_site(clients, client):
    def sign_in(password, name="editor", to="/runs/"):
        return client.post(f"/sign-in/?next={to}", {"name": name, "password": password})

    assert [sign_in("guess").status_code for _ in range(6)] == [400] * 5 + [429]
    assert sign_in(PASSWORD).status_code == 429
    assert sign_in(PASSWORD, "viewer")["Location"] == "/runs/"
    assert sign_in(PASSWORD, "viewer", "//elsewhere.test/")["Location"] == "/"


def test_a_removed_user_is_signed_out_and_the_last_administrator_cannot_be_demoted(clients):
    def post(**values):
        return clients["administrator"].post("/settings/people/", values)

    assert post(name="editor", remove="yes").status_code == 200
    assert clients["editor"].get("/loops/").status_code == 302
    assert "removed account" in post(name="Editor", password=PASSWORD, role="viewer").text
    assert "too short" in post(name="new", password="short", role="viewer").text
    assert "no administrator" in post(name="administrator", role="viewer").text
    assert clients["administrator"].get("/settings/").status_code == 200


def test_without_accounts_only_direct_loopback_requests_are_allowed(
    transactional_db, client, settings
):
    assert client.get("/settings/").status_code == 200
    assert "terminal" in client.post("/settings/people/", {"name": "a", "password": PASSWORD}).text
    assert client.get("/loops/", headers={"X-Forwarded-For": "10.0.0.1"}).status_code == 302
    settings.LOOPCRAFT_IS_PUBLIC = True
    assert "loopcraft users add" in client.get("/loops/", follow=True).text
