from urllib.parse import urlencode

import pytest

from canvas.models import Board
from loopcraft.runs.history import find_run
from tests.support.loops import contains, loop


@pytest.fixture
def write(edit):
    return lambda board, prompt: edit(board, "change", row=board.nodes.first().key, prompt=prompt)


def prompt_of(board):
    return board.nodes.first().values["prompt"]


def restore(client, board, key):
    assert client.post(f"/loops/{board.pk}/versions/restore/", {"key": key}).status_code == 302


def test_a_run_names_its_version_which_can_be_compared_and_restored(
    board_of, write, start, models, client
):
    models.script(writer=["a"])
    board = board_of(loop(contains("a"), prompt="first"))
    revision = write(board, "second").json()["revision"]
    run = start(f"/loops/{board.pk}/launch/", revision=revision).run
    assert find_run(run).version.number == 2 and "version 2" in client.get(f"/runs/{run}/").text
    page = client.get(f"/loops/{board.pk}/versions/").text
    assert "prompt: first</del>" in page and "prompt: second</ins>" in page

    write(board, "never run")
    restore(client, board, "version-1")
    assert prompt_of(board) == "first"
    restore(client, board, f"copy-{board.copies.get().pk}")
    assert prompt_of(board) == "never run"


@pytest.mark.parametrize("key", ["version-9", "copy-1", "", "version-" + "9" * 30])
def test_what_is_not_a_version_of_this_loop_cannot_be_restored(board, client, key):
    assert client.post(f"/loops/{board.pk}/versions/restore/", {"key": key}).status_code == 404


def test_a_conflict_keeps_both_and_changes_nothing(board, edit, write, client):
    stale = edit(board, "add-input").json()["snapshot"]
    write(board, "theirs")
    mine = "change?" + urlencode({"row": board.nodes.first().key, "prompt": "mine"})
    for _ in range(2):
        answer = client.post(f"/loops/{board.pk}/conflict/", {"snapshot": stale, "edit": mine})
    assert "prompt: mine" in answer.json()["html"] and prompt_of(board) == "theirs"
    first, later = board.copies.order_by("pk")
    restore(client, board, f"copy-{later.pk}")
    assert prompt_of(board) == "mine"
    restore(client, board, f"copy-{first.pk}")
    assert prompt_of(board) == "theirs"


def test_yaml_with_errors_or_comments_outlives_an_edit_on_the_canvas(board, edit, write, exported):
    commented = "# why\n" + exported(board).replace("Write.", "From YAML")
    assert edit(board, "yaml", text=commented).json()["problems"] == []
    assert (prompt_of(board), exported(board)) == ("From YAML", commented)
    write(board, "one")
    [problem] = edit(board, "yaml", text="nodes: [").json()["problems"]
    assert (problem["panel"], prompt_of(board)) == ("yaml", "one")
    assert write(board, "two").json()["problems"] == []
    assert [copy.text for copy in board.copies.order_by("pk")] == [commented, "nodes: ["]


def test_a_deleted_loop_is_hidden_with_its_runs_kept_and_comes_back(run, client):
    result = run(loop(max_tokens=0))
    at = f"/loops/{find_run(result.run).version.loop_id}/"
    page = client.post(f"{at}delete/", follow=True)
    assert not page.context["loops"] and "Undo" in page.text
    assert client.get(f"/runs/{result.run}/").status_code == 200
    client.post(f"{at}undelete/")
    assert len(client.get("/loops/").context["loops"]) == Board.objects.count() + 1
