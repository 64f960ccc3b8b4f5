import json

import pytest
from django.test import Client

import loopcraft
from canvas.models import Criterion
from canvas.studio.boards import open_board
from canvas.studio.forms.criterion_forms import criterion_forms
from canvas.studio.to_document import to_document
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.queries.history import find_run
from tests.support.loops import contains, loop


def codes(response):
    return [problem["code"] for problem in response.json()["problems"]]


def test_an_invalid_edit_is_saved_and_its_problem_names_the_field(board, edit, client):
    response = edit(board, "change", row=board.key, name="N", max_rounds="3", budget_usd="0,25")
    [problem] = [p for p in response.json()["problems"] if p["code"] == "INVALID_VALUE"]
    assert problem["message"] == "“Budget, in dollars” must be a number, not “0,25”."
    assert problem["field"] == f"{board.key}-budget_usd"
    assert 'value="0,25"' in client.get(f"/loops/{board.pk}/").text
    assert client.post(f"/loops/{board.pk}/launch/start/").status_code == 400


def test_a_prompt_that_uses_no_input_gets_a_warning(board_of, edit):
    board = board_of(loop(inputs=["topic", "answer"]))
    key = board.nodes.first().key

    def warned_fields(prompt):
        warnings = edit(board, "change", row=key, prompt=prompt).json()["warnings"]
        return [warning["field"] for warning in warnings if warning["code"] == "UNUSED_INPUT"]

    assert (warned_fields("Write."), warned_fields("Write on {{ topic }}.")) == (
        [f"{key}-prompt"],
        [],
    )


@pytest.mark.parametrize(("on_limit", "count"), [("best", 1), ("block", 0)])
def test_an_approval_that_a_limit_would_skip_gets_a_warning(board_of, edit, on_limit, count):
    document = loop(on_limit=on_limit)
    document["nodes"]["sign_off"] = {"kind": "approval"}
    document.pop("edges", None)
    warnings = edit(board_of(document), "add-input").json()["warnings"]
    assert [warning["code"] for warning in warnings].count("UNAPPROVED_OUTPUT") == count


def test_a_stale_edit_is_refused(board, edit):
    stale = board.revision
    edit(board, "add-input")
    assert edit(board, "add-input", revision=stale).status_code == 409
    assert board.inputs.count() == 1


def test_a_save_sent_twice_is_applied_once(board, edit):
    start = board.revision
    first, second = (edit(board, "add-input", revision=start, save="s1").json() for _ in range(2))
    assert first == second and board.inputs.count() == 1


@pytest.mark.parametrize("name", ["write", "finish", "", "two words"])
def test_a_bad_node_name_loses_no_node(board, edit, name):
    node = board.nodes.last()
    state = edit(board, "change", row=node.key, name=name).json()
    assert [p["field"] for p in state["problems"]] == [f"{node.key}-name"]
    assert (len(state["drawing"]["nodes"]), len(state["drawing"]["edges"])) == (3, 3)


@pytest.mark.parametrize("kind", criterion_forms())
def test_every_kind_of_criterion_can_be_added_and_shown(board, edit, client, kind):
    node = board.nodes.last()
    state = edit(board, "add-criterion", row=node.key, kind=kind).json()
    is_complete = kind in ("json", "yaml", "python") or kind.startswith("no_")
    assert {p["row"] for p in state["problems"]} == (set() if is_complete else {*state["made"]})
    assert state["html"] in client.get(f"/loops/{board.pk}/panel/", {"row": node.key}).text


def test_a_new_edge_replaces_one_with_the_same_condition_and_narrow_ones_come_first(board, edit):
    review = board.nodes.last().key
    edit(board, "connect", source=review, when="failed", target="finish")
    assert codes(edit(board, "connect", source=review, when="unsure", target="block")) == []
    edges = [(e["when"], e["to"]) for e in to_document(board).source.data["edges"][1:]]
    assert edges == [("passed", "finish"), ("unsure", "block"), ("failed", "finish")]


