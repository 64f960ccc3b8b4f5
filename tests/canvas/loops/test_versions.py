from urllib.parse import urlencode

import pytest

from canvas.models import Board
from loopcraft.runs.queries.history import find_run
from tests.support.loops import contains, loop


@pytest.fixture
def set_prompt(edit):
    return lambda board, prompt: edit(board, "change", row=board.nodes.first().key, prompt=prompt)


def prompt_of(board):
    return board.nodes.first().values["prompt"]


def restore(client, board, key):
    assert client.post(f"/loops/{board.pk}/versions/restore/", {"key": key}).status_code == 302


def test_a_run_names_its_version_which_can_be_compared_and_restored(
    board_of, set_prompt, start, models, client
):
    models.script(writer=["a"])
    board = board_of(loop(contains("a"), prompt="first"))
    revision = set_prompt(board, "second").json()["revision"]
    run = start(f"/loops/{board.pk}/launch/", revision=revision).run
    assert find_run(run).version.number == 2 and "version 2" in client.get(f"/runs/{run}/").text
    page = client.get(f"/loops/{board.pk}/versions/").text
    assert "prompt: first</del>" in page and "prompt: second</ins>" in page

    set_prompt(board, "never run")
    restore(client, board, "version-1")
    assert prompt_of(board) == "first"
    restore(client, board, f"copy-{board.copies.get().pk}")
    assert prompt_of(board) == "never run"


@pytest.mark.parametrize("key", ["version-9", "copy-1", "", "version-" + "9" * 30])
def test_an_unknown_version_cannot_be_restored(board, client, key):
    assert client.post(f"/loops/{board.pk}/versions/restore/", {"key": key}).status_code == 404


def test_a_conflict_backs_up_both_versions_and_leaves_the_board_unchanged(
    board, edit, set_prompt, client
):
    stale = edit(board, "add-input").json()["snapshot"]
    set_prompt(board, "theirs")
    mine = "change?" + urlencode({"row": board.nodes.first().key, "prompt": "mine"})
    for _ in range(2):
        response = client.post(f"/loops/{board.pk}/conflict/", {"snapshot": stale, "edit": mine})
    assert "prompt: mine" in response.json()["html"] and prompt_of(board) == "theirs"
    first, later = board.copies.order_by("pk")
    restore(client, board, f"copy-{later.pk}")
    assert prompt_of(board) == "mine"
    restore(client, board, f"copy-{first.pk}")
    assert prompt_of(board) == "theirs"


def test_a_conflict_keeps_text_typed_into_rows_that_the_tab_never_had(board, edit, client):
    stale = edit(board, "tidy").json()["snapshot"]
    [node] = edit(board, "add-node", kind="evaluator").json()["made"]
    kept, gone = (edit(board, "add-criterion", row=node, kind="ask").json()["made"] for _ in "ab")
    edit(board, "delete", row=gone)
    typed = ({"row": kept[0], "ask": "Kept?"}, {"row": gone[0], "ask": "One?\nTwo?"})
    edits = [f"change?{urlencode(values)}" for values in typed]
    client.post(f"/loops/{board.pk}/conflict/", {"snapshot": stale, "edit": edits})
    copy = board.copies.latest("pk")
    assert copy.text.endswith("# ask: One?\n# Two?\n")
    restore(client, board, f"copy-{copy.pk}")
    assert board.nodes.last().criteria.get().values["ask"] == "Kept?"


def test_yaml_with_errors_or_comments_is_backed_up_before_a_canvas_edit(
    board, edit, set_prompt, exported
):
    commented = "# why\n" + exported(board).replace("Write.", "From YAML")
    assert edit(board, "yaml", text=commented).json()["problems"] == []
    assert (prompt_of(board), exported(board)) == ("From YAML", commented)
    set_prompt(board, "one")
    [problem] = edit(board, "yaml", text="nodes: [").json()["problems"]
    assert (problem["panel"], prompt_of(board)) == ("yaml", "one")
    assert set_prompt(board, "two").json()["problems"] == []
    assert [copy.text for copy in board.copies.order_by("pk")] == [commented, "nodes: ["]


def test_a_deleted_loop_is_hidden_keeps_its_runs_and_can_be_restored(run, client):
    result = run(loop(max_tokens=0))
    url = f"/loops/{find_run(result.run).version.loop_id}/"
    page = client.post(f"{url}delete/", follow=True)
    assert not page.context["rows"] and "Undo" in page.text
    assert client.get(f"/runs/{result.run}/").status_code == 200
    client.post(f"{url}undelete/")
    assert len(client.get("/loops/").context["rows"]) == Board.objects.count() + 1


def test_rows_keep_their_keys_through_yaml_and_a_restore(board_of, edit, exported, client):
    board = board_of(loop(contains("a"), contains("b"), inputs=["task"]))

    def keys():
        rows = [board.inputs, board.nodes, board.edges, board.nodes.last().criteria]
        return [row.key for table in rows for row in table.all()]

    before = keys()
    edit(board, "yaml", text=exported(board).replace("Write.", "Other"))
    assert (prompt_of(board), keys()) == ("Other", before)
    restore(client, board, "version-1")
    assert (prompt_of(board), keys()) == ("Write.", before)


def test_a_disabled_checklist_survives_a_yaml_edit_and_a_restore(board, edit, exported, client):
    review = board.nodes.last().key
    edit(board, "add-list", row=review, text="Is it kind?")
    edit(board, "change", row=review, method="holistic", instructions="Good?", threshold="0.5")
    edit(board, "yaml", text=exported(board) + "\n")
    client.post(f"/loops/{board.pk}/versions/save/")
    restore(client, board, "version-1")
    restore(client, board, f"copy-{board.copies.get().pk}")
    edit(board, "change", row=review, method="")
    assert "Is it kind?" in exported(board) and "threshold: 0.5" in exported(board)


def test_a_loop_still_follows_its_file_after_a_move_and_an_undo(board, edit):
    before = edit(board, "tidy").json()["snapshot"]
    edit(board, "move", row="finish", x="7", y="8")
    edit(board, "restore", snapshot=before)
    assert Board.objects.get().mirrors is not None
