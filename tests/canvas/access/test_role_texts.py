"""A page tells each role only to do what that role can, and says why a text is missing."""

import pytest

from canvas.studio.boards import open_board
from loopcraft.auth.accounts import ROLES
from loopcraft.runs.models import Loop
from tests.support.every_route import Visitor
from tests.support.loops import contains, graph, loop, writer


@pytest.fixture
def visitors(transactional_db):
    return {role: Visitor(role) for role in reversed(ROLES)}


def test_an_empty_page_gives_its_instructions_only_to_editors(visitors, board_of):
    def check(instructions):
        for path, instruction in instructions.items():
            told = {role for role, visitor in visitors.items() if instruction in visitor.read(path)}
            assert told == {"editor", "administrator"}, path

    check({"/loops/": "press New loop", "/runs/": "press Run", "/documents/": "Upload a policy"})
    judged, unjudged = board_of(loop()).pk, board_of(graph({"write": writer()})).pk
    check(
        {
            f"/loops/{open_board(Loop.objects.create().pk).pk}/": "drag in a Generator",
            f"/loops/{judged}/": "then press Run",
            f"/loops/{judged}/runs/": "Press Run",
            f"/loops/{judged}/batches/": "Run this loop",
            f"/loops/{judged}/experiments/": "Start by adding",
            f"/loops/{judged}/rubric/": "Paste a good text",
            f"/loops/{unjudged}/rubric/": "Add one on the canvas",
            f"/loops/{unjudged}/calibration/": "Give the loop an evaluator",
        }
    )


def test_the_pages_of_a_purged_run_say_that_its_texts_were_removed(visitors, run, models):
    models.script(writer=["a draft", "DONE"])
    path = f"/runs/{run(loop(contains('DONE'), keep_texts_days=0)).run}/"
    assert "retention setting" in visitors["viewer"].read(path)
    comparison = visitors["editor"].read(f"{path}compare/")
    assert "retention setting" in comparison and "sha256:" not in comparison
