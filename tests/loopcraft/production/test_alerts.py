import json
from datetime import timedelta

import pytest
from django.db.models import F

from canvas.studio.boards import open_board
from loopcraft.production.models import Alert, Tally
from loopcraft.production.periodic import Watcher
from loopcraft.runs.models import Delivery
from loopcraft.runs.notify.webhooks import add_webhook


@pytest.fixture
def announced(transactional_db):
    """Return a function that runs the worker's job, and returns all alert messages so far."""
    add_webhook("http://127.0.0.1/never-delivered")

    def messages():
        Watcher()()
        rows = Delivery.objects.filter(key__startswith="alert").order_by("pk")
        return [json.loads(row.payload) for row in rows]

    return messages


def test_a_low_pass_rate_is_announced_once_there_are_enough_runs(serve, announced, client):
    served = serve()
    served.monitor(min_pass_percent=50, min_runs=3)
    served.run("no", "no")
    assert announced() == []
    served.run("ok")
    [firing] = announced()
    assert (firing["type"], firing["data"]["alert"]) == ("alert.firing", "pass_rate")
    assert (round(firing["data"]["value"]), firing["data"]["limit"]) == (33, 50)
    assert "1 of 3 production runs passed in the last 24 hours" in client.get("/runs/").text
    served.run("ok")
    assert [message["type"] for message in announced()] == ["alert.firing", "alert.resolved"]
    assert 'id="alerts"' not in client.get("/runs/").text

    served.run("no")
    assert len(announced()) == 2 and "2 of 5" in client.get("/loops/").text
    Alert.objects.update(announced=F("announced") - timedelta(hours=1))
    assert len(announced()) == len(announced()) == 3
    Tally.objects.update(start=F("start") - timedelta(days=1))
    assert announced()[-1]["type"] == "alert.resolved"


def test_only_production_spend_counts_towards_the_limit(serve, announced, command, start):
    served = serve()
    command("price", "openai/writer", 1000, 1000)
    command("monitor", served.pk, "--max-spend", "$0.10", "--min-pass-percent", "50 %")
    served.run("ok")
    start(f"{served.path}/launch/", revision=open_board(served.pk).revision)
    assert announced() == []
    served.run("ok")
    [firing] = announced()
    assert (firing["data"]["alert"], firing["data"]["value"]) == ("spend", 0.2)
    assert "Alert: Production spent $0.20" in command("monitor", served.pk).stdout
    cleared = command("monitor", served.pk, "--max-spend", "none", "--json").printed
    assert (cleared["alerts"], cleared["min_pass_percent"]) == ([], 50)


@pytest.mark.parametrize(
    ("name", "typed", "title"),
    [
        ("min_pass_percent", "101", "Lowest pass rate"),
        ("max_spend_usd", "NaN", "Highest spend"),
        ("max_spend_usd", "1,5", "Highest spend"),
        ("window_hours", "", "Window"),
    ],
)
def test_a_wrong_setting_is_named_and_changes_nothing(serve, client, name, typed, title):
    served = serve()
    refusal = client.post(f"{served.path}/monitor/", {name: typed, "min_runs": "7"})
    assert refusal.status_code == 400 and title in refusal.text
    assert served.monitor()["min_runs"] == 20
