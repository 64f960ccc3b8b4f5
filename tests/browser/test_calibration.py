"""The calibration flow from no examples to a report, with every page audited."""

import json
from pprint import pformat

from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import drop_file, node, open_tab
from tests.support.judges import CRITERIA, FIVE, as_csv, fair, gullible
from tests.support.loops import contains, loop
from tests.support.model_server import Say


def test_a_judge_is_diagnosed_given_labelled_and_worked_examples_and_calibrated(
    page, models, tmp_path
):
    problems = {}

    def check(selector, text):
        expect(page.locator(selector).first).to_contain_text(text)
        if found := audit_page(page):
            problems[page.url, selector] = found

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()

    gate = models.gate()
    models.script(writer=[f"Soon {n} {MARKUP}" for n in range(3)], judge=[gullible])
    models.script(other=[lambda request: Say(fair(request), gate=gate)])
    page.goto("/loops/")
    drop_file(
        page,
        "a",
        json.dumps(loop(*CRITERIA, contains("n") | {"id": MARKUP}, contains("Z7"), threshold=0.9)),
    )
    expect(node(page, "review")).to_contain_text("Never calibrated")
    press("Run")
    press("Start the run")
    check("#diagnoses", "“Z7” never passed")
    page.locator("#keep-1-bad").click()
    expect(page.locator("#keep-1")).to_contain_text("Saved to the examples")

    press("Test the judge", "link")
    check(".grid-table", MARKUP)
    press("Add a good one")
    page.locator("#output").fill("Z7: on Monday, by Ann")
    check("dialog", "Paste a text")
    press("Add it")
    expect(page.locator(".grid-table")).to_contain_text("Z7: on Monday")
    (tmp_path / "t.csv").write_text(
        as_csv([(f"{text} Z7", label) for text, label in FIVE], f"output,{MARKUP[1:]}")
    )
    press("Upload a table")
    page.set_input_files("#file", tmp_path / "t.csv")
    check("#table", MARKUP[1:])
    with page.expect_response("**/upload/"):
        page.get_by_label("Good, borderline or bad").select_option("1")
    press("Add 5 examples")
    expect(page.locator("main")).to_contain_text("3 good, 1 borderline, 3 bad")

    press("Add drafts from runs")
    check("#grid-panel", "hidden until you answer")
    page.keyboard.type("11b")
    check("#revealed", "failed")
    page.keyboard.press("w")
    expect(page.get_by_label("Why the judge is wrong")).to_be_focused()
    page.keyboard.type("Soon is no day.\n")
    expect(page.locator(".marking")).to_contain_text("shown this as a worked example")
    page.keyboard.type("n")
    expect(page.locator("#grid-panel")).to_contain_text("hidden until you answer")

    open_tab(page, "Test")
    press("Calibrate")
    page.get_by_label("Compare with another").fill("openai/other")
    check("#estimate", "24 texts")
    press("Start")
    check("#progress", "17 of 24")
    gate.set()
    check("#progress", "Calibration failed")
    expect(page.locator("#contest")).to_contain_text("openai/other")
    page.locator("#only-disagreements").click()
    expect(page.locator(".grid-table tbody tr:not(.is-flagged)")).to_have_count(0)
    page.locator(".grid-table tbody tr").first.click()
    check("#grid-panel", "A false")
    page.keyboard.press("e")
    expect(page.locator("#grid-panel h2")).to_contain_text("Example")

    check("#worked", "Soon is no day.")
    open_tab(page, "Build", "Rubric")
    page.locator("#only-draft").click()
    press("Judge stored drafts again")
    press("Start")
    check("#progress", "Of 3 stored drafts")
    open_tab(page, "Build")
    expect(node(page, "review")).to_contain_text("Calibration failed")
    assert not problems, pformat(problems)


def test_examples_are_relabelled_marked_deleted_together_and_an_upload_is_undone(page, tmp_path):
    def press(name, role="button"):
        page.get_by_role(role, name=name).first.click()

    def shows(text):
        expect(page.locator("main")).to_contain_text(text)
        page.wait_for_load_state()

    def upload(rows):
        (tmp_path / "t.csv").write_text(as_csv(rows))
        press("Upload a table")
        page.set_input_files("#file", tmp_path / "t.csv")
        press(f"Add {len(rows)} examples")
        expect(page.locator(".flash")).to_contain_text(f"Added {len(rows)} examples")
        press("Dismiss")

    page.on("dialog", lambda confirmation: confirmation.accept())
    page.goto("/loops/")
    drop_file(page, "a", json.dumps(loop(*CRITERIA)))
    expect(node(page, "review")).to_contain_text("Never calibrated")
    open_tab(page, "Test")
    upload(FIVE)
    press("Paste a text")
    page.locator("#output").fill("Soon")
    page.locator("dialog").get_by_label("Good").check()
    press("Add it")
    press("Change it to Good")
    shows("3 good, 1 borderline, 1 bad")

    upload([(f"Text {n}", "") for n in range(55)])
    press("To label", "link")
    expect(page.locator(".grid-table tbody tr").first).to_contain_text("Text 0")
    page.keyboard.type("j11n")
    shows("54 to label")
    expect(page.locator("#row-output")).to_have_text("Text 1")
    press("All", "link")
    expect(page.locator("#grid-panel")).to_be_hidden()
    press("Undo the upload")
    shows("3 good, 1 borderline, 2 bad.")
    press("Dismiss")

    page.get_by_label("Select row 1").check()
    page.keyboard.type("jjx")
    shows("2 selected")
    press("Delete")
    shows("1 good, 1 borderline, 2 bad.")
    press("Dismiss")
    upload([(f"More {n}", "") for n in range(55)])
    page.locator("#check-all").check()
    assert not audit_page(page)
    press("Delete all 59")
    shows("Start with five")
