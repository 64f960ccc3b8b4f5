"""Edits whose effects reach beyond the field in which they are made."""

import json
import re

from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import (
    drop_file,
    node,
    node_names,
    open_criteria_source,
    open_node,
    wait_until_saved,
)
from tests.support.loops import GOOD, contains, loop, reviewed
from tests.support.model_server import opinion


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_loop(page, document):
    page.goto("/loops/")
    drop_file(page, "mine.json", json.dumps(document))
    expect(node(page, "write")).to_be_visible()


def add_document(page, name):
    page.goto("/documents/new/")
    page.get_by_label("Name").fill(name)
    page.locator("textarea").fill("Be kind.")
    button(page, "Save").click()
    expect(page.get_by_role("link", name=name)).to_be_visible()


def test_a_rejection_is_blocked_and_renames_are_carried_into_the_run(page, models, program):
    page.goto("/loops/")
    button(page, "New loop").click()
    expect(node_names(page)).to_have_text(["finish"])
    page.locator(".palette [data-kind=generator]").click()
    prompt = page.get_by_label("Prompt", exact=True)
    prompt.fill("On {{ task }} for {{ reader }}.{{ nodes.write.output }}")
    expect(button(page, "Make “reader” an input")).to_be_visible()
    assert audit_page(page) == []
    prompt.press("Tab")
    page.keyboard.press("Enter")
    expect(button(page, "{{ reader }}")).to_be_visible()
    expect(prompt).to_be_focused()
    expect(page.locator(".new-inputs")).to_have_count(0)
    page.get_by_label("Name").fill("draft")
    expect(prompt).to_have_value("On {{ task }} for {{ reader }}.{{ nodes.draft.output }}")

    page.locator(".palette [data-kind=evaluator]").click()
    page.get_by_label("Judges by").select_option("holistic")
    page.get_by_label("Instructions").fill("Is it on {{ task }}?")
    page.get_by_label("Routes, the passing").fill("accept\nrevise\nreject")
    revise = page.get_by_label("On the route “revise”")
    expect(revise.locator(":checked")).to_have_text("As when it failed")
    revise.select_option(label="draft")
    page.get_by_label("On the route “reject”").select_option(label="block")
    expect(page.locator(".edge-label", has_text="never")).to_have_text("failed: never taken")
    expect(node(page, "review")).to_have_accessible_description(re.compile("draft, never taken"))
    expect(page.locator(".order .is-never-taken:visible")).to_have_count(1)
    assert audit_page(page) == []
    page.get_by_label("Routes, the passing").fill("accept\nrevise\ndiscard")
    expect(page.get_by_label("On the route “discard”").locator(":checked")).to_have_text("block")

    button(page, "Loop settings").click()
    page.get_by_label("Budget, in dollars").fill("$0.05")
    expect(page.locator("#problems")).to_contain_text("has no known price")
    for model in ("writer", "judge"):
        program("price", f"openai/{model}", "$1", "$2")
    for name in ("", "topic"):
        page.locator("#items").get_by_label("Name").first.fill(name)
        page.keyboard.press("Enter")
        wait_until_saved(page)
    expect(page.locator("#announcement")).to_have_text("Also renamed in the 2 places that use it.")
    expect(page.locator("#problems")).to_be_hidden()

    models.script(writer=["Bad"], judge=[opinion("discard", 0.1)])
    button(page, "Run").click()
    page.locator("dialog").get_by_label("topic").fill("cats")
    page.locator("dialog").get_by_label("reader").fill("vets")
    button(page, "Start the run").click()
    expect(page.locator("#summary")).to_contain_text("Blocked")
    assert models.requests[0]["messages"][0]["content"] == "On cats for vets."


