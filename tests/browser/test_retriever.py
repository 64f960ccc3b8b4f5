"""Add a retriever on the canvas, follow a citation in the trace, and route on a field."""

import json

from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import (
    drop_file,
    node,
    open_node,
    open_trace_of_cell,
    try_on_a_text,
    wait_until_saved,
)
from tests.support.judges import supporting_every_claim
from tests.support.loops import loop
from tests.support.model_server import verdicts


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def open_template(page, title):
    page.goto("/loops/templates/")
    page.get_by_role("button", name=title).click()


def run_it(page):
    press(page, "Run")
    page.locator("dialog button.primary").click()


def test_retrieval_citations_and_fields_work_from_the_canvas(page, models):
    answer = "You may carry over **5 days** [1], until 31 March [1, 2]."
    route = json.dumps({"reason": "The first passage says so.", "route": "answered"})
    models.script(
        writer=[route, f"You may carry over 10 days [7]. {MARKUP}", answer],
        judge=[supporting_every_claim(verdicts(**{"on-topic": "pass"}))],
    )
    open_template(page, "Answers from a handbook")
    open_node(page, "search")
    expect(page.locator("#panel")).to_contain_text("This workspace has handbook/*")
    open_node(page, "review")
    try_on_a_text(page, "Up to 5 days [1].")
    open_trace_of_cell(page, "on-topic")
    page.locator("#round-1").get_by_role("button", name="[1]").click()
    expect(page.locator(":popover-open")).to_contain_text("They expire on 31 March.")

    page.get_by_role("link", name="Open the loop").click()
    expect(node(page, "review")).to_be_visible()
    run_it(page)
    page.locator("#output").get_by_role("button", name="2", exact=True).click()
    expect(page.locator(":popover-open")).to_contain_text("handbook/staff-handbook.md")
    expect(page.locator(":popover-open .number")).to_have_text("[2]")
    page.keyboard.press("Escape")
    expect(page.locator("#output .draft")).to_have_text(answer)
    expect(page.locator("#round-1 .draft .is-unknown")).to_have_text("[7]")
    page.get_by_text("found 3 passages in 1 document").click()
    expect(page.locator("#round-1 .search li")).to_have_count(3)
    press(page, "Markdown")
    page.locator("#round-2 .rendered").get_by_role("button", name="[1]").click()
    expect(page.locator(":popover-open")).to_contain_text("They expire on 31 March.")
    audit_page(page)

    page.goto("/loops/")
    document = loop({"id": "cited", "check": "words", "min": 1}, prompt="{{ question }} ")
    drop_file(page, "a", json.dumps(document | {"inputs": {"question": {"default": "Zebras?"}}}))
    expect(node(page, "write")).to_be_visible()
    page.locator(".palette [data-kind=retriever]").press("Enter")
    page.get_by_label("Documents", exact=True).fill("handbook")
    press(page, "{{ question }}")
    open_node(page, "write")
    press(page, "{{ nodes.search.output }}")
    open_node(page, "review")
    page.get_by_label("Sources that the judge may read").fill("search")
    wait_until_saved(page)
    run_it(page)
    expect(page.locator("#round-1")).to_contain_text("found no matching passage in 1 document")
    expect(page.locator("#round-1")).to_contain_text("It searched for “Zebras?”.")
    expect(page.locator("#output")).to_be_visible()

    open_template(page, "Invoice to JSON")
    page.locator("#graph").get_by_text("passed and total > 500").click(force=True)
    term = page.locator("#terms .term").last
    expect(term.get_by_label("About")).to_have_value("nodes.extract.output.total")
    term.get_by_label("Value").fill("900")
    expect(page.locator("#panel [name=when]")).to_have_value(
        "passed and nodes.extract.output.total > 900"
    )
