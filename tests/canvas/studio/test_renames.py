"""A new name reaches everything that uses the old one, also while it is being typed."""

import json
import re
import threading

import pytest

from canvas.studio.state import board_state
from canvas.studio.to_document import to_document
from judges.examples import Example
from loopcraft.calibration.examples import digest, examples_of, save_examples
from loopcraft.experiments.datasets import rows_of, save_dataset
from loopcraft.experiments.design import Case
from loopcraft.experiments.models import Experiment
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.models import Batch
from tests.support.loops import checker, contains, editor, graph, loop, router, writer


def document_with(topic="topic", write="write", long="long", reject="reject"):
    variable = f"{{{{ {topic} }}}}"
    taught = [{"output": "a", "inputs": {topic: "cats"}, "verdict": "pass"}]
    criteria = [
        {"id": "on", "ask": f"Is it on {variable}?", "examples": taught},
        {"id": "has", "check": "contains", "text": [variable, "topic", "{{ topics }}"]},
        {"id": "numbers", "check": "numbers_in_input", "input": topic},
        {"id": "facts", "supported_by": [topic, "tone"]},
    ]
    nodes = {
        "pick": router("short", long, ask=f"How long is {variable}?"),
        write: writer(f"A topic: {{{{{topic}}}}}, {{{{ tone }}}}", system=variable),
        "polish": writer(f"Polish {{{{ nodes.{write}.output }}}}"),
        "check": checker(*criteria),
        "edit": editor("accept", "revise", reject),
    }
    nodes["edit"]["holistic"] |= {"instructions": variable, "examples": taught}
    edges = [
        f"pick block inputs.{topic} == 'inputs.topic' or 3<inputs.{topic}",
        f"pick {write} route == short or {long} == route",
        *(f"{write} polish", f"polish edit route == {long}", "polish check"),
        *("check edit passed", f"check {write} failed", "edit finish passed"),
        *(f"edit block judge.route == {reject}", f"edit {write} failed"),
    ]
    return graph(nodes, *edges, inputs=[topic, "tone"])


def data(board):
    board.refresh_from_db()
    return to_document(board).source.data


@pytest.fixture
def board(board_of):
    return board_of(document_with())


@pytest.fixture
def type_in(board, edit):
    def send(row, field, *steps):
        return [edit(board, "change", row=row.key, **{field: step}).json() for step in steps][-1]

    return send


def node(board, name):
    return next(node for node in board.nodes.all() if node.name == name)


def test_renames_reach_prompts_checks_and_conditions(board, board_of, type_in):
    type_in(board.inputs.first(), "name", "top", "", "tone", "two words", "sujet-é")
    type_in(node(board, "write"), "name", "", "polish", "finish", "draft")
    type_in(node(board, "pick"), "routes", "short", "short\nshort", "short\nfull")
    state = type_in(node(board, "edit"), "routes", "accept\nrevise", "accept\nrevise\ndrop")
    assert state["problems"] == []
    assert data(board) == data(board_of(document_with("sujet-é", "draft", "full", "drop")))


def test_two_inputs_can_swap_names(board, type_in):
    first, second = board.inputs.all()
    type_in(first, "name", "tone")
    assert type_in(second, "name", "topic")["problems"] == []
    assert node(board, "write").values["prompt"] == "A topic: {{tone}}, {{ topic }}"


@pytest.mark.parametrize(
    ("steps", "when"),
    [
        (["accept\nreject\nrevise"], "reject"),
        (["accept\nrevise\nask\nreject"], "reject"),
        (["accept\nrevise\nnot at all"], '"not at all"'),
        (["accept\nreject", "accept\ndrop"], "drop"),
        (["ok", "ok\nfix", "ok\nfix\ndrop"], "drop"),
    ],
)
def test_an_edge_stays_with_its_route_however_the_list_is_edited(board, type_in, steps, when):
    assert type_in(node(board, "edit"), "routes", *steps)["problems"] == []
    assert data(board)["edges"][-2]["when"] == f"judge.route == {when}"


