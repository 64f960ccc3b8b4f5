import httpx
from playwright.sync_api import expect

from tests.browser.audit import audit_page
from tests.browser.gestures import open_node, wait_until_saved
from tests.support.loops import contains, loop


def test_a_loop_is_published_rolled_back_and_watched(page, models):
    models.script(writer=["no"])
    page.goto("/loops/")
    with httpx.Client(base_url=httpx.URL(page.url).join("/api/v1"), trust_env=False) as api:
        document = loop(contains("ok"), max_rounds=1)
        path = f"/loops/{api.post('/loops', json={'document': document}).json()['id']}"
        dialog, live = page.locator("#dialog"), page.locator("#live-version")

        def publish():
            dialog.get_by_role("button", name="Review and publish").click()
            dialog.get_by_role("button", name="Publish", exact=True).click()

        page.goto(f"{path}/")
        page.get_by_role("button", name="Use it").click()
        expect(dialog).to_contain_text("Not published")
        publish()
        expect(live).to_have_text("Version 1 live")
        page.keyboard.press("Escape")
        open_node(page, "write")
        page.locator("#panel textarea[name=prompt]").fill("Write more.")
        wait_until_saved(page)
        expect(live).to_have_text("Differs from live version 1")
        live.click()
        publish()
        expect(live).to_have_text("Version 2 live")
        page.goto(f"{path}/versions/")
        page.get_by_role("button", name="Roll back to version 1").click()
        expect(page.locator("#serving")).to_contain_text("Version 1 is live")
        page.get_by_role("button", name="Publish version 2").click()
        expect(dialog.locator("ins")).to_contain_text("Write more.")
        assert audit_page(page) == []

        page.goto(f"{path}/overview/")
        page.get_by_role("button", name="Alerts and sampling").click()
        page.get_by_label("Lowest pass rate").fill("900")
        page.get_by_label("Fewest runs").fill("1")
        dialog.get_by_role("button", name="Save").click()
        expect(dialog).to_contain_text("less than or equal to 100")
        page.get_by_label("Lowest pass rate").fill("90%")
        page.get_by_label("Share to sample").fill("100")
        with page.expect_navigation():
            dialog.get_by_role("button", name="Save").click()
        assert api.post(f"{path}/runs?wait=60", json={}, timeout=60).json()["version"] == 1
    page.reload()
    expect(page.locator("#alerts")).to_contain_text("0 of 1 production run passed")
    assert audit_page(page) == []
    page.get_by_role("link", name="Label 1 text").click()
    expect(page.locator("#row-output")).to_have_text("no")
