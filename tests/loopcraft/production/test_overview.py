import math
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks.overview import copy_runs
from canvas.studio.boards import open_board
from loopcraft.engine.events import Trial
from loopcraft.production import counting
from loopcraft.production.counts import Counts
from loopcraft.production.overview import build_overview
from loopcraft.runs.execution.inline import execute_run
from loopcraft.runs.launch.create import create_run, run_setup
from loopcraft.runs.models import Event, Run
from loopcraft.runs.queries.history import find_run
from tests.loopcraft.runs.governance.test_approvals import check_a_device  # noqa: F401
from tests.support.deciding import decide
from tests.support.loops import checker, contains, gated, graph, loop, writer
from tests.support.model_server import refuse


def overview_of(result):
    return build_overview(find_run(result.run).version.loop)


def test_a_verified_approved_and_written_run_passes_and_its_wait_is_no_latency(
    check_a_device,  # noqa: F811
):
    waiting = check_a_device("pass")
    assert overview_of(waiting).totals.runs == 0
    Run.objects.update(created=F("created") - timedelta(minutes=30))
    Event.objects.update(ts=F("ts") - timedelta(minutes=30))
    assert decide(waiting).status == "finished"
    totals = overview_of(waiting).totals
    assert totals.pass_rate.value == 1 and totals.median_seconds < 600


@pytest.mark.parametrize("on_limit", ["best", "block"])
def test_a_run_at_the_cap_counts_as_capped_even_if_it_is_withheld(serve, on_limit):
    served = serve(on_limit=on_limit)
    served.run("ok", "no", "no")
    assert served.overview()["capped"] == 2


def test_a_fallback_after_a_failed_verdict_finishes_without_passing(run, models):
    models.script(writer=["no", "Sorry."])
    nodes = {"write": writer(), "review": checker(contains("ok")), "excuse": writer()}
    edges = ("write review", "review finish passed", "review excuse failed", "excuse finish")
    result = run(graph(nodes, *edges))
    assert (result.status, overview_of(result).totals.pass_rate.value) == ("finished", 0)


def test_a_round_counts_under_the_criterion_as_its_version_had_it(api, models, client):
    def words(most, **more):
        return loop({"id": "short", "check": "words", "max": most, **more}, max_rounds=1)

    models.script(writer=["one two three four five six"])
    pk = api.loop(words(80))
    for document in (words(80), words(80, weight=2), words(5)):
        api.json("POST", f"/loops/{pk}/versions", {"document": document})
        api.json("POST", f"/loops/{pk}/runs", {})
    later, earlier = api.json("GET", f"/loops/{pk}/overview")["criteria"]
    assert "5 words" in later["wording"] and "80 words" in earlier["wording"]
    facts = ("versions", "failed", "judged", "is_current")
    assert [later[name] for name in facts] == [[3], 1, 1, True]
    assert [earlier[name] for name in facts] == [[1, 2], 0, 2, False]
    assert "as in versions 1, 2" in client.get(f"/loops/{pk}/overview/").text


def test_production_is_charted_by_period_apart_from_tests(serve, models, client, start, command):
    served = serve()
    command("price", "openai/writer", 1000, 1000)
    old, *_ = served.run("ok", "ok", "no")
    models.script(writer=[refuse(401)])
    served.api.json("POST", f"{served.path}/runs", {})
    Run.objects.filter(id=old).update(created=timezone.now() - timedelta(days=3))
    served.api.json("POST", f"{served.path}/publish", {})
    models.script(writer=["ok"])
    board = open_board(served.pk)
    start(f"{served.path}/launch/", revision=board.revision)
    version = board.loop.versions.get()
    trial = run_setup(version.spec, {}, trial=Trial("review", "ok"))
    execute_run(create_run(version, trial, "ada").id, threading.Event(), lambda run: None)

    week = served.overview()
    assert week["runs_by_traffic"] == {"production": 4, "tests": 1}
    assert week["statuses"] == {"passed": 2, "capped": 1, "error": 1}
    assert (week["totals"]["pass_rate"]["value"], week["totals"]["cost_usd"]) == (0.5, 0.3)
    assert [point["runs"] for point in week["points"] if point["runs"]] == [1, 3]
    assert [r for r in week["criteria"][0]["failure_rates"] if r is not None] == [0, 0.5]
    assert [mark["version"] for mark in week["publications"]] == [1]
    assert served.overview("by=hour")["totals"] == week["totals"]
    day = served.overview("range=24h")
    assert (day["by"], len(day["points"]), day["totals"]["runs"]) == ("hour", 24, 3)
    assert served.api("GET", f"{served.path}/overview?version=9").status_code == 422
    assert "Published version 1" in client.get(f"{served.path}/overview/?range=x&version=y").text
    printed = command("overview", served.pk).stdout
    assert "Pass rate: 50%" in printed and "1 of 3  ok" in printed


def test_each_run_counts_once_and_a_backlog_does_not_hold_the_page_up(serve, client, monkeypatch):
    served = serve()
    served.monitor(sample_percent=0)
    copy_runs(served.run("ok", "no"), 298)
    monkeypatch.setattr(counting, "RUNS_PER_STEP", 20)
    stored = find_run(Run.objects.first().id).version.loop
    partial = build_overview(stored, "production", "all", counting_seconds=0)
    assert (partial.totals.runs, partial.uncounted) == (20, 280)

    def count(_):
        try:
            return counting.count_ended_runs(math.inf)
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(count, range(3)))
    totals = served.overview("range=all")["totals"]
    passed = Run.objects.filter(status="passed").count()
    assert (totals["runs"], totals["pass_rate"]["hits"], totals["tokens"]) == (300, passed, 30_000)
    with CaptureQueriesContext(connection) as queries:
        client.get(f"{served.path}/overview/")
    assert not [q for q in queries if '"runs_event"' in q["sql"] or '"runs_call"' in q["sql"]]


def test_purged_and_unreadable_runs_still_count(serve):
    served = serve(keep_texts_days=0)
    _, broken = served.run("no", "ok")
    Event.objects.filter(run=broken, name="node.complete").update(data="{")
    overview = served.overview()
    assert overview["statuses"] == {"passed": 1, "capped": 1}
    assert [(one["criterion"], one["failed"]) for one in overview["criteria"]] == [("ok", 1)]


def test_latency_percentiles():
    counts = Counts()
    assert counts.seconds_at(0.5) is None
    counts.milliseconds.update({9000: 1, 100: 10, 2500: 9})
    assert [counts.seconds_at(share) for share in (0.5, 0.95, 1)] == [0.1, 2.5, 9]


def test_the_page_says_how_many_runs_it_leaves_out_because_they_wait(api, models, client):
    models.script(writer=["text"])
    pk = api.loop(gated())
    first, _ = (api.json("POST", f"/loops/{pk}/runs", {})["run"] for _ in range(2))
    page = f"/loops/{pk}/overview/?traffic="
    assert "leave out 2 runs waiting" in client.get(f"{page}production").text
    assert "leave out" not in client.get(f"{page}tests").text
    api.json("POST", f"/runs/{first}/cancel")
    assert "leave out 1 run waiting" in client.get(f"{page}production").text
