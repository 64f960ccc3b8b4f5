import re

import pytest
from playwright.sync_api import expect

from tests.browser.gestures import centre, drag, node, node_names, open_node, wait_until_saved


def wait_for_empty_canvas(page):
    """Wait for the nodes to be drawn, because the script ignores gestures until then."""
    expect(node_names(page)).to_have_text(["finish"])


def new_loop(page):
    page.goto("/loops/")
    page.get_by_role("button", name="New loop").click()
    wait_for_empty_canvas(page)


def drop(page, kind, x, y):
    drag(page, centre(page.locator(f".palette [data-kind={kind}]")), (x, y))
    expect(page.locator("#panel h2")).to_have_text(kind.capitalize())


def connect(page, source, port, target):
    drag(page, centre(node(page, source).locator(f".port-{port}")), centre(node(page, target)))
    wait_until_saved(page)


def test_a_loop_is_drawn_on_an_empty_canvas_and_runs(page, models):
    models.script(writer=["one two three", "one two", "Polished"])
    new_loop(page)
    drop(page, "generator", 400, 200)
    page.get_by_label("Prompt", exact=True).fill("About {{ tusk }}")
    expect(page.locator("#panel .problem").first).to_contain_text("Did you mean “task”?")
    page.get_by_label("Prompt", exact=True).fill("About {{ task }}")
    drop(page, "evaluator", 400, 380)
    page.get_by_text("Add a check").click()
    page.get_by_role("button", name="Word count", exact=True).click()
    page.get_by_label("At most").fill("2")
    drop(page, "generator", 700, 540)
    page.get_by_label("Prompt", exact=True).fill("Polish {{ nodes.write.output }}")
    expect(page.locator("#problems")).to_contain_text("No path leads from “write” to “write-2”")
    connect(page, "review", "passed", "write-2")
    connect(page, "write-2", "next", "finish")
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
    wait_until_saved(page)
    page.reload()
    assert offset() == pytest.approx((-100, 200), abs=20)

    page.mouse.click(*centre(page.locator(".edge-label", has_text="failed")))
    expect(page.locator("#panel h2")).to_have_text("Edge")
    page.keyboard.press("Delete")
    expect(page.locator("#problems")).to_contain_text("no edge for a round that failed")
    open_node(page, "review")
    page.get_by_role("button", name="Options: Word count").click()
    page.get_by_role("button", name="Delete: Word count").click()
    expect(node(page, "review")).to_contain_text("4 criteria")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(node(page, "review")).to_have_count(0)
    wait_until_saved(page)
    page.reload()
    expect(page.locator("#graph .node")).to_have_count(2)


def test_the_delete_key_acts_only_on_what_was_last_touched_on_the_canvas(page):
    page.goto("/")
    open_node(page, "review")
    page.get_by_role("button", name="Options: Word count").click()
    page.get_by_role("button", name="Delete: Word count").click()
    page.keyboard.press("Backspace")
    page.get_by_label("Required").first.check()
    wait_until_saved(page)
    page.get_by_label("Required").first.uncheck()
    x, y = centre(node(page, "write"))
    drag(page, (x, y), (x - 60, y))
    page.keyboard.press("Delete")
    expect(node(page, "write")).to_have_count(0)
    wait_until_saved(page)
    page.reload()
    open_node(page, "review")
    expect(page.get_by_label("Required").first).not_to_be_checked()


def test_a_panel_that_fails_to_load_does_not_show_the_previous_node(page):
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


def test_several_nodes_are_moved_copied_and_deleted_and_each_step_is_undone(page):
    def middle(name):
        return centre(node(page, name).locator(".node"))[0]

    page.goto("/")
    (x, top), (_, bottom) = centre(node(page, "write")), centre(node(page, "review"))
    page.keyboard.down("Shift")
    drag(page, (x + 200, bottom + 60), (x - 140, top - 70))
    page.keyboard.up("Shift")
    expect(node_names(page, ".is-selected")).to_have_text(["write", "review"])
    drag(page, (x, top), (x + 63, top))
    assert middle("review") == middle("write") > x + 30
    page.keyboard.press("Control+c")
    expect(page.locator("#announcement")).to_contain_text("Copied")
    page.keyboard.press("Control+d")
    expect(node_names(page, ".is-selected")).to_have_text(["write-2", "review-2"])
    page.keyboard.press("Control+a")
    page.keyboard.press("Delete")
    expect(node_names(page)).to_have_text(["finish"])
    for key, cards in (("z", 5), ("z", 3), ("Shift+z", 5), ("z", 3)):
        page.keyboard.press(f"Control+{key}")
        expect(node_names(page)).to_have_count(cards)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Undo")).to_have_attribute("aria-disabled", "true")
    assert middle("review") == pytest.approx(middle("finish"), abs=1)

    new_loop(page)
    page.locator("#graph").press("Control+v")
    expect(node(page, "review")).to_contain_text("5 criteria")
    expect(page.locator(".x6-edge")).to_have_count(3)


