import pytest
from playwright.sync_api import expect

from tests.browser.gestures import node
from tests.support.hub import Hub
from tests.support.judges import supporting_every_claim
from tests.support.loops import loop
from tests.support.model_server import Say, verdicts
from tests.support.program import wait_until

PASS, FAIL = verdicts(good="pass"), verdicts(good="fail")


@pytest.fixture
def start(program, loop_file):
    """Return a function that starts a run from the CLI and returns the path of its page."""

    def start_from_cli(document, *arguments):
        program.start("run", loop_file(document), *arguments)
        return f"/runs/{wait_until(lambda: program.json('runs'))[0]['run']}/"

    return start_from_cli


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
    steady.locator("#round-1 h2").evaluate("heading => heading.dataset.kept = 'yes'")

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


def test_a_capped_run_shows_each_round_on_its_graph_and_can_be_continued(page, tabs, models):
    tabs.grant_permissions(["clipboard-read", "clipboard-write"])
    both = verdicts(impact="pass", apology="pass")
    models.script(
        writer=["**One**\r\n", "Redis", "Three"],
        judge=[supporting_every_claim(*[verdicts(impact="pass", apology="fail")] * 2, both)],
    )
    page.goto("/")
    page.get_by_label("Budget, in dollars").fill("")
    page.get_by_label("Round cap").fill("2")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator("#summary")).to_contain_text("the best draft, in round 1, scored 80%")
    expect(page.locator(".round:has(.tone-best:visible) h2")).to_have_text("Round 1")
    expect(page.locator("#score-chart")).to_have_accessible_name("Scores: 80%, 60%")
    expect(page.locator("#timeline tbody tr")).to_have_count(6)
    expect(node(page, "review")).to_contain_text("60%")
    page.get_by_role("button", name="Round 1, the best: show on the graph").click()
    expect(node(page, "review")).to_contain_text("80%")
    expect(page.locator(".is-taken .edge-label")).to_have_text(["failed"])

    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == "**One**\r\n"
    page.get_by_role("button", name="Markdown").click()
    expect(page.locator("#output strong")).to_be_visible()
    page.get_by_role("button", name="Continue as a new run").click()
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator("#summary")).to_contain_text("passed in round 2")
    expect(page.locator(".is-taken .edge-label")).to_have_text(["passed"])
