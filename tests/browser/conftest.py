import re

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.processes import chromium

NO_BACKGROUND_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
MARK_LOADED = 'addEventListener("load", () => { document.documentElement.dataset.loaded = ""; })'

expect.set_options(timeout=45_000)


def wait_for_each_load(page):
    """Make locators' actions and assertions wait for the page's stylesheets and scripts.

    After a click on a link, Playwright otherwise acts on the bare HTML: it finds elements that a
    stylesheet will hide, and presses buttons that have no handler yet.
    """
    # The handler has nothing to do: after calling it, Playwright waits until the locator is gone.
    page.add_locator_handler(page.locator("html:not([data-loaded])"), lambda: None)


@pytest.fixture(scope="package")
def browser(unavailable):
    """Launch Chromium per package, as Django blocks queries while Playwright's event loop runs."""
    if (path := chromium()) is None:
        unavailable("Chromium is not on PATH, nor named in CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=NO_BACKGROUND_TRAFFIC)


@pytest.fixture
def tabs(program, browser):
    """Yield a browser context that points at a real server.

    An error in a page's script or console fails the test, and so does a request to another host.
    """
    _, address = program.serve()
    errors = []

    def record_error(message):
        # The browser also logs the network failures that tests cause on purpose.
        is_network = re.search("Failed to (load resource|fetch)|WebSocket connection", message.text)
        if message.type == "error" and (not is_network or "404" in message.text):
            errors.append((message.text, message.location))

    context = browser.new_context(base_url=address, viewport={"width": 1280, "height": 800})
    context.add_init_script(MARK_LOADED)
    context.on("page", wait_for_each_load)
    context.on("console", record_error)
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda sent: sent.url.startswith(address) or errors.append(sent.url))
    yield context
    context.close()
    assert errors == []


@pytest.fixture
def page(tabs):
    return tabs.new_page()
