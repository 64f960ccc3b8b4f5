"""What a role that cannot edit is shown and offered."""

from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.test_sessions import PASSWORD, sign_in


def test_a_viewer_reads_versions_and_documents_and_is_offered_no_edit(page, program):
    def button(name):
        return page.get_by_role("button", name=name)

    program("users", "add", "ann", "--role", "administrator", typed=PASSWORD)
    program("users", "add", "vic", "--role", "viewer", typed=PASSWORD)
    page.goto("/documents/new/")
    sign_in(page)
    page.get_by_label("Name").fill("policy.md")
    page.locator("textarea").fill(MARKUP)
    button("Save").click()
    expect(page.get_by_role("link", name="policy.md")).to_be_visible()

    page.context.clear_cookies()
    page.goto("/documents/1/")
    sign_in(page, "vic")
    expect(page.locator("#text")).to_have_text(MARKUP)
    expect(page.locator("main").locator("button, input, textarea")).to_have_count(0)
    assert audit_page(page) == []

    page.goto("/loops/1/versions/")
    expect(page.get_by_role("link", name="Version 1")).to_be_visible()
    expect(page.locator("main").get_by_role("button")).to_have_count(0)

    page.goto("/loops/1/")
    page.get_by_label("More actions").click()
    expect(page.get_by_role("link", name="Export as YAML")).to_be_visible()
    for name in ("Paste nodes", "Undo", "Redo", "Tidy up", "Snap to the grid"):
        expect(button(name)).to_have_count(0)
