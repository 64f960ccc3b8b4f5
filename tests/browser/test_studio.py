import pytest
from playwright.sync_api import expect

from tests.browser.gestures import centre, drag, node, open_node, saved


def drop(page, kind, x, y):
    drag(page, centre(page.locator(f".palette [data-kind={kind}]")), (x, y))
    expect(page.locator("#panel h2")).to_have_text(kind.capitalize())


def wire(page, source, port, target):
    drag(page, centre(node(page, source).locator(f".port-{port}")), centre(node(page, target)))
    saved(page)


def test_a_loop_is_drawn_from_nothing_and_runs(page, models):
    models.script(writer=["one two three", "one two", "Polished"])
    page.goto("/loops/")
    page.get_by_role("button", name="New loop").click()
    drop(page, "generator", 400, 200)
    page.get_by_label("Prompt", exact=True).fill("About {{ tusk }}")
    expect(page.locator("#panel .problem").first).to_contain_text("Did you mean “task”?")
    page.get_by_label("Prompt", exact=True).fill("About {{ task }}")
    drop(page, "evaluator", 400, 380)
    page.get_by_text("Add a check").click()
    page.get_by_role("button", name="Word count").click()
    page.get_by_label("At most").fill("2")
    drop(page, "generator", 700, 540)
    page.get_by_label("Prompt", exact=True).fill("Polish {{ nodes.write.output }}")
    expect(page.locator("#problems")).to_contain_text("No path leads from “write” to “write-2”")
    wire(page, "review", "passed", "write-2")
    wire(page, "write-2", "next", "finish")
    expect(page.locator("#problems")).to_be_hidden()

    page.get_by_role("button", name="Run", exact=True).click()
    page.locator("dialog").get_by_label("task").fill("cats")
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator("#output")).to_contain_text("Polished")
    prompts = [request["messages"][0]["content"] for request in models.requests]
    assert prompts == ["About cats", "About cats", "Polish one two"]


def test_moves_and_deletions_are_saved(page):
    def offset():
        (x1, y1), (x2, y2) = centre(node(page, "write")), centre(node(page, "review"))
        return round(x2 - x1), round(y2 - y1)

    page.goto("/")
    x, y = centre(node(page, "review"))
    drag(page, (x, y), (x - 100, y + 20))
    saved(page)
    page.reload()
    assert offset() == pytest.approx((-100, 200), abs=20)

    page.mouse.click(*centre(page.locator(".edge-label", has_text="failed")))
    expect(page.locator("#panel h2")).to_have_text("Edge")
    page.keyboard.press("Delete")
    expect(page.locator("#problems")).to_contain_text("no edge for a round that failed")
    open_node(page, "review")
    page.get_by_role("button", name="Delete: Word count").click()
    expect(node(page, "review")).to_contain_text("3 criteria")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(node(page, "review")).to_have_count(0)
    page.reload()
    expect(page.locator("#graph .node")).to_have_count(2)


def test_edits_wait_for_a_failing_save_and_none_is_lost(page):
    page.goto("/")
    page.route("**/edit/**", lambda route: route.abort())
    page.get_by_label("Round cap").fill("7")
    expect(page.locator("#save-state")).to_have_text("Not saved")
    page.locator(".palette [data-kind=generator]").click()
    page.unroute("**/edit/**")
    expect(node(page, "write-2")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Round cap")).to_have_value("7")
    expect(page.locator("#graph .node")).to_have_count(4)


def test_a_stale_tab_overwrites_nothing_unasked(page, tabs):
    stale = tabs.new_page()
    for tab in (page, stale):
        tab.goto("/")
    page.get_by_label("Budget, in dollars").fill("0.01")
    page.get_by_label("Round cap").fill("7")
    saved(page)
    stale.get_by_label("Round cap").fill("9")
    expect(stale.locator("#save-trouble")).to_contain_text("changed in another tab")
    page.reload()
    expect(page.get_by_label("Round cap")).to_have_value("7")
    stale.get_by_role("button", name="Save my edits on top").click()
    saved(stale)
    page.reload()
    expect(page.get_by_label("Round cap")).to_have_value("9")
    expect(page.get_by_label("Budget, in dollars")).to_have_value("0.01")


def test_the_delete_key_acts_only_on_what_was_last_touched_on_the_canvas(page):
    page.goto("/")
    open_node(page, "review")
    page.get_by_role("button", name="Delete: Word count").click()
    page.keyboard.press("Backspace")
    page.get_by_label("Required").first.check()
    saved(page)
    page.get_by_label("Required").first.uncheck()
    x, y = centre(node(page, "write"))
    drag(page, (x, y), (x - 60, y))
    page.keyboard.press("Delete")
    expect(node(page, "write")).to_have_count(0)
    page.reload()
    open_node(page, "review")
    expect(page.get_by_label("Required").first).not_to_be_checked()


def test_a_panel_that_fails_to_load_is_not_stood_in_for(page):
    page.goto("/")
    open_node(page, "write")
    page.route("**/panel/*", lambda route: route.abort())
    node(page, "review").click()
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator("#panel")).to_be_empty()
    page.unroute("**/panel/*")
    open_node(page, "review")


def test_closing_the_run_dialog_keeps_what_was_typed(page):
    page.goto("/")
    page.get_by_label("Budget, in dollars").fill("")
    run = page.get_by_role("button", name="Run", exact=True)
    run.click()
    page.locator("dialog textarea").fill("mine")
    page.keyboard.press("Escape")
    run.click()
    expect(page.locator("dialog textarea")).to_be_visible()
    expect(page.locator("dialog textarea")).to_have_value("mine")
