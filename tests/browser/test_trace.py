import json

import pytest
from playwright.sync_api import expect

from tests.browser.gestures import open_node
from tests.support.hub import Hub
from tests.support.loops import loop
from tests.support.model_server import Say, verdicts
from tests.support.program import wait_until

PASS, FAIL = verdicts(good="pass"), verdicts(good="fail")


@pytest.fixture
def start(program, loop_file):
    """Starts a run in the terminal, and gives its page's address."""

    def in_the_terminal(document, *arguments):
        program.start("run", loop_file(document), *arguments)
        return f"/runs/{wait_until(lambda: program.json('runs'))[0]['run']}/"

    return in_the_terminal


def test_every_tab_gets_every_round_once_whatever_happens_to_its_socket(tabs, models, start):
    second, fourth = models.gate(), models.gate()
    models.script(
        writer=["draft 1", Say("draft 2", gate=second), "draft 3", Say("draft 4", gate=fourth)],
        judge=[FAIL, FAIL, FAIL, PASS],
    )
    address = start(loop(max_rounds=4))
    steady, dropped, refused, reloaded = pages = [tabs.new_page() for _ in range(4)]
    sockets = []
    dropped.route_web_socket("**/socket/", lambda ws: sockets.append((ws, ws.connect_to_server())))
    refused.route_web_socket("**/socket/", lambda ws: ws.close(code=1008))
    for page in (steady, dropped):
        page.route("**/updates/*", lambda route: route.abort())
    for page in pages:
        page.goto(address)
        expect(page.locator("#round-2")).to_contain_text("Writing")
    steady.get_by_text("Round 1").evaluate("heading => heading.dataset.kept = 'yes'")

    for end in sockets[0]:
        end.close(code=1001)
    second.set()
    reloaded.reload()
    for page in pages:
        expect(page.locator("#round-4")).to_contain_text("Writing")
    fourth.set()
    for page in pages:
        expect(page.locator("#output")).to_contain_text("draft 4")
        expect(page.locator(".round .draft")).to_have_text([f"draft {n}" for n in (1, 2, 3, 4)])
        expect(page.locator(".calls li")).to_have_count(8)
    expect(steady.locator("[data-kept]")).to_have_count(1)
    assert len(sockets) == 2


def test_a_run_is_cancelled_from_its_page(page, models, start):
    models.script(writer=["first", Say("never", gate=models.gate())], judge=[FAIL])
    page.goto(start(loop(max_rounds=10)))
    expect(page.locator("#round-2")).to_contain_text("Writing")
    page.get_by_role("button", name="Cancel run").click()
    expect(page.locator("#summary .badge")).to_have_text("Cancelled")
    expect(page.locator("#output")).to_contain_text("first")
    expect(page.locator("#round-2")).to_contain_text("(estimated)")
    assert len(models.requests) == 3


def test_a_download_shows_its_size_and_progress(page, program, start, tmp_path):
    with Hub(bytes(8_000_000)) as hub:
        program.environment |= {
            "HF_ENDPOINT": hub.address,
            "LOOPCRAFT_MODELS_DIR": str(tmp_path / "models"),
            "LOOPCRAFT_MODEL": "local/acme/tiny/tiny.gguf",
        }
        page.goto(start(loop()))
        expect(page.locator(".download")).to_contain_text("4 MB of 8 MB")
        expect(page.locator(".download progress")).to_have_attribute("max", "8000000")
        page.get_by_role("button", name="Cancel run").click()
        expect(page.locator("#summary .badge")).to_have_text("Cancelled")


def test_markup_is_text_on_every_page(page, models, start):
    markup = '"></textarea></script><b class="made" hx-get="/healthz">{% x %}'
    gate = models.gate()
    reply = json.dumps({"verdicts": [{"id": markup, "reason": markup, "verdict": "fail"}]})
    models.script(writer=[Say(f"{markup} 1", gate=gate), f"2 {markup}"], judge=[reply])
    document = loop({"id": markup, "ask": markup}, prompt=markup, inputs=["task"], max_rounds=2)
    address = start(document | {"name": markup}, "--task", markup)

    def shows_it(selector):
        expect(page.locator(selector).first).to_contain_text(markup)
        expect(page.locator(".made")).to_have_count(0)

    page.goto(address)
    gate.set()
    shows_it("#output")
    page.locator("#call-2").click()
    shows_it(".call")
    for path in (f"{address}compare/", "/runs/", "/loops/"):
        page.goto(path)
        shows_it("table")
    page.get_by_role("link", name=markup).click()
    shows_it("#graph")
    open_node(page, "review")
    expect(page.get_by_label("Question", exact=True)).to_have_value(markup)
    page.get_by_role("button", name="Run", exact=True).click()
    shows_it("dialog textarea")
