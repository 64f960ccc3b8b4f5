"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def page_named(name):
    [page] = [page for page in PAGES if page.name == name]
    return page


def examples_in(page):
    """Return each example's language and text. A Mermaid diagram is not an example."""
    blocks = _FENCE.findall(page.read_text("utf-8"))
    return [(language, text) for language, text in blocks if language != "mermaid"]


def prose_of(page):
    return _FENCE.sub("", page.read_text("utf-8"))
