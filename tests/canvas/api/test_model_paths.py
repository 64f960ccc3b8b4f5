"""Who may name a path on the server as a model, through the API and the pages."""

import json
import os
from importlib import import_module
from pkgutil import iter_modules

import pytest
from click.testing import CliRunner
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from canvas.models import Board
from judges.examples import Example
from loopcraft.auth import accounts, tokens
from loopcraft.calibration.examples import save_examples
from loopcraft.cli import main
from loopcraft.runs import migrations
from loopcraft.runs.models import Loop, ModelPath, Run
from tests.support.loops import loop, reviewed

REFUSED = "Only an administrator or the terminal"


@pytest.fixture
def become(api, client):
    people = {
        role: (
            accounts.add_person(role, "correct horse battery", role),
            tokens.add_token(role, role),
        )
        for role in ("administrator", "editor")
    }

    def switch(role):
        user, api.token = people[role]
        client.force_login(user)

    return switch


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """Return a file that is in both the working folder and the home folder."""
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault" / "weights.gguf").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / "vault" / "weights.gguf"


@pytest.fixture
def lookups(monkeypatch, weights):
    """Return the list of lookups on disk that go into the folder of `weights`."""
    seen, stat = [], os.stat

    def recording(path, **options):
        if "vault" in str(path):
            seen.append(path)
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", recording)
    return seen


def responses_to(model, api, client, edit, board):
    """Name the model on every route that takes one, and yield each route's response."""
    single, panel = reviewed(loop(), model=model), reviewed(loop(), panel={"models": [model] * 2})
    at, node = f"/loops/{board.pk}", board.nodes.get(kind="evaluator")
    save_examples(board.pk, "review", [Example("", text, label=text) for text in ("good", "bad")])
    dataset = api.json("POST", f"{at}/datasets", {"name": "d", "rows": [{"expected": "a"}]})["id"]

    def post(path, **values):
        board.refresh_from_db()
        return client.post(f"{at}/{path}/", {"revision": board.revision, **values})

    for path in ("/validate", "/loops", f"{at}/versions"):
        yield path, api("POST", path, {"document": single})
        yield path, api("POST", path, {"text": json.dumps(panel)})
    for key in ("against_model", "held_out_model"):
        for path in (f"{at}/experiments/estimate", f"{at}/experiments"):
            yield key, api("POST", path, {"dataset": dataset, key: model})
    for key in ("rival_model", "held_out_model"):
        yield key, post("experiments/new/start", dataset=dataset, **{key: model})
    yield "rival", post("calibration/review/calibrate/estimate", rival=model)
    yield "field", edit(board, "change", row=node.key, model=model)
    for path in ("launch/estimate", "launch/start", "versions/save", "rubric/judge"):
        yield path, post(path)
    yield "checklist", post(f"checklist/{node.key}/draft", brief="A task")
    client.post(f"{at}/preview/{node.key}/")
    yield "yaml", edit(board, "yaml", text=json.dumps(panel))
    client.post(
        "/loops/import/", {"file": SimpleUploadedFile("l.json", json.dumps(single).encode())}
    )
    yield "import", client.get(f"/loops/{Board.objects.latest('pk').pk}/state/")


@pytest.mark.parametrize(
    "source", ["{}", "./vault/weights.gguf", "~/vault/x", "vault", "a/b/../../vault/weights.gguf"]
)
def test_an_editor_is_refused_a_path_without_it_being_looked_up(
    api, client, edit, board_of, become, weights, lookups, source
):
    become("editor")
    model = f"local/{source.format(weights)}"
    for route, response in responses_to(model, api, client, edit, board_of(loop())):
        assert REFUSED in response.text, route
    assert not lookups and not Run.objects.exists() and not ModelPath.objects.exists()


def test_an_editors_hub_name_is_not_tried_as_a_path(api, client, become, lookups):
    become("editor")
    number = api.loop(reviewed(loop(), model="local/vault/weights.gguf"))
    assert client.get(f"/loops/{number}/").status_code == 200
    assert "Download" in client.get(f"/loops/{number}/launch/").text.title()
    assert not lookups


@pytest.mark.parametrize("way", ["api", "field", "file", "terminal", "default", "upgrade"])
def test_an_introduced_path_works_for_editors(
    api, client, edit, board_of, become, weights, loop_file, monkeypatch, way
):
    model = "local/./vault/weights.gguf" if way != "default" else f"local/{weights}"
    document = reviewed(loop(), model=model) | {"id": "mine"}
    become("administrator")
    if way == "field":
        board = board_of(loop())
        edit(board, "change", row=board.nodes.get(kind="evaluator").key, model=model)
    elif way == "file":
        file = SimpleUploadedFile("l.json", json.dumps(reviewed(loop(), model=model)).encode())
        client.post("/loops/import/", {"file": file})
    elif way == "terminal":
        assert CliRunner().invoke(main, ["import", str(loop_file(document))]).exit_code == 0
    elif way == "default":
        monkeypatch.setenv("LOOPCRAFT_JUDGE_MODEL", model)
    else:
        api.loop(document)
    if way == "upgrade":
        ModelPath.objects.all().delete()
        [name] = (m.name for m in iter_modules(migrations.__path__) if "model_paths" in m.name)
        import_module(f"{migrations.__name__}.{name}").keep_existing_paths(apps, None)

    become("editor")
    api.loop(reviewed(loop(prompt="Another prompt."), model=model))
    monkeypatch.setattr("canvas.api.run_requests.enqueue", lambda *arguments: None)
    run = api.json("POST", f"/loops/{Loop.objects.latest('pk').pk}/runs", {})["run"]
    assert Run.objects.get(id=run).events.get().event.models["review"] == f"local/{weights}"
    assert REFUSED in api("POST", "/loops", {"document": reviewed(loop(), model=f"{model}2")}).text


def test_an_administrator_does_not_introduce_an_editors_path_by_opening_or_editing_the_loop(
    client, edit, board_of, become, weights
):
    board = board_of(loop())
    become("editor")
    edit(board, "change", row=board.nodes.get(kind="evaluator").key, model=f"local/{weights}")
    become("administrator")
    client.get(f"/loops/{board.pk}/")
    edit(board, "change", row=board.key, max_rounds="2")
    become("editor")
    [problem] = client.get(f"/loops/{board.pk}/state/").json()["problems"]
    assert REFUSED in problem["message"] and problem["field"].endswith("-model")


def test_the_rule_holds_on_a_real_server(program, live_api, tmp_path):
    secret = program("tokens", "add", "ci", "--role", "editor").stdout.strip()
    body = {"document": reviewed(loop(), model=f"local/{tmp_path}")}
    response = live_api.post("/loops", json=body, headers={"Authorization": f"Bearer {secret}"})
    assert response.status_code == 422 and REFUSED in response.text
