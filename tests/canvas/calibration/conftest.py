import threading

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from loopcraft.calibration.models import Job
from loopcraft.runs.batches.inline import execute_batch
from tests.support.judges import CRITERIA, fair
from tests.support.loops import loop


@pytest.fixture
def board(board_of, models):
    models.script(writer=["Soon", "On Monday, by Ann"], judge=[fair])
    return board_of(loop(*CRITERIA))


@pytest.fixture
def base_url(board):
    return f"/loops/{board.pk}/calibration/review/"


@pytest.fixture
def upload(client, base_url):
    return lambda text, **more: client.post(
        f"{base_url}upload/", {"file": SimpleUploadedFile("t.csv", text.encode()), **more}
    )


@pytest.fixture
def start_job(client, board, base_url, monkeypatch):
    monkeypatch.setattr("canvas.calibration.start_dialog.enqueue_batch", lambda _: None)

    def post(kind="calibrate", **values):
        board.refresh_from_db()
        response = client.post(f"{base_url}{kind}/start/", {"revision": board.revision, **values})
        assert response.status_code == 200, response.text
        return Job.objects.latest("pk").pk

    return post


@pytest.fixture
def run_job(start_job, client):
    def run_to_completion(*kind, **values):
        execute_batch(job_id := start_job(*kind, **values), threading.Event())
        return client.get(f"/jobs/{job_id}/")

    return run_to_completion
