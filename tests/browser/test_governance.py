import sqlite3

import pytest
from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import node, open_node
from tests.support.deciding import fixes
from tests.support.model_server import verdicts

PASSWORD = "correct horse battery"


def test_an_unsure_verdict_is_reviewed_a_fix_is_edited_and_the_audit_shows_who(
    page, program, models
):
    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).click()

    program("users", "add", "ann", "--role", "administrator", typed=PASSWORD)
    page.goto("/loops/templates/")
    page.get_by_label("Name").fill("ann")
    page.get_by_label("Password").fill(PASSWORD)
    press("Sign in")
    page.click("[value=compliance]")
    open_node(page, "triage")
    card_width = node(page, "apply").locator(".node").evaluate("card => card.offsetWidth")
    unsure = {"verdict": "unsure", "reason": MARKUP, "section": "1. Encryption"}
    models.script(
        writer=["audit", "NOT COMPLIANT", f"Fix {MARKUP}"],
        judge=[verdicts(**{"follows-policy": unsure})],
    )
    press("Run")
    press("Start the run")
    expect(page.locator("#inbox-count")).to_contain_text("1")
    page.get_by_role("link", name="Inbox").click()
    press("Compliance check", "link")
    expect(page.locator("main")).to_contain_text("The judge was unsure")
    expect(page.locator(".items")).to_contain_text("Checked against 1. Encryption")
    expect(page.locator(".reference")).to_contain_text("Encryption")
    page.get_by_label("Comment").fill("It is no loan.")
    page.get_by_role("button", name="Approve", exact=True).dblclick()

    press("Review it", "link")
    expect(page.locator("#approved-calls")).to_contain_text(f"Fix {MARKUP}")
    expect(page.locator("#decided")).to_contain_text("approved by ann. It is no loan.")
    page.get_by_label("Comment").fill("Agreed with IT.")
    assert (audit_page(page), fixes(folder=program.home)) == ([], [])
    page.get_by_label("Edit it").check()
    page.get_by_label("Your text").fill("Turn encryption on.")
    press("Approve my edit")
    expect(page.locator("#output")).to_contain_text("Turn encryption on.")
    assert fixes(folder=program.home) == ["Turn encryption on."]

    # The graph is too large for its pane, so it shows where the run ended at a readable size.
    expect(node(page, "apply")).to_be_in_viewport(ratio=1)
    assert node(page, "apply").bounding_box()["width"] >= 0.79 * card_width
    assert audit_page(page) == []
    page.get_by_role("button", name="Fit the loop in view").press("Enter")
    expect(node(page, "triage")).to_be_in_viewport(ratio=1)

    press("Audit entries", "link")
    expect(page.locator("tbody tr")).to_have_count(7)
    page.goto("/audit/?q=encryption+on.&kind=approved")
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        press("CSV", "link")
    assert "Turn encryption on." in download.value.path().read_text()
    page.get_by_role("link", name="sign_off").click()
    expect(page.locator("h1")).to_have_text("Approved by ann")
    expect(page.locator("#why")).to_contain_text("Agreed with IT.")
    assert audit_page(page) == []
    assert program.json("audit", "verify")["entries"] == 7
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sqlite3.connect(program.home / "loopcraft.sqlite3").execute("DELETE FROM runs_auditentry")
