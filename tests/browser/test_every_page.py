"""Visit every page and dialog, with markup in every text that a user or a model can write."""

import json
from pprint import pformat

from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import drop_file, node, open_criteria_source, open_node
from tests.support.loops import loop
from tests.support.model_server import Say


def test_every_page_is_accessible_fits_a_phone_and_shows_markup_as_text(page, program, models):
    problems = {}

    def check(selector, text=MARKUP):
        expect(page.locator(selector).first).to_contain_text(text)
        if found := audit_page(page):
            problems[page.url, selector] = found

    def press(name, role="button"):
        page.get_by_role(role, name=name).first.click()

    def check_dialog(name, text=MARKUP):
        press(name)
        check("dialog[open]", text)
        page.keyboard.press("Escape")

    gate = models.gate()
    reply = json.dumps({"verdicts": [{"id": MARKUP, "reason": MARKUP, "verdict": "fail"}]})
    image = "![a](http://127.0.0.1:1/a.png)"
    models.script(writer=[Say(f"{MARKUP} 1", gate=gate), f"{image} {MARKUP}"], judge=[reply])
    models.script(**{MARKUP: []})
    for path in (
        "/runs/",
        "/documents/",
        "/loops/1/overview/",
        "/loops/templates/",
        "/api/v1/docs",
    ):
        page.goto(path)
        check("main", "")

    page.goto("/settings/")
    press("OpenAI-compatible", "link")
    page.get_by_label("Address").fill(models.address)
    press("Save")
    press("Test it")
    check("#tested")
    page.goto("/settings/")
    for label, value in {"#priced": MARKUP, "#price-in": "1", "#price-out": "x"}.items():
        page.fill(label, value)
    press("Set the price")
    expect(page.locator("#price-error")).to_contain_text("“x”")
    page.fill("#price-out", "2")
    press("Set the price")
    page.get_by_label("Token's name").fill("app")
    press("Make a token")
    expect(page.locator("#tokens")).to_contain_text("It is never shown again")
    check("#default-models table")

    document = loop({"id": MARKUP, "ask": MARKUP}, prompt=MARKUP, max_rounds=2)
    page.goto("/loops/")
    drop_file(
        page, "a", json.dumps(document | {"name": MARKUP, "inputs": {"a": {"default": MARKUP}}})
    )
    check("#graph")
    drop_file(page, MARKUP, "not a loop")
    check("main", "is not a loop file")
    page.go_back()
    check_dialog("Keyboard shortcuts", "Undo")
    press("Use it")
    check("dialog[open]")
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 390, "height": 800})
    assert len({one.bounding_box()["y"] for one in page.locator(".toolbar > button").all()}) == 1
    for tab in page.locator(".tabs a, .subtabs a").all():
        expect(tab).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 1280, "height": 800})
    press("YAML")
    check("#yaml", "made")
    open_node(page, "write")
    check_dialog("Preview")
    open_node(page, "review")
    check("#items")
    check_dialog("Paste, draft or reuse", "One criterion for each")
    open_criteria_source(page, "Draft a checklist")
    check("dialog[open]", "")
    press("Saved rubrics")
    page.get_by_label("Save this evaluator's rubric as").fill(MARKUP)
    page.keyboard.press("Enter")
    check("dialog li")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("dialog")).to_contain_text("“write” never sees the input “a”")
    check("dialog textarea")
    press("Start the run")

    check(".streaming", MARKUP[:10])
    gate.set()
    check("#output")
    press("Markdown")
    check("#output .rendered", "Image not loaded")
    check_dialog("Prompt and reply")
    check_dialog("Continue as a new run", "More rounds")
    expect(node(page, "review")).to_contain_text("0%")
    press("Compare rounds", "link")
    check("table")
    for path in ("/runs/", "/loops/", "/loops/2/overview/", "/loops/2/versions/", "/loops/2/runs/"):
        page.goto(path)
        check("main")
    assert not problems, pformat(problems)
