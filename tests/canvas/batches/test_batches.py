"""Batches through REST and their pages: filters, stale changes, withholding and retention."""

import io
import json
import re
import threading

import pytest
from django.apps import apps
from django.utils import timezone

from loopcraft.calibration.models import Example
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.governance.retention import purge_expired_runs
from loopcraft.runs.models import Batch, Run
from loopcraft.runs.queries.history import read_result
from tests.canvas.access.test_withheld_texts import VALUES, where
from tests.canvas.api.conftest import api
from tests.loopcraft.batches.test_running import with_approval
from tests.support.deciding import decide
from tests.support.every_route import Visitor
from tests.support.model_server import prompt_of
from tests.support.topics import on_topics, topic_writer, topics

__all__ = ["api"]


def work():
    for pk in Batch.objects.values_list("pk", flat=True):
        execute_batch(pk, threading.Event())


@pytest.fixture
def start(api, models):
    models.script(writer=[topic_writer])

    def post(document, rows, **options):
        started = api.json(
            "POST", f"/loops/{api.loop(document)}/batches", {"rows": rows, **options}
        )
        work()
        return f"/batches/{started['id']}"

    return post


def numbers(html):
    return list(map(int, re.findall(r'data-number="(\d+)"', html)))


def test_rest_checks_runs_reviews_and_deletes_a_batch(api, start, models):
    path = start(on_topics(), [*topics(easy=1, hard=2), {"topic": "", "sku": 7}], try_rows=0)
    [bad] = api.json("GET", f"{path}/rows?status=invalid")["items"]
    assert (bad["number"], bad["cells"]) == (4, ["", "7"]) and not models.requests
    api.json("POST", f"{path}/resume", {})
    assert api("DELETE", path).status_code == 422
    work()
    assert api.json("GET", path)["counts"] == {"passed": 1, "capped": 2, "invalid": 1}

    seen = {"revision": api.json("GET", f"{path}/rows/2")["revision"]}
    assert api.json("POST", f"{path}/rows/2/edit", seen | {"text": "DONE"})["status"] == "running"
    work()
    assert api("POST", f"{path}/rows/2/accept", seen).status_code == 409
    assert api.json("POST", f"{path}/rows/2/label", {"label": "good"})["node"] == "review"
    assert Example.objects.get(label="good").example.output == "DONE"
    assert api("POST", f"{path}/rows/4/label", {"label": "good"}).status_code == 422
    assert api.json("POST", f"{path}/rows/3/accept", {})["status"] == "accepted"
    assert api.json("DELETE", f"{path}/rows/3/accept")["status"] == "capped"
    assert api.json("POST", f"{path}/rerun", {})["rows_left"] == 1
    assert api.json("POST", f"{path}/cancel")["status"] == "cancelled"
    row = api.json("GET", f"{path}/rows/3")
    assert row["status"] == "capped" and row["output"], "a cancelled rerun keeps the old result"
    assert api("DELETE", path).status_code == 204 and api("GET", path).status_code == 404


def test_rest_corrects_one_invalid_row_and_leaves_the_held_rows(api, start):
    path = start(on_topics(), [*topics(easy=2), {"sku": 7}], try_rows=0)
    seen = {"revision": api.json("GET", f"{path}/rows/3")["revision"]}
    body = seen | {"inputs": {"topic": "easy Wool"}}
    assert api.json("POST", f"{path}/rows/3/correct", body)["status"] == "pending"
    assert api("POST", f"{path}/rows/3/correct", body).status_code == 409
    work()
    [row] = api.json("GET", f"{path}/rows?q=wool")["items"]
    assert (row["status"], row["cells"]) == ("passed", ["easy Wool", "7"])
    assert api.json("GET", path)["counts"] == {"passed": 1, "pending": 2}


def test_a_failed_edit_is_not_rerun_and_can_be_reverted(api, start, client):
    path = start(on_topics(max_rounds=1), topics(easy=1))
    first = api.json("GET", f"{path}/rows/1")
    dialog = client.get(f"/runs/{first['run']}/carry-on/?round=1").text
    assert "row will stay as it is" in dialog
    api.json("POST", f"{path}/rows/1/edit", {"text": "Worse"})
    work()
    assert "rerun-failed" not in client.get(f"{path}/").text
    assert 'value="revert"' in client.get(f"{path}/rows/1/").text
    row = api.json("POST", f"{path}/rows/1/revert", {})
    assert row == first | {"revision": row["revision"]}


def test_a_nested_input_is_corrected_for_its_run_only(api, start, client):
    path = start(on_topics(), [{"inputs": {"topic": topic}} for topic in ("easy", "")])
    assert "nested values stays as it was" in client.get(f"{path}/rows/2/").text
    api.json("POST", f"{path}/rows/2/correct", {"inputs": {"topic": "easy too"}})
    work()
    row = api.json("GET", f"{path}/rows/2")
    assert (row["status"], json.loads(row["cells"][0])) == ("passed", {"topic": ""})


