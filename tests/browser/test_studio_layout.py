"""Nothing in the studio covers, or pushes away, something that the user needs."""

import json

from playwright.sync_api import expect

from tests.browser.audit import audit_page
from tests.browser.gestures import centre, drop_file, node, wait_until_saved
from tests.support.loops import editor, graph, router, writer

COUNT_OVERLAPS = """([first, second]) => {
    const overlap = (a, b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const all = (selector) => [...document.querySelectorAll(selector)];
    return all(first).flatMap((a) => all(second).filter(
        (b) => a !== b && overlap(a.getBoundingClientRect(), b.getBoundingClientRect()))).length;
}"""


def test_labels_the_minimap_and_a_long_name_leave_everything_readable(page):
    kinds, verdicts = ["billing", "technical", "account", "other"], ["shorten", "rewrite", "check"]
    nodes = {"pick": router(*kinds), "write": writer(), "edit": editor("accept", *verdicts)}
    edges = [f"pick write route == {kind}" for kind in kinds]
    edges += [f"edit write judge.route == {verdict}" for verdict in verdicts]
    document = graph(nodes, *edges, "write edit", "edit finish passed")
    document["layout"] = {"pick": {"x": 0, "y": 0}, "write": {"x": 0, "y": 180}}
    document["layout"] |= {"edit": {"x": 0, "y": 360}, "finish": {"x": 700, "y": 0}}
    page.goto("/loops/")
    drop_file(page, "mine.json", json.dumps(document))
    expect(page.locator(".edge-box")).to_have_count(8)
    for box, label in zip(
        page.locator(".edge-box").all(), page.locator(".edge-label").all(), strict=True
    ):
        outer, inner = box.bounding_box(), label.bounding_box()
        assert outer["x"] < inner["x"] < inner["x"] + inner["width"] < outer["x"] + outer["width"]
        assert outer["y"] < inner["y"] < inner["y"] + inner["height"] < outer["y"] + outer["height"]
    expect(page.locator("#minimap")).to_be_visible()
    assert page.evaluate(COUNT_OVERLAPS, [".edge-box", ".edge-box, .node"]) == 0
    assert page.evaluate(COUNT_OVERLAPS, ["#minimap, .palette", ".node, .edge-box, .tools"]) == 0
    entries = page.locator(".palette button")
    expect(entries.locator("small:visible")).to_have_count(entries.count())

    name = "Quarterly compliance summary for the northern region's water network " * 2
    page.get_by_label("Name").first.fill(name)
    expect(page).to_have_title(f"{name.strip()} · LoopCraft")
    wait_until_saved(page)
    assert abs(centre(page.locator("#run"))[1] - centre(page.locator("#loop-name"))[1]) < 3
    assert page.locator("#loop-name").bounding_box()["width"] > 200
    assert audit_page(page) == []


def test_a_double_click_makes_one_loop_whose_problems_are_listed_in_words(page):
    # The browser sends a form twice only if the second click comes before the response.
    click_twice = "(button) => { button.click(); setTimeout(() => button.click(), 5); }"
    for address, name in (("/loops/templates/", "Use this template"), ("/loops/", "New loop")):
        page.goto(address)
        page.get_by_role("button", name=name).first.evaluate(click_twice)
        expect(node(page, "finish")).to_be_visible()
    page.locator(".palette [data-kind=generator]").click()
    expect(node(page, "write")).to_be_visible()
    page.get_by_role("link", name="Versions").click()
    page.get_by_role("button", name="Save as a version").click()
    expect(page.get_by_role("alert")).to_contain_text("“Prompt” is missing")
    expect(page.locator("main")).not_to_contain_text("MISSING_VALUE")
    assert audit_page(page) == []
    page.get_by_role("alert").get_by_role("link").first.click()
    expect(page.get_by_label("Prompt", exact=True)).to_be_focused()
    page.goto("/loops/")
    expect(page.locator("main > table tbody tr")).to_have_count(3)
