"""Register an endpoint, choose it on the canvas, and read its calls in the trace."""

import json

from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import drop_file, node, open_node, wait_until_saved
from tests.support.agent_server import agent_server
from tests.support.loops import contains, loop


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_an_endpoint_is_registered_chosen_and_traced(page):
    with agent_server() as agent:
        sources = [{"title": "refunds.md", "text": f"Refunds take 14 days. {MARKUP}"}]
        agent.script(
            {"answer": "OK"}, {"answer": "Soon."}, {"answer": "In 14 days.", "sources": sources}
        )
        page.goto("/settings/")
        page.get_by_role("link", name="Add an endpoint").click()
        page.get_by_label("Name", exact=True).fill("support")
        page.get_by_label("Address").fill(agent.url)
        page.get_by_label("Cost ceiling").fill("five cents")
        page.get_by_label("Name of header 1").fill("X-Key")
        page.get_by_label("Value of header 1").fill("a-key")
        page.get_by_text("An endpoint with its own format").click()
        page.get_by_label("Path to the output").fill("answer")
        page.get_by_label("It is safe to call again").check()
        press(page, "Save")
        expect(page.locator("#save-error")).to_contain_text("must be a number of dollars")
        page.get_by_label("Cost ceiling").fill("0.05")
        press(page, "Save")
        expect(page.get_by_role("status").first).to_contain_text("Saved.")
        press(page, "Test it")
        expect(page.locator("#tested")).to_contain_text("It replied “OK”")
        assert audit_page(page) == []

        page.goto("/loops/")
        drop_file(page, "a", json.dumps(loop(contains("14"), budget_usd=1)))
        open_node(page, "write")
        page.get_by_label("Written by").select_option("support")
        expect(page.locator("#panel .field-model")).to_be_hidden()
        page.get_by_label("Prompt", exact=True).fill("")
        expect(node(page, "write")).to_contain_text("Is sent the inputs")
        expect(node(page, "write")).to_contain_text("support (agent)")
        wait_until_saved(page)
        press(page, "Run")
        expect(page.locator("#worst-case")).to_contain_text("$0.15")
        page.locator("dialog button.primary").click()

        page.locator("#round-2").get_by_text("returned 1 source").click()
        expect(page.locator("#round-2 .passages")).to_contain_text(MARKUP)
        page.locator("#call-2").click()
        expect(page.locator("dialog .call")).to_contain_text("That draft did not pass review.")
        assert audit_page(page) == []
        assert agent.headers[2]["X-Key"] == "a-key"