def test_an_upload_is_started_once_for_its_idempotency_key(api, client, models):
    url = f"/api/v1/loops/{api.loop(on_topics())}/batches/upload?column=topic=Item&max_tokens=900"

    def upload(content):
        (file := io.BytesIO(content)).name = "Größe.csv"
        return client.post(url, {"file": file}, headers={"Idempotency-Key": "a"})

    number = upload(b"Item\neasy").json()["id"]
    assert upload(b"Item\neasy").json()["id"] == number and upload(b"Item\nb").status_code == 409
    assert Batch.objects.get().settings.max_tokens == 900
    disposition = api("GET", f"/batches/{number}/export?format=csv")["Content-Disposition"]
    assert disposition.endswith(f"Gr%C3%B6%C3%9Fe-batch-{number}.csv")


@pytest.mark.parametrize(
    ("headers", "chosen"),
    [("SKU,Main_Topic", ["1"]), ("Old topic,New topic", []), ("SKU,Subtopics", [])],
)
def test_the_dialog_suggests_the_only_column_with_an_inputs_name(api, client, headers, chosen):
    (file := io.BytesIO(f"{headers}\na,easy\nb,easy".encode())).name = "rows.csv"
    preview = client.post(f"/loops/{api.loop(on_topics())}/batches/new/", {"file": file})
    assert re.findall(r'<option value="(\d)" selected', preview.text) == chosen


def test_the_dialog_matches_an_input_with_a_default_and_quotes_that(api, client):
    document = on_topics() | {"inputs": {"topic": {"default": "A <sample>"}}}
    (file := io.BytesIO(b"SKU,Main topic\na,easy\nb,")).name = "rows.csv"
    preview = client.post(f"/loops/{api.loop(document)}/batches/new/", {"file": file}).text
    assert re.findall(r'<option value="(\d)" selected', preview) == ["1"]
    assert "row 3. There it takes its default, “A &lt;sample&gt;”." in preview


def test_the_list_of_loops_shows_that_one_has_run_only_in_batches(start, client):
    start(on_topics(), topics(easy=1))
    assert client.get("/loops/").text.count("Only in batches") == 1


def test_the_grid_filters_searches_and_keeps_the_selected_row(start, client):
    rows = [*topics(easy=51, hard=1), {"topic": "hard", "sku": "STRASSE-9"}]
    path = start(on_topics(max_rounds=1), rows) + "/"
    for query, expected in {
        "page=2": [51, 52, 53],
        "only=failed": [52, 53],
        "only=failed&row=7": [7, 52, 53],
        "criterion=DONE&q=straße": [53],
        "q=done+50": [51],
        "criterion=%00&row=9999999999999&page=x": [],
    }.items():
        assert numbers(client.get(f"{path}?{query}").text) == expected, query
    run = Run.objects.get(batch_row__number=52).id
    assert client.get(f"/runs/{run}/batch/")["Location"] == f"{path}?page=2&row=52"
    assert "Rerun 1 failed row" in client.get(f"{path}rerun/?q=strasse").text


def test_no_route_of_a_batch_shows_a_viewer_a_text_that_was_not_approved(start, models):
    models.script(writer=[lambda request: f"mark{prompt_of(request).split()[0]}zq DONE"[:12]])
    rows = [{"topic": word} for word in ("a", "b", "c", "unjudged")]
    path = start(with_approval(max_rounds=1), rows)
    runs = dict(Run.objects.values_list("batch_row__number", "id"))
    decide(read_result(runs[1])), decide(read_result(runs[2]), False)
    work()
    _, editor, viewer = map(Visitor, ("administrator", "editor", "viewer"))
    values = VALUES | {"batch_id": [path.split("/")[2]], "number": list(runs)}
    texts = viewer.read_all(values, "batch_id")
    assert where("markazq", texts) >= {f"{path}/", f"{path}/export.xlsx", f"/api/v1{path}/rows"}
    for marker in ("markbzq", "markczq", "markunjudged"):
        assert not where(marker, texts)
        assert not numbers(viewer.read(f"{path}/?q={marker}"))
    assert numbers(viewer.read(f"{path}/?q=markazq")) == [1]
    texts = editor.read_all(values, "batch_id")
    assert where("markunjudged", texts) and not where("markbzq", texts) | where("markczq", texts)
    assert "row-edit" in (panel := texts[f"{path}/rows/4/"]) and 'value="accept"' not in panel
    assert "row-edit" not in viewer.read(f"{path}/rows/4/")
    assert "reached its cap" in viewer.read(f"{path}/rows/4/")
    assert f"/runs/{runs[2]}/batch/" in viewer.read(f"/runs/{runs[2]}/")


def test_retention_leaves_no_copy_of_an_output_or_an_edit(api, start, client, models):
    models.script(writer=["zqxjkv"])
    path = start(on_topics(max_rounds=1, keep_texts_days=1), topics(easy=2))
    api.json("POST", f"{path}/rows/2/edit", {"text": "zqxjkv DONE"})
    work()
    assert numbers(client.get(f"{path}/?q=zqxjkv").text) == [1, 2]
    Run.objects.update(forget_at=timezone.now())
    purge_expired_runs()
    stored = [list(model.objects.values()) for model in apps.get_models()]
    assert "zqxjkv" not in json.dumps(stored, default=str)
    assert "retention setting" in client.get(f"{path}/").text
    assert "sha256" not in client.get(f"{path}/rows/1/").text
    assert api("POST", f"{path}/rows/1/edit", {"text": "new"}).status_code == 422
