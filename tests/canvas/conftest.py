import json

import pytest

from canvas.studio.boards import open_board
from loopcraft.runs.models import Loop
from loopcraft.runs.versions import save_version
from loopcraft.spec.source import parse
from loopcraft.spec.validation import validate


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
