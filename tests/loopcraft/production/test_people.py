"""Feedback, and the random sample that compares the judge with people."""

from datetime import timedelta

import pytest
from django.db.models import F

from benchmarks.overview import copy_runs
from canvas.studio.boards import open_board
from loopcraft.calibration.models import Example
from loopcraft.production import sampling
from loopcraft.production.models import Feedback, Sample
from tests.support.every_route import Visitor
from tests.support.loops import gated
from tests.support.topics import on_topics


def label_the_queue(client, served, choose, node="review"):
    examples = f"{served.path}/calibration/{node}/"
    while number := client.get(f"{examples}queue/").url.partition("row=")[2]:
        text = Example.objects.get(pk=number).example.output
        client.post(f"{examples}examples/{number}/", {"label": choose(text)})


def test_only_the_random_sample_sets_the_pass_rate_by_people(serve, client):
    served = serve()
    served.monitor(sample_percent=100)
    served.run(*["ok"] * 10, *["ok wrong"] * 8, "no", "no", "ok odd")
    assert served.overview()["sample"]["waiting"] == {"review": 21}
    served.monitor(sample_percent=0)
    for run in served.run("ok wrong", "ok wrong"):
        served.api.json("POST", f"/runs/{run}/feedback", {"label": "bad"})
    labels = {"ok text": "good", "ok odd ": "borderline"}
    label_the_queue(client, served, lambda text: labels.get(text[:7], "bad"))

    overview = served.overview()
    sample = overview["sample"]
    assert [sample[name]["hits"] for name in ("people", "judge", "agreement")] == [10, 18, 12]
    assert (sample["people"]["total"], sample["borderline"], sample["waiting"]) == (20, 1, {})
    assert sample["people"]["low"] == pytest.approx(0.299, abs=0.001)
    assert overview["feedback"] == {"bad": 2} and "passed 8 that people failed" in sample["drift"]
    assert "The judge has drifted" in client.get(f"{served.path}/overview/").text


@pytest.mark.parametrize(
    ("lenient", "strict", "size", "warning"),
    [
        (10, 0, 19, None),
        (2, 1, 40, None),
        (0, 9, 40, "failed 9 that people passed"),
        (10, 10, 40, "only 20 of 40"),
    ],
)
def test_drift_needs_a_clear_difference(lenient, strict, size, warning):
    found = sampling.describe_drift(lenient, strict, size)
    assert warning in found if warning else found is None


def test_the_set_share_of_runs_is_drawn():
    drawn = sum(sampling.is_drawn(f"{number:012x}", 2.5) for number in range(20_000))
    assert drawn == pytest.approx(500, abs=60)


def test_a_repeated_text_is_queued_once_and_a_full_queue_drops_only_old_texts(serve, monkeypatch):
    served = serve()
    served.monitor(sample_percent=100)
    copy_runs(served.run("ok"), 5, days=1)
    served.overview()
    assert Sample.objects.count() == Example.objects.count() == 1

    monkeypatch.setattr(sampling, "MAX_WAITING", 2)
    for word in ("second", "third"):
        served.run(word)
        served.overview()
    Sample.objects.exclude(judge_passed=False).update(started=F("started") - timedelta(days=15))
    served.run("fourth")
    served.overview()
    texts = [row.example.output.split()[0] for row in Example.objects.order_by("pk")]
    assert texts == ["second", "fourth"]


def test_feedback_and_its_correction_wait_in_the_renamed_evaluators_queue(serve, client, api):
    served = serve()
    served.monitor(sample_percent=0)
    [run] = served.run("ok")
    board = open_board(served.pk)
    client.post(
        f"{served.path}/edit/change/",
        {"row": board.nodes.last().key, "name": "check"},
        headers={"X-Revision": str(board.revision), "Accept": "application/json"},
    )
    client.post(f"{served.path}/versions/save/")
    path = f"/runs/{run}/feedback"
    api.json("POST", path, {"label": True})
    given = api.json("POST", path, {"label": "Fail", "comment": "<b>No\0 date", "output": "Better"})
    assert (given["label"], given["queued"]) == ("bad", True)
    assert api.json("GET", path)["items"] == [given]
    grid = client.get(f"{served.path}/calibration/check/queue/", follow=True).context["grid"]
    page = client.get(grid.rows[0].url).text
    assert "ok text 0" in page and "&lt;b&gt;No" in page and "a correction" in page
    label_the_queue(client, served, lambda text: "good" if text == "Better" else "bad", "check")
    assert list(Example.objects.order_by("pk").values_list("label", flat=True)) == ["bad", "good"]


def test_feedback_is_refused_with_a_reason(api, models, command):
    models.script(writer=["a"])
    run = api.json("POST", f"/loops/{api.loop(gated())}/runs", {})["run"]
    for body, status, words in (
        ({"label": "meh"}, 422, "Use good, borderline or bad"),
        ({"label": "bad", "comment": "x" * 10_001}, 422, "10,000 characters"),
        ({"label": "bad"}, 409, "has not ended"),
    ):
        refusal = api("POST", f"/runs/{run}/feedback", body)
        assert refusal.status_code == status and words in refusal.text
    command("cancel", run)
    assert "kept but not queued" in command("feedback", run, "no").stdout


def test_texts_that_are_purged_are_never_copied(serve):
    served = serve(keep_texts_days=1)
    served.monitor(sample_percent=100)
    [run] = served.run("ok")
    body = {"label": "bad", "comment": "It said ok text 0", "output": "Better"}
    assert "Only the label" in served.api.json("POST", f"/runs/{run}/feedback", body)["note"]
    assert served.overview()["feedback"] == {"bad": 1}
    assert not Example.objects.exists() and Feedback.objects.get().texts == {}


def test_a_sample_does_not_show_viewers_the_inputs_of_a_guarded_run(api, models):
    models.script(writer=["DONE"])
    path = f"/loops/{api.loop(on_topics() | {'guardrails': {'personal_data': 'redact'}})}"
    api.json("PATCH", f"{path}/monitor", {"sample_percent": 100})
    api.json("POST", f"{path}/runs", {"inputs": {"topic": "ann@example.com"}})
    api.json("GET", f"{path}/overview")
    page = f"{path}/calibration/review/examples/{Example.objects.get().pk}/?panel"
    assert "ann@example.com" in Visitor("administrator").read(page)
    assert "ann@example.com" not in Visitor("viewer").read(page)


def test_a_withheld_draft_is_sampled_and_stays_hidden_from_viewers(serve):
    served = serve(on_limit="block")
    served.monitor(sample_percent=100)
    [run] = served.run("SECRET")
    body = {"label": "bad", "comment": "SECRET comment", "output": "SECRET corrected"}
    served.api.json("POST", f"/runs/{run}/feedback", body)
    assert served.overview()["sample"]["waiting"] == {"review": 1}
    examples = f"{served.path}/calibration/review/"
    paths = [f"{examples}examples/{row.pk}/?panel" for row in Example.objects.all()]
    paths += [examples, f"/api/v1/runs/{run}/feedback"]
    administrator, viewer = Visitor("administrator"), Visitor("viewer")
    assert ["SECRET" in administrator.read(path) for path in paths] == [True] * 4
    assert not [path for path in paths if "SECRET" in viewer.read(path)]
