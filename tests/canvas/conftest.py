import json
import threading

import pytest

from canvas.studio.boards import open_board
from loopcraft.runs.foreground import carry_to_the_end
from loopcraft.runs.models import Loop
from loopcraft.runs.versions import save_version
from loopcraft.spec.source import parse
from loopcraft.spec.validation import validate
from tests.support.loops import loop


@pytest.fixture
def board_of(transactional_db):
    def make(document):
        version = save_version(Loop.objects.create(), validate(parse(json.dumps(document))))
        return open_board(version.loop_id)

    return make


@pytest.fixture
def edit(client):
    """Posts an edit from the board's latest revision, unless told another."""

    def post(board, action, revision=None, save="", **values):
        board.refresh_from_db()
        headers = {
            "X-Revision": str(board.revision if revision is None else revision),
            "X-Save": save,
            "Accept": "application/json",
        }
        return client.post(f"/loops/{board.pk}/edit/{action}/", values, headers=headers)

    return post


@pytest.fixture
def board(board_of):
    return board_of(loop())


@pytest.fixture
def exported(client):
    return lambda board: client.get(f"/loops/{board.pk}/export/").text


@pytest.fixture
def start(client, monkeypatch):
    """Posts a dialog that starts a run, does the worker's part, and gives the result."""
    monkeypatch.setattr("canvas.launching.advance_run.delay", lambda run: None)

    def post(path, **values):
        response = client.post(f"{path}start/", values)
        assert response.status_code == 200, response.text
        run = response["HX-Redirect"].split("/")[2]
        return carry_to_the_end(run, threading.Event(), lambda run: None)

    return post
