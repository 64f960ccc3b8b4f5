"""The top bar and a loop's tabs say where the visitor is, and list only what they may open."""

import re

import pytest

from loopcraft.auth import accounts
from tests.support.loops import contains, loop


def links(html, label):
    """Return the title and address of each link in a <nav>. The current one's title has a star."""
    nav = re.search(rf'<nav[^>]* aria-label="{label}">(.*?)</nav>', html, re.DOTALL)
    found = re.findall(r'<a href="([^"]+)"([^>]*)>(\w+)', nav[1]) if nav else []
    return {f"{title}*" if "aria-current" in rest else title: url for url, rest, title in found}


def current(html, label):
    return [title.removesuffix("*") for title in links(html, label) if title.endswith("*")]


@pytest.mark.parametrize(
    ("path", "stage", "pages"),
    [
        ("", "Build", ["Canvas*", "Rubric", "Versions"]),
        ("rubric/", "Build", ["Canvas", "Rubric*", "Versions"]),
        ("versions/", "Build", ["Canvas", "Rubric", "Versions*"]),
        ("calibration/", "Test", ["Calibration*", "Experiments"]),
        ("experiments/", "Test", ["Calibration", "Experiments*"]),
        ("runs/", "Run", ["Runs*", "Batches"]),
        ("batches/", "Run", ["Runs", "Batches*"]),
        ("overview/", "Monitor", []),
    ],
)
def test_a_loops_page_marks_its_stage_and_lists_that_stages_pages(
    client, board, path, stage, pages
):
    html = client.get(f"/loops/{board.pk}/{path}", follow=True).text
    stages = [title.removesuffix("*") for title in links(html, "This loop")]
    assert stages == ["Build", "Test", "Run", "Monitor"]
    assert current(html, "This loop") == [stage]
    assert list(links(html, r"\w+ pages")) == pages
    assert current(html, "Main") == ["Loops"]


def test_a_name_in_the_address_does_not_change_the_current_page(client, board_of, edit):
    board = board_of(loop(contains("a")))
    edit(board, "change", row=board.nodes.get(kind="evaluator").key, name="settings")
    html = client.get(f"/loops/{board.pk}/calibration/settings/").text
    assert current(html, "Main") == ["Loops"]
    assert current(html, "Test pages") == ["Calibration"]


def test_the_top_bar_marks_the_section(client, db):
    sections = {
        "/loops/templates/": ["Loops"],
        "/runs/": ["Runs"],
        "/audit/": ["Inbox"],
        "/documents/new/": ["Documents"],
        "/settings/new-agent/": ["Settings"],
        "/nothing/": [],
    }
    assert {path: current(client.get(path).text, "Main") for path in sections} == sections


def test_a_viewer_can_open_every_link_that_they_see(client, board):
    accounts.add_person("ada", "correct horse battery", "administrator")
    client.force_login(accounts.add_person("vic", "correct horse battery", "viewer"))
    html = client.get(f"/loops/{board.pk}/").text
    assert list(links(html, "Main")) == ["Loops*", "Runs", "Documents"]
    for label in ("Main", "This loop", "Build pages"):
        for url in links(html, label).values():
            assert client.get(url, follow=True).status_code == 200, url