def test_an_input_is_renamed_once_when_its_field_is_left(page):
    page.clock.install()
    open_loop(page, loop(inputs=["task"], prompt="On {{ task }}."))
    saved = []
    page.on("request", lambda sent: "/edit/" in sent.url and saved.append(sent.post_data))
    name = page.locator("#items").get_by_label("Name")
    for typed in ("t", "top", "topic"):
        name.fill(typed)
        page.clock.run_for(2000)
    expect(page.locator("#save-state")).to_have_text("Editing…")
    name.blur()
    wait_until_saved(page)
    assert [body.split("&")[1] for body in saved] == ["name=topic"]

    name.fill("theme")
    open_node(page, "write")
    expect(page.get_by_label("Prompt", exact=True)).to_have_value("On {{ theme }}.")


def test_saved_rubrics_keep_references_which_follow_a_renamed_document(page, tabs):
    def use_saved(name):
        open_criteria_source(page, "Saved rubrics")
        page.locator("dialog li").get_by_role("button", name=name).click()
        expect(page.locator("#rubric-notice")).to_be_focused()
        chosen = page.locator("#references [name=path] :checked")
        expect(chosen).to_have_text(["style.md", "rules.md"])
        expect(page.locator("#passing")).to_contain_text("(50%)")

    for name in ("policy.md", "style.md"):
        add_document(page, name)
    facts = {"id": "facts", "supported_by": ["policy.md"]}
    open_loop(page, reviewed(loop(GOOD, facts, threshold=0.5), {"references": ["policy.md"]}))
    open_node(page, "review")
    open_criteria_source(page, "Saved rubrics")
    page.get_by_label("Save this evaluator's rubric as").fill("Strict")
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_contain_text("Passes at 0.5 · reads policy.md")

    other = tabs.new_page()
    other.goto("/documents/1/")
    other.get_by_label("Name").fill("rules.md")
    button(other, "Save").click()
    other.get_by_role("link", name="rules.md").click()
    page.reload()
    open_node(page, "review")
    expect(page.get_by_label("By these inputs")).to_have_value("rules.md")
    expect(page.locator("#problems")).to_be_hidden()

    open_loop(page, reviewed(loop(contains("a")), {"references": ["style.md"]}))
    open_node(page, "review")
    use_saved("Add")
    expect(page.locator("#rubric-notice")).to_have_text(
        "Added from “Strict”: 2 criteria, the reference “rules.md” and its score to pass of 0.5."
    )
    button(page, "Undo").click()
    expect(page.locator("#references .item")).to_have_count(1)
    use_saved("Use instead")
    expect(page.locator("#rubric-notice")).to_contain_text("keeps the reference “style.md”")
    assert audit_page(page) == []

    other.locator("textarea").fill(f"Mine {MARKUP}")
    page.goto("/documents/1/")
    page.on("dialog", lambda confirmation: confirmation.accept())
    button(page, "Delete").click()
    page.wait_for_url("**/documents/")
    button(other, "Save").click()
    expect(other.get_by_role("alert")).to_contain_text("deleted in another tab")
    assert audit_page(other) == []
    button(other, "Save").click()
    other.get_by_role("link", name="rules.md").click()
    expect(other.locator("textarea")).to_have_value(f"Mine {MARKUP}")


def test_importing_an_id_that_exists_offers_to_update_its_loop(page):
    def import_again(prompt):
        page.goto("/loops/")
        drop_file(page, "mine.json", json.dumps(loop(prompt=prompt) | {"id": "ops"}, indent=1))
        expect(page.locator(".diff ins")).to_contain_text(prompt)

    open_loop(page, loop() | {"id": "ops"})
    address = page.url
    import_again(f"New {MARKUP}")
    assert audit_page(page) == []
    button(page, "Update the existing loop").press("Enter")
    expect(node(page, "write")).to_contain_text(f"New {MARKUP}")
    assert page.url == address
    import_again("Other")
    button(page, "Import as a separate loop").click()
    expect(node(page, "write")).to_contain_text("Other")
    page.get_by_text("More options").click()
    expect(page.locator(".field-id")).to_contain_text("The id “ops” runs another loop")
