"""What is wrong with the page as it stands."""

from pathlib import Path

AXE = Path(__file__).parents[1] / "vendor" / "axe.min.js"
MARKUP = '"></textarea></script><b class="made" hx-get="/healthz">{% x %}'
FAULTS = """async (options) => (await axe.run(options)).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`))"""


def faults_of(page):
    """By axe-core in both themes, in markup that became an element, and on a phone."""
    page.evaluate(f"window.axe || (() => {{ {AXE.read_text()} }})(); 0")
    faults = page.evaluate(FAULTS, {"resultTypes": ["violations"]})
    page.emulate_media(color_scheme="dark")
    faults += page.evaluate(FAULTS, {"runOnly": ["color-contrast", "link-in-text-block"]})
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 390, "height": 800})
    faults += ["wider than a phone"] * page.evaluate("document.body.scrollWidth > innerWidth")
    page.set_viewport_size({"width": 1280, "height": 800})
    return faults + ["markup became an element"] * page.locator(".made").count()
