"""The list says what each loop is for and how it is doing, and can be searched."""

import json
import re
from datetime import timedelta
from decimal import Decimal
from html import unescape

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from canvas.loops import loop_list
from canvas.studio.boards import new_board, open_board
from loopcraft.gateway.prices import Rates
from loopcraft.production.models import Tally
from loopcraft.runs.config.workspace_models import set_price
from loopcraft.runs.models import Batch, Calibration
from loopcraft.runs.queries.calibration_status import current_basis
from tests.canvas.api.conftest import api  # noqa: F401
from tests.loopcraft.production.conftest import serve  # noqa: F401
from tests.support.loops import checker, contains, graph, loop, writer


@pytest.fixture
def rows(client):
    """Return a function that reads the list, as the text of each row."""

    def read(**query):
        found = re.findall(r'<td class="about">.*?</tr>', client.get("/loops/", query).text, re.S)
        return [" ".join(unescape(strip_tags(row.replace("<", " <"))).split()) for row in found]

    return read


def named(name, description="", prompt="Write."):
    return loop(contains("a"), prompt=prompt) | {"name": name, "description": description}


def calibrate(board, node, *, passed):
    spec = board.loop.versions.get().spec
    batch = Batch.objects.create()
    basis = json.dumps(current_basis(spec, node, None))
    Calibration.objects.create(batch=batch, loop=board.loop, node=node, basis=basis, passed=passed)


def test_a_loop_shows_its_description_or_else_its_prompt_as_on_the_canvas(api, rows, edit):  # noqa: F811
    new_board()
    nothing_yet = "Not published Never calibrated No recent runs Not run yet"
    assert rows() == [f"Untitled loop No description yet. {nothing_yet}"]
    pk = api.loop(named("Notes", prompt="Write <b>notes</b>."))
    assert rows()[0].startswith("Notes Prompt: Write <b>notes</b>. ")
    api.json("POST", f"/loops/{pk}/versions", {"document": named("Notes", "From the file.")})
    assert rows()[0].startswith("Notes From the file. ")
    board = open_board(pk)
    edit(board, "change", row=board.key, description="Typed here.")
    assert rows()[0].startswith("Notes Typed here. ")
    edit(board, "change", row=board.key, description="")
    edit(board, "change", row=board.nodes.first().key, prompt="Sum up.")
    assert rows()[0].startswith("Notes Prompt: Sum up. ")


def test_a_published_loop_shows_its_live_version_and_whether_the_canvas_differs(api, rows, edit):  # noqa: F811
    pk = api.loop(named("Notes"))
    api.json("POST", f"/loops/{pk}/publish", {})
    assert "Version 1 live Never" in rows()[0]
    api.json("POST", f"/loops/{pk}/versions", {"document": named("Notes", prompt="New.")})
    assert "Version 1 live Unpublished changes" in rows()[0]
    api.json("POST", f"/loops/{pk}/publish", {})
    assert "Version 2 live Never" in rows()[0]
    board = open_board(pk)
    for prompt, expected in (("", "Unpublished changes"), ("New.", "Never")):
        edit(board, "change", row=board.nodes.first().key, prompt=prompt)
        assert f"Version 2 live {expected}" in rows()[0]
    api.json("POST", f"/loops/{pk}/rollback")
    assert "Version 1 live Unpublished changes" in rows()[0]


def test_calibration_is_that_of_the_evaluator_that_most_needs_attention(board_of, rows, edit):
    nodes = {"write": writer(), "one": checker(contains("a")), "two": checker(contains("b"))}
    edges = ("write one", "one two passed", "one write failed")
    board = board_of(graph(nodes, *edges, "two finish passed", "two write failed"))
    calibrate(board, "one", passed=True)
    assert "1 of 2 calibrated" in rows()[0]
    calibrate(board, "two", passed=False)
    assert "Calibration failed" in rows()[0]
    calibrate(board, "two", passed=True)
    assert "Not published Calibrated" in rows()[0]
    edit(board, "change", row=board.nodes.last().criteria.get().key, text="c")
    assert "Calibration stale" in rows()[0]


def test_recent_production_runs_replace_test_runs_and_an_alert_shows(serve, rows, models, start):  # noqa: F811
    served = serve()
    set_price("openai/writer", Rates(Decimal(1000), Decimal(1000)))
    models.script(writer=["ok"])
    start(f"{served.path}/launch/", revision=open_board(served.pk).revision)
    assert "100% passed 1 of 1 test run $0.10 in all Passed Last run just now" in rows()[0]
    served.run("ok", "no", "no", "no")
    assert "25% passed 1 of 4 production runs $0.40 in all Capped" in rows()[0]
    served.monitor(min_pass_percent=50, min_runs=3)
    assert "25% passed Alert 1 of 4" in rows()[0]
    Tally.objects.update(start=F("start") - timedelta(days=7))
    served.monitor(min_pass_percent=None)
    assert "No recent runs Capped" in rows()[0]


def test_search_finds_every_word_in_any_case_and_script(api, rows, client):  # noqa: F811
    api.loop(named("Straße", "Ответы на ЖАЛОБЫ"))
    api.loop(named("返金の返信", "100% refunds", prompt="Apologise.") | {"id": "money-back"})
    api.loop(named("Notes", prompt="Summarise the meeting."))
    api.json("POST", "/loops", {"document": named("Deleted refunds")})
    api("DELETE", f"/loops/{api.json('GET', '/loops')['items'][0]['id']}")
    expected = {
        "STRASSE жалобы": ["Straße"],
        "返金": ["返金の返信"],
        "%": ["返金の返信"],
        "ＲＥＦＵＮＤＳ money": ["返金の返信"],
        "meeting": ["Notes"],
        "apologise": [],
        "notes жалобы\0": [],
    }
    assert {q: [row.split()[0] for row in rows(q=q)] for q in expected} == expected
    assert "No loop matches" in client.get("/loops/", {"q": "nothing"}).text


def test_pages_keep_the_search_and_need_no_more_queries_for_more_loops(
    board_of, client, rows, edit, monkeypatch
):
    def count_queries():
        with CaptureQueriesContext(connection) as captured:
            rows(q="notes")
        return len(captured)

    monkeypatch.setattr(loop_list, "LOOPS_PER_PAGE", 4)
    counts = []
    for number in range(5):
        board = board_of(named(f"Notes {number}"))
        edit(board, "change", row=board.key, description="Edited.")
        counts.append(count_queries())
    assert len(set(counts)) == 1
    assert 'href="?q=notes&amp;page=2"' in client.get("/loops/", {"q": "notes"}).text
    [last] = rows(q="notes", page=2)
    assert last.startswith("Notes 0")