def test_examples_and_datasets_follow_a_rename_an_undo_yaml_and_a_restore(
    board, type_in, edit, exported, client
):
    def assert_stored_under(name):
        row = examples_of(board.pk, "check").get()
        assert row.example.inputs == {name: "cats", "tone": "dry"}
        assert row.digest == digest(row.example)
        [(_, case)] = rows_of(board.loop.datasets.get(pk=dataset.pk))
        assert (case.inputs, case.extra_criteria[0]["ask"]) == (
            {name: "cats", "tone": "dry"},
            f"{{{{ {name} }}}}?",
        )

    inputs = {"topic": "cats", "tone": "dry"}
    save_examples(board.pk, "check", [Example("row 1", "a", inputs, "good", {"on": True})])
    case = Case(inputs, [{"id": "x", "ask": "{{ topic }}?"}])
    dataset = save_dataset(board.loop, "Mine", [("row 1", case)])
    before = board_state(board)["snapshot"]
    type_in(board.inputs.first(), "name", "", "tone", "subject")
    assert_stored_under("subject")
    type_in(node(board, "check").criteria.first(), "id", "", "has", "relevant")
    assert examples_of(board.pk, "check").get().example.criteria == {"relevant": True}
    edit(board, "restore", snapshot=before)
    assert_stored_under("topic")
    assert examples_of(board.pk, "check").get().example.criteria == {"on": True}
    edit(board, "yaml", text=json.dumps(document_with("theme")))
    assert_stored_under("theme")
    client.post(f"/loops/{board.pk}/versions/restore/", {"key": "version-1"})
    assert_stored_under("topic")


def test_a_rename_overwrites_no_value_of_a_deleted_input(board, type_in, edit):
    save_examples(board.pk, "check", [Example("row 1", "a", {"topic": "cats", "tone": "dry"})])
    edit(board, "delete", row=board.inputs.last().key)
    type_in(board.inputs.get(), "name", "tone")
    assert examples_of(board.pk, "check").get().example.inputs == {"tone": "cats", "topic": "dry"}


def test_each_version_runs_the_same_dataset_under_its_own_names(
    transactional_db, board_of, edit, client, models, monkeypatch
):
    def prompt_in(version):
        body = {"dataset": dataset.pk, "version": version, "best_of_n": False}
        started = client.post(f"/api/v1/loops/{board.pk}/experiments", body, "application/json")
        assert started.status_code < 300, started.text
        execute_batch(Batch.objects.get(is_running=True).pk, threading.Event())
        return models.requests[-1]["messages"][-1]["content"]

    monkeypatch.setattr("canvas.api.experiments.enqueue_batch", lambda batch: None)
    models.script(writer=["ok"])
    document = loop(contains("ok"), prompt="{{ a }} before {{ b }}", inputs=["a", "b"])
    board = board_of(document)
    dataset = save_dataset(board.loop, "Mine", [("row 1", Case({"a": "cats", "b": "dogs"}))])
    first, second = board.inputs.all()
    for renames in ([(first, "x"), (second, "a"), (first, "b")], [(first, "pet")]):
        for row, name in renames:
            edit(board, "change", row=row.key, name=name)
        client.post(f"/loops/{board.pk}/versions/save/")
    assert [prompt_in(version) for version in (1, 2, 3)] == ["cats before dogs"] * 3
    [row] = client.get(f"/api/v1/datasets/{dataset.pk}/rows").json()["items"]
    assert row["inputs"] == {"pet": "cats", "a": "dogs"}
    assert re.search(r"<th[^>]*>pet\b", client.get(f"/experiments/datasets/{dataset.pk}/").text)
    rows = (client.get(f"/experiments/{e.pk}/rows/0/") for e in Experiment.objects.order_by("pk"))
    assert [page.context["inputs"][0][0] for page in rows] == ["a", "b", "pet"]