def test_the_view_is_panned_zoomed_and_fitted(page):
    page.goto("/")
    first = x, y = centre(node(page, "write"))
    drag(page, (x + 280, y + 60), (x + 240, y + 80))
    assert centre(node(page, "write")) == pytest.approx((x - 40, y + 20), abs=1)
    page.mouse.wheel(0, 100)
    expect(page.locator("#zoom")).to_have_text(re.compile(r"^\d\d%"))
    expect(page.locator("#minimap")).to_be_hidden()
    drag(page, (x + 280, y + 60), (x + 280, y - 190))
    page.locator("#minimap").click(position={"x": 10, "y": 10})
    assert centre(node(page, "write"))[0] > x + 100
    page.get_by_role("button", name="Fit the loop in view").click()
    assert centre(node(page, "write")) == pytest.approx(first, abs=1)


def test_a_loop_is_built_and_run_from_the_keyboard_alone(page, models):
    def tab_to(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press(key)
        raise AssertionError(f"Tab never reaches {target}")

    def press(name, key="Tab"):
        tab_to(page.get_by_role("button", name=name, exact=True), key)
        page.keyboard.press("Enter")

    models.script(writer=["one two three", "one two"])
    page.goto("/loops/")
    press("New loop")
    wait_for_empty_canvas(page)
    tab_to(page.locator("#graph"))
    page.keyboard.press("g")
    expect(page.get_by_role("button", name="write Start")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Prompt", exact=True)).to_be_focused()
    page.keyboard.type("About ")
    press("{{ task }}")
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    expect(node(page, "review")).to_be_focused()
    page.keyboard.press("ArrowRight")
    press("Paste, draft or reuse")
    expect(page.get_by_label("One criterion for each")).to_be_focused()
    page.keyboard.type("- At most 2 words\n- At least 1 sentence")
    press("Add to the rubric")
    expect(page.locator("#passing")).to_have_text("To pass, a draft must meet both criteria.")
    page.keyboard.press("Enter")
    press("Move down: Word count")
    tab_to(page.get_by_label("When the round passed"))
    page.keyboard.press("End")
    expect(node(page, "review")).to_have_accessible_description(re.compile("if passed, block"))
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Control+Enter")
    expect(page.locator("dialog textarea")).to_be_focused()
    page.keyboard.type("cats")
    press("Start the run")
    expect(page.locator("#summary")).to_contain_text("passed in round 2")
    expect(page.locator(".grid tbody th")).to_contain_text(["sentences", "words"])
    assert models.requests[0]["messages"][0]["content"] == "About cats"


def test_a_problem_links_to_its_field_and_criteria_can_be_pasted_and_dragged(page):
    page.goto("/")
    page.get_by_label("Budget, in dollars").fill("")
    open_node(page, "review")
    page.get_by_role("button", name="Options: Word count").click()
    page.get_by_label("At most").fill("lots")
    expect(node(page, "review").locator("[data-part=problems]")).to_have_text("1")
    page.get_by_role("button", name="Loop settings").click()
    page.locator("#problems button").click()
    expect(page.get_by_label("At most")).to_be_focused()

    page.get_by_role("button", name="Add a question").click()
    expect(page.locator(".item")).to_have_count(6)
    page.locator("[name=ask]").last.evaluate(
        """(box, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
        }""",
        "1. Is it signed?\n2. Is it dated?",
    )
    expect(page.locator("[name=ask]").last).to_have_value("Is it dated?")
    titles = page.locator("#items h3")
    titles.first.scroll_into_view_if_needed()
    x, y = centre(titles.first)
    drag(page, centre(titles.nth(1)), (x, y - 10))
    wait_until_saved(page)
    page.reload()
    open_node(page, "review")
    expect(titles).to_have_text(
        [
            "Must not contain",
            "Word count",
            *["Question"] * 2,
            "Claims are supported",
            *["Question"] * 2,
        ]
    )
