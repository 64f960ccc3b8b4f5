"""Test improving a judge from the calibration report and through the API, and the queue's order."""

import json
import threading

import pytest

from loopcraft.runs.batches.inline import execute_batch
from tests.support import labelled
from tests.support.judges import asked_draft
from tests.support.loops import GOOD, loop
from tests.support.model_server import yes


@pytest.fixture
def board(board_of, models):
    models.script(judge=[labelled.strict])
    return board_of(labelled.DOCUMENT)


@pytest.fixture
def aligned(upload, run_job):
    """Return the page of an alignment that has found a cutoff."""
    upload(labelled.TABLE, add="")
    return run_job("align")


def test_the_report_offers_it_and_accepting_changes_the_canvas_once(
    client, board, upload, run_job, exported
):
    upload(labelled.TABLE, add="")
    report = run_job().text
    assert "Improve the judge" in report and "It needs another cutoff" in report
    page = run_job("align")
    assert "32 of 32 labels that the change was not fitted on, up from 16" in page.text
    assert "cutoff" not in exported(board)
    for _ in range(2):
        accepted = client.post(f"{page.request['PATH_INFO']}accept/", follow=True)
    assert "Accepted as version 2" in accepted.text and "cutoff: 0.1" in exported(board)
    assert "The judge agrees on 20 of 20 good and 20 of 20 bad" in run_job().text


def test_it_is_not_accepted_over_an_edit_to_the_evaluator(client, board, aligned, edit, exported):
    edit(board, "add-criterion", row=board.nodes.last().key, kind="no_secrets")
    refused = client.post(f"{aligned.request['PATH_INFO']}accept/")
    assert "has changed since" in refused.text and "cutoff" not in exported(board)


def test_the_api_starts_reads_and_accepts_one(client, board, upload, exported, monkeypatch):
    monkeypatch.setattr("canvas.api.alignments.enqueue_batch", lambda _: None)
    upload(labelled.TABLE, add="")
    started = client.post(f"/api/v1/loops/{board.pk}/alignments", {}, "application/json")
    assert (started.status_code, started.json()["status"]) == (202, "running")
    path = f"/api/v1/alignments/{started.json()['id']}"
    assert client.post(f"{path}/accept").status_code == 422
    execute_batch(started.json()["id"], threading.Event())
    found = client.get(path).json()
    assert (found["before"]["agreement"], found["after"]["agreement"], found["improved"]) == (
        0.5,
        1,
        True,
    )
    assert client.post(f"{path}/accept").json()["accepted_version"] == 2
    assert "cutoff" in exported(board)


def test_the_dialog_says_when_the_labels_leave_little_to_try(client, board, edit, upload, base_url):
    def has_advice():
        return "No example says which question" in client.get(f"{base_url}align/").text

    upload(labelled.TABLE, add="")
    assert not has_advice()
    edit(board, "yaml", text=json.dumps(loop(GOOD, {"id": "kind", "ask": "Is it kind?"})))
    assert has_advice()
    upload("output,label,label:kind\nGo away,bad,fail", add="")
    assert not has_advice()


def test_the_queue_offers_the_least_certain_texts_first(client, board, base_url, models, start):
    probabilities = {"sure": 0.01, "torn": 0.45, "leaning": 0.2}
    models.script(writer=list(probabilities))
    models.script(judge=[lambda request: yes(probabilities[asked_draft(request)])])
    board.refresh_from_db()
    start(f"/loops/{board.pk}/launch/", revision=board.revision)
    client.post(f"{base_url}take-drafts/")
    grid = client.get(f"{base_url}queue/", follow=True).context["grid"]
    offered = [row.output for row in grid.rows]
    assert offered == ["torn", "leaning", "sure"]