def test_an_edit_cannot_reach_another_loop(board, board_of, edit):
    other = board_of(loop())
    for row in (other.nodes.first(), other.edges.first(), Criterion.objects.last()):
        assert edit(board, "delete", row=row.key).status_code == 404
    assert (other.nodes.count(), other.edges.count()) == (2, 3)


@pytest.mark.parametrize(
    ("action", "values"),
    [
        ("add-node", {"kind": "robot", "x": 0, "y": 0}),
        ("add-node", {"kind": "generator", "x": "nan", "y": 0}),
        ("move", {"row": "finish"}),
        ("connect", {"when": "maybe"}),
    ],
)
def test_a_malformed_edit_changes_nothing(board, edit, action, values):
    before = board.revision
    assert edit(board, action, **values).status_code == 400
    assert open_board(board.pk).revision == before


def test_a_post_needs_the_csrf_token_and_a_get_changes_nothing(board):
    client = Client(enforce_csrf_checks=True)
    assert client.post("/loops/new/").status_code == 403
    assert client.get(f"/loops/{board.pk}/edit/add-input/").status_code == 405


def test_a_board_follows_its_file_until_it_is_edited(transactional_db, models, loop_file, edit):
    def run_with(prompt):
        path.write_text(json.dumps(loop(contains("a"), prompt=prompt)))
        return find_run(loopcraft.run(path).run).version

    def prompt_on_the_board():
        return open_board(first.loop_id).nodes.first().values["prompt"]

    models.script(writer=["a"])
    path = loop_file("")
    first = run_with("one")
    assert prompt_on_the_board() == "one"
    board = open_board(first.loop_id)
    edit(board, "move", row=board.nodes.first().key, x=500, y=0)
    assert [run_with("two").number, run_with("two").number] == [2, 2]
    assert prompt_on_the_board() == "two"
    assert board.nodes.first().x == 500
    edit(board, "change", row=board.nodes.first().key, name="write", prompt="mine")
    run_with("three")
    assert prompt_on_the_board() == "mine"
    first.refresh_from_db()
    assert '"one"' in first.document


def test_nodes_added_without_a_position_do_not_overlap(board, edit):
    for _ in range(3):
        edit(board, "add-node", kind="generator")
    assert len(set(board.nodes.values_list("x", "y"))) == 5


def test_the_run_dialog_prefills_the_last_input_until_the_default_changes(run, edit, client):
    document = loop(max_tokens=0) | {"inputs": {"topic": {"default": "first default"}}}
    board = open_board(find_run(run(document, topic="last used").run).version.loop_id)
    page = client.get(f"/loops/{board.pk}/launch/").text
    assert "last used" in page and "too small for one round" in page
    edit(board, "change", row=board.inputs.get().key, default="new default")
    assert "new default" in client.get(f"/loops/{board.pk}/launch/").text


@pytest.mark.parametrize("name", ["write", "review"])
def test_thinking_and_sampling_are_edited_in_the_panel(board_of, edit, client, name):
    document = loop()
    document["nodes"][name] |= {"reasoning": "low", "options": {"seed": 7, "stop": ["\n\n", "END"]}}
    board = board_of(document)
    key = next(node.key for node in board.nodes.all() if node.name == name)
    panel = client.get(f"/loops/{board.pk}/panel/", {"row": key}).text
    assert '<option value="low" selected>' in panel and "&quot;\\n\\n&quot;\nEND" in panel

    [problem] = edit(board, "change", row=key, top_p="2").json()["problems"]
    assert problem["field"] == f"{key}-top_p" and "“Top p”" in problem["message"]
    edit(
        board,
        "change",
        row=key,
        top_p="0.9",
        seed="",
        stop='"\\n"\r\nFIN',
        max_thinking_tokens="80",
    )
    node = check_runnable(to_document(open_board(board.pk)).source).document()["nodes"][name]
    assert (node["reasoning"], node["max_thinking_tokens"]) == ("low", 80)
    assert node["options"] == {"top_p": 0.9, "stop": ["\n", "FIN"]}
