import re

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.processes import chromium

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

expect.set_options(timeout=45_000)


@pytest.fixture(scope="package")
def browser(unavailable):
    """Not for the whole session: Django refuses its database beside Playwright's event loop."""
    if (path := chromium()) is None:
        unavailable("Chromium is not on PATH, nor named in CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def tabs(program, browser):
    """A browser on a real server.

    An error in a page's script or console fails the test, and so does a request to another host.
    """
    _, address = program.serve()
    errors = []

    def note(message):
        # The browser also logs the failures of the network that tests cause on purpose.
        is_network = re.search("Failed to (load resource|fetch)|WebSocket connection", message.text)
        if message.type == "error" and (not is_network or "404" in message.text):
            errors.append((message.text, message.location))

    context = browser.new_context(base_url=address, viewport={"width": 1280, "height": 800})
    context.on("console", note)
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda sent: sent.url.startswith(address) or errors.append(sent.url))
    yield context
    context.close()
    assert errors == []


@pytest.fixture
def page(tabs):
    return tabs.new_page()
