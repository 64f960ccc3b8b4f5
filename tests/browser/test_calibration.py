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
    check("#examples", MARKUP)
    press("Add a good one")
    page.get_by_label("Text").fill("Z7: on Monday, by Ann")
    check("dialog", "Paste a text")
    press("Add it")
    expect(page.locator("#examples")).to_contain_text("Z7: on Monday")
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

    press("Label drafts from runs")
    check(".labelling", "hidden until you answer")
    page.keyboard.type("11b")
    check("#revealed", "failed")
    page.keyboard.type("tSoon is no day.\n")
    expect(page.locator(".marking")).to_contain_text("shown this as a worked example")
    page.wait_for_load_state()
    page.keyboard.type("n")
    expect(page.locator("main")).to_contain_text("How good is this?")

    open_tab(page, "Test")
    press("Calibrate")
    page.get_by_label("Compare with another").fill("openai/other")
    check("#estimate", "24 texts")
    press("Start")
    check("#progress", "17 of 24")
    gate.set()
    check("#progress", "Not calibrated")
    expect(page.locator("#ranking")).to_contain_text("A false pass")
    expect(page.locator("#contest")).to_contain_text("openai/other")

    press("Examples", "link")
    check("#worked", "Soon is no day.")
    open_tab(page, "Build", "Rubric")
    page.locator("#show-draft").click()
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
    press("Label 55 texts", "link")
    shows("55 to label")
    page.keyboard.type("11n")
    shows("54 to label")
    press("Examples", "link")
    shows("Undo the upload")
    press("Undo the upload")
    shows("3 good, 1 borderline, 2 bad.")

    for row in (2, 3):
        page.get_by_label(f"from t.csv, row {row}").first.check()
    shows("2 selected")
    press("Delete")
    shows("1 good, 1 borderline, 2 bad.")
    upload([(f"More {n}", "") for n in range(55)])
    page.get_by_label("Select all").check()
    assert not audit_page(page)
    press("Delete all 59")
    shows("Start with five")
