import json

import pytest
from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import drop_file, open_node, open_tab
from tests.support.loops import contains
from tests.support.model_server import Say, prompt_of
from tests.support.program import wait_until
from tests.support.topics import dataset, on_topics, topic_writer, topics


@pytest.fixture
def press(page):
    return lambda name, role="button": page.get_by_role(role, name=name).first.click()


@pytest.fixture
def expect_text(page):
    return lambda selector, text: expect(page.locator(selector).first).to_contain_text(text)


def test_an_experiment_goes_from_upload_to_report_blind_comparison_and_optimization(
    page, program, models, press, expect_text
):
    def answer(request):
        if "Rewrite the prompt" in prompt_of(request):
            return "Write on {{ topic }} and say DONE"
        return Say(
            f"{topic_writer(request)} {MARKUP}",
            gate=None if "single" in prompt_of(request) else gate,
        )

    gate = models.gate()
    models.script(writer=[answer])
    page.goto("/loops/")
    drop_file(page, "a", json.dumps(on_topics()))
    expect_text("#graph", "review")
    open_tab(page, "Test", "Experiments")
    press("Upload a table")
    rows = [{"subject": f"taught {n} {MARKUP}", "note": "x"} for n in range(3)] + [{"note": "x"}]
    page.locator("#file").set_input_files(dataset(program.folder, rows))
    expect_text("#table", "Choose a column for")
    page.get_by_label("The input “topic”").select_option(label="subject")
    expect_text("#table", "4: the input “topic” is empty")
    press("Add the other 3 rows")
    press("New experiment")
    expect_text("#estimate", "3 rows, in up to 18 calls")
    expect_text("#estimate", "best-of-N adds 9 calls")
    press("Start")
    expect_text("#progress", "0 of 3 rows")

    other = page.context.new_page()
    other.goto("/loops/2/")
    other.get_by_role("button", name="Run", exact=True).click()
    other.locator("dialog textarea").fill("an easy single run")
    other.get_by_role("button", name="Start the run").click()
    expect(other.locator("#summary")).to_contain_text("Passed")
    other.close()

    press("Cancel")
    expect_text("#progress", "Stopping")
    gate.set()
    press("Resume")
    page.locator("dialog").get_by_role("button", name="Resume").click()
    expect_text("#arms", "3 of 3 rows")
    assert len(models.requests) == 1 + 3 * (2 + 3) and not audit_page(page)

    press("Compare blind", "link")
    for chosen in range(3):
        expect_text("main", f"{chosen} chosen")
        texts = page.locator("form:has(.sides)").inner_html()
        assert "single" not in texts and not page.locator(".made").count()
        page.locator(".sides .card", has_text="DONE").get_by_role("button").click()
    expect_text("[aria-labelledby=preference]", "won 3 of 3 blind choices, 100% (44% to 100%)")
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        press("CSV", "link")
    assert download.value.path().read_text().count('"passed"') == 3
    press("Every row", "link")
    page.get_by_role("button", name="Open row 2").click()
    expect_text("#row-output", "DONE")
    expect_text("#grid-panel", "Best-of-N")
    assert not audit_page(page)
    page.keyboard.press("t")
    expect_text(".toolbar", "one row of an experiment")

    page.goto("/loops/2/")
    open_node(page, "write")
    press("Optimize")
    expect_text("#estimate", "3 rows, in up to")
    page.locator("dialog .primary").click()
    expect_text("#search", "The first draft's score rose from 0.0 to 10.0")
    press("Accept as a new version")
    press("Accepted as version 2", "link")
    open_node(page, "write")
    expect(page.locator("[name=prompt]")).to_have_value("Write on {{ topic }} and say DONE")


def test_several_models_are_compared_and_a_search_and_a_dataset_are_given_up(
    page, program, models, press, expect_text
):
    def on_writer(request):
        return "nothing" if len(request["messages"]) > 1 else "DONE"

    models.script(
        writer=[on_writer],
        small=[Say("DONE polite", usage=(20, 20))],
        large=[Say(f"DONE polite {MARKUP}", usage=(200, 200))],
        tiny=[Say("no", usage=(5, 5))],
    )
    page.goto("/loops/")
    drop_file(page, "a", json.dumps(on_topics(contains("polite"), max_rounds=2)))
    expect_text("#graph", "review")
    open_tab(page, "Test", "Experiments")
    press("Upload a table")
    rows = [{"inputs": row} for row in topics(any=9)]
    page.locator("#file").set_input_files(dataset(program.folder, rows))
    expect_text("#table", "Add 9 rows")
    press("Add 9 rows")
    press("New experiment")
    page.get_by_label("Only the first rows").fill("5")
    page.get_by_text("Compare with other models").click()
    expect(page.get_by_label("Writer model 2")).to_be_hidden()
    for number, name in enumerate(("small", "large", "tiny"), start=1):
        page.get_by_label(f"Writer model {number}").fill(f"openai/{name}")
    page.get_by_label("Also try best-of-N").focus()
    expect_text("#estimate", "5 rows, in up to 50 calls")
    press("Start")
    expect_text("#finding", "Choose the loop on openai/small")
    expect_text(".outcomes", "Round 2 broke “DONE”")
    assert not audit_page(page)

    press("Compare blind", "link")
    page.get_by_label("The other side").select_option("rival_2")
    expect_text("main", "and the other from the loop on openai/large")
    assert not audit_page(page)

    gate = models.gate()
    models.script(writer=[Say("late", gate=gate)])
    page.goto("/loops/2/experiments/")
    press("Optimize a prompt")
    expect_text("#estimate", "3 of the rows are used only to confirm")
    calls = len(models.requests)
    page.locator("dialog .primary").click()
    wait_until(lambda: len(models.requests) > calls)
    press("Cancel")
    expect_text("#search .badge", "Stopping")
    gate.set()
    expect_text("#search .badge", "Cancelled")

    press("rows.jsonl", "link")
    page.once("dialog", lambda dialog: dialog.dismiss())
    press("Delete")
    page.once("dialog", lambda dialog: dialog.accept())
    press("Delete")
    expect_text(".flash", "Removed “rows.jsonl”")
