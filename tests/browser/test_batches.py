import json

import openpyxl
from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import drop_file, open_tab
from tests.loopcraft.batches.test_running import with_approval
from tests.support.model_server import Say, prompt_of
from tests.support.topics import dataset, on_topics, topic_writer, topics


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def upload(page, document, table):
    page.goto("/loops/")
    drop_file(page, "a", json.dumps(document))
    expect(page.locator("#graph")).to_contain_text("review")
    open_tab(page, "Run", "Batches")
    press(page, "New batch")
    page.locator("#file").set_input_files(table)


def test_batches(page, program, models):
    """The steps share one server, because starting it is the slow part."""
    try_run_review_and_download(page, program, models)
    decide_in_the_inbox_and_only_judge(page, program, models)


def try_run_review_and_download(page, program, models):
    def shows(selector, text):
        expect(page.locator(selector).first).to_contain_text(text)

    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    def answer(request):
        prompt = prompt_of(request)
        text = "Woollen, DONE" if "Mention wool" in prompt else topic_writer(request)
        return Say(f"{text} {MARKUP}", gate=gate if "easy 45" in prompt else None)

    gate = models.gate()
    models.script(writer=[answer])
    items = [row["topic"] for row in topics(hard=4, easy=48)]
    rows = [{"item": f"{item} {MARKUP}", MARKUP: n} for n, item in enumerate(items)]
    upload(page, on_topics(max_rounds=1), dataset(program.folder, [*rows, {MARKUP: "x"}]))
    page.get_by_label("The input “topic”").select_option(label="item")
    shows("#table", "Row 53: The input “topic” is empty")
    page.get_by_label("Budget, in tokens").fill("900000")
    assert not audit_page(page) and not models.requests
    page.get_by_role("button", name="Try five rows").dblclick()
    shows("#progress", "Measured on 5 rows, the other 47 will use about 4,700 tokens")
    expect(page.locator(".grid-table tbody tr")).to_have_count(5)
    press(page, "Run the other 47 rows")
    page.locator("dialog .primary").click()
    shows("#progress", "51 of 52 rows")
    shows("#row-50", "Running")
    gate.set()
    shows("#row-50", "Passed")

    press(page, "Not passed", "link")
    expect(page.locator(".grid-table tbody tr")).to_have_count(4)
    shows("#row-1 .failed", "DONE")
    keys("j", "a", "e")
    expect(page.get_by_label("Your text")).to_be_focused()
    page.keyboard.type(" and DONE")
    assert not audit_page(page)
    # An edit that was not sent is still there after a look at another row.
    keys("Escape", "j")
    shows("#grid-panel h2", "Row 3")
    keys("k")
    expect(page.get_by_label("Your text")).to_have_value(f"text 1 {MARKUP} and DONE")
    keys("a", "e")
    expect(page.get_by_label("Your text")).to_be_focused()
    keys("Control+Enter")
    shows("#grid-panel", "The judge passed this text")
    shows("#row-2 .badge", "Edited")
    keys("g")
    shows("#grid-panel", "Saved to the examples")
    assert not audit_page(page)
    keys("j", "r")
    page.get_by_label("A note for the writer").fill("Mention wool")
    keys("Control+Enter")
    shows("#row-3", "Woollen")
    shows("#revert", "Mention wool")
    assert not audit_page(page)
    keys("u")
    shows("#row-3", "Capped")
    expect(page.locator("#revert")).to_have_count(0)
    keys("r")
    page.get_by_label("A note for the writer").fill("Mention wool")
    keys("Control+Enter")
    shows("#row-3", "Woollen")

    press(page, "Rerun failed rows")
    shows("dialog", "Rerun 1 failed row")
    with page.expect_navigation():
        page.locator("dialog .primary").click()
    shows("#progress", "51 of 53 rows ready")
    shows("#grid-statuses", "Passed 49 Accepted 1 Edited 1 Not passed 1 Invalid 1")
    page.goto(f"{page.url}?only=invalid")
    keys("j", "i")
    expect(page.get_by_label("topic", exact=True)).to_be_focused()
    page.keyboard.type("easy at last")
    assert not audit_page(page)
    keys("Control+Enter")
    shows("#progress", "52 of 53 rows ready")
    press(page, "All", "link")
    page.locator("#open-50").click()
    keys("ArrowDown")
    shows("#grid-panel h2", "Row 51")
    keys("t")
    press(page, "a batch", "link")
    shows("#grid-panel h2", "Row 51")
    keys("Escape", "/")
    page.keyboard.type("woollen")
    keys("Enter")
    expect(page.locator("#open-3")).to_be_focused()
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        press(page, "XLSX", "link")
    header, *lines = openpyxl.load_workbook(download.value.path().open("rb")).active.values
    assert header[:4] == ("item", MARKUP, "output", "status") and len(lines) == 53
    assert [line[3] for line in lines[:4]] == ["accepted", "edited", "passed", "capped"]
    open_tab(page, "Run", "Batches")
    expect(page.locator(".entries li")).to_have_count(1)


def decide_in_the_inbox_and_only_judge(page, program, models):
    earlier_calls = len(models.requests)
    models.script(writer=[topic_writer])
    upload(page, with_approval(), dataset(program.folder, topics(easy=2)))
    press(page, "Run 2 rows")
    expect(page.locator("#progress")).to_contain_text("Waiting")
    page.locator("#open-2").click()
    other = page.context.new_page()
    other.goto(page.get_by_role("link", name="Review it in the Inbox").get_attribute("href"))
    other.locator("button[value=approve]").click()
    expect(page.locator("#row-output")).to_have_text("text 1 DONE")
    expect(page.locator("#progress")).to_contain_text("1 of 2 rows ready")

    rows = [{"topic": "a", "reply": {"text": text}} for text in ("DONE", "no")]
    open_tab(page, "Run", "Batches")
    press(page, "New batch")
    page.locator("#file").set_input_files(dataset(program.folder, rows))
    page.get_by_label("Only judge the text in").select_option(label="reply.text")
    press(page, "Judge 2 rows")
    expect(page.locator("#progress")).to_contain_text("1 of 2 rows ready")
    assert len(models.requests) == earlier_calls + 2
