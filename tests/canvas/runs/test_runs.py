import re
from decimal import Decimal

import pytest

from loopcraft.gateway.prices import Rates
from loopcraft.runs.config.workspace_models import set_price
from loopcraft.runs.models import Event
from tests.support.deciding import decide
from tests.support.loops import GOOD, approval, checker, contains, drafts, graph, loop, writer
from tests.support.model_server import verdicts


def change_labels(page):
    return re.findall(r"(Fixed|Broken|Unchanged|Not compared)</span>", page)


def test_any_two_rounds_are_compared_criterion_by_criterion(run, models, client):
    models.script(writer=["x", "a c", "b c"])
    url = f"/runs/{run(loop(*map(contains, 'abcd'))).run}/compare/"
    page = client.get(url).text
    assert change_labels(page) == ["Broken", "Fixed", "Unchanged", "Unchanged"]
    assert "<del>a</del> c" in page and "<ins>b</ins> c" in page
    assert change_labels(client.get(url, {"a": 1, "b": 2}).text) == [
        "Fixed",
        "Unchanged",
        "Fixed",
        "Unchanged",
    ]
    assert [client.get(url, {"a": junk}).status_code for junk in (9, "x")] == [404, 404]


def test_a_criterion_that_was_not_asked_is_neither_fixed_nor_broken(run, models, client):
    models.script(writer=["x", "a"], judge=[verdicts(good="pass")])
    result = run(loop(contains("a", required=True), GOOD))
    assert change_labels(client.get(f"/runs/{result.run}/compare/").text) == [
        "Fixed",
        "Not compared",
    ]


def test_an_update_contains_only_the_rounds_that_the_page_lacks(run, models, client):
    models.script(writer=drafts())
    result = run(loop(contains("x")))
    closed = Event.objects.filter(name="node.complete").order_by("seq")[1].seq
    url = f"/runs/{result.run}/updates/"
    assert "draft 1" in client.get(url, {"after": closed - 1}).json()["content"]
    content = client.get(url, {"after": closed}).json()["content"]
    assert "draft 1" not in content and "draft 2" in content and 'id="round-1"' in content


def test_the_run_list_is_paginated(run, client, monkeypatch):
    monkeypatch.setattr("canvas.runs.run_list.RUNS_PER_PAGE", 3)
    ids = [run(loop(max_tokens=0)).run for _ in range(4)]
    for page, expected in ((1, ids[:0:-1]), (2, ids[:1])):
        text = client.get("/runs/", {"page": page}).text
        assert re.findall(r'id="run-(\w+)"', text) == expected


@pytest.mark.parametrize("path", ["/runs/nope/", "/loops/99/", f"/loops/{10**30}/", "/nowhere"])
def test_a_missing_page_returns_a_404_with_a_link_back(db, client, path):
    response = client.get(path)
    assert response.status_code == 404 and "Back to the loops" in response.text


@pytest.mark.parametrize(
    ("rate", "settings", "caption"),
    [
        (0, {"budget_usd": 1}, "tokens, at no cost"),
        (0, {"max_tokens": 90_000}, "Budget 90,000 tokens"),
        (1, {"budget_usd": 1}, "Budget $1"),
        (1, {}, "with no budget"),
        (None, {}, "tokens, with no budget"),
    ],
)
def test_the_spend_chart_caption_names_the_budget(run, models, client, rate, settings, caption):
    if rate is not None:
        for model in ("openai/writer", "openai/judge"):
            set_price(model, Rates(*[Decimal(rate)] * 3))
    models.script(writer=["a"], judge=[verdicts(good="pass")])
    page = client.get(f"/runs/{run(loop(**settings)).run}/").text
    assert caption in page.partition("Spent so far")[2].partition("</figcaption>")[0]


def test_an_approval_is_shown_as_a_round_only_if_it_leads_to_another_draft(run, models, client):
    models.script(writer=["a first", "a second"])
    nodes = {"write": writer(), "review": checker(contains("a")), "ok": approval()}
    edges = ("write review", "review ok passed", "review write", "ok finish approved", "ok write")
    result = decide(decide(run(graph(nodes, *edges)), approved=False))
    page = client.get(f"/runs/{result.run}/").text
    titles = re.findall(r"&quot;title&quot;: &quot;(.*?)&quot;", page)
    assert titles == ["Round 1", "Round 2", "After round 2"]
