import json

import pytest

from canvas.studio.boards import open_board
from loopcraft.runs.config.documents import save_document
from loopcraft.runs.governance.audit import chain, search
from loopcraft.runs.models import Batch, Calibration, Document
from loopcraft.runs.queries.calibration_status import current_basis
from tests.canvas.api.conftest import api  # noqa: F401
from tests.loopcraft.experiments.conftest import command  # noqa: F401
from tests.support.loops import contains, loop, reviewed
from tests.support.model_server import verdicts


def saying(prompt, **keys):
    return loop(contains("a"), prompt=prompt) | keys


@pytest.fixture
def served(api, models):  # noqa: F811
    """Return a function that runs a loop through REST, and returns the version that ran."""
    models.script(writer=["a"], judge=[verdicts(good="pass")])
    return lambda pk, **body: api.json("POST", f"/loops/{pk}/runs", body)["version"]


def test_programs_keep_the_published_version_whatever_is_edited_or_tried(
    api,  # noqa: F811
    served,
    client,
    edit,
    start,
    models,
):
    pk = api.loop(saying("First", id="notes"))
    api.json("POST", f"/loops/{pk}/versions", {"document": saying("Second", id="notes")})
    assert served(pk) == 2
    assert "Not published" in client.get(f"/loops/{pk}/use/").text
    api.json("POST", f"/loops/{pk}/publish", {"version": 1})

    board = open_board(pk)
    edit(board, "change", row=board.key, id="renamed")
    state = edit(board, "change", row=board.nodes.first().key, prompt="Third").json()
    assert state["live"] == {"version": 1, "differs": True}
    start(f"/loops/{pk}/launch/", revision=state["revision"])

    assert (served(pk), served(pk, version=3)) == (1, 3)
    chat = {"model": "notes", "messages": [{"role": "user", "content": "Go."}]}
    assert client.post("/v1/chat/completions", chat, "application/json").status_code == 200
    assert "First" in json.dumps(models.asked("writer")[-1])
    listed = api.json("GET", f"/loops/{pk}")
    assert (listed["version"], listed["published"]) == (3, 1)
    client.post(f"/loops/{pk}/versions/restore/", {"key": "version-1"})
    assert client.get(f"/loops/{pk}/state/").json()["live"] == {"version": 1, "differs": False}


def test_each_rollback_undoes_one_publication_and_all_are_audited(api, served, client):  # noqa: F811
    pk = api.loop(saying("1"))
    assert api("POST", f"/loops/{pk}/rollback").status_code == 409
    for prompt in "123":
        api.json("POST", f"/loops/{pk}/versions", {"document": saying(prompt)})
        for _ in range(2):
            api.json("POST", f"/loops/{pk}/publish", {})
    assert "Roll back to version 2" in client.get(f"/loops/{pk}/versions/").text
    clicks = [client.post(f"/loops/{pk}/roll-back/", {"from_version": 3}) for _ in range(2)]
    assert [click.status_code for click in clicks] == [200, 400] and served(pk) == 2
    assert api.json("POST", f"/loops/{pk}/rollback")["version"] == served(pk) == 1
    assert "Nothing was live before version 1" in api("POST", f"/loops/{pk}/rollback").text
    assert api("POST", f"/loops/{pk}/publish", {"version": 9}).status_code == 404

    entries = [search.entry_as_dict(row) for row in search.matching().order_by("seq")]
    assert [(e["kind"], e["version"], e["replaced"]) for e in entries] == [
        *(("published", 1, None), ("published", 2, 1), ("published", 3, 2)),
        *(("rollback", 2, 3), ("rollback", 1, 2)),
    ]
    assert chain.verify().fault is None
    assert api.json("GET", f"/loops/{pk}/publications")["count"] == 5
    for page in ("/audit/", "/audit/4/"):
        assert "Version 2 went live, in place of version 3" in client.get(page).text
    assert "rollback" in "".join(search.export_entries(search.matching(), "csv"))


def test_the_dialog_shows_the_changes_and_refuses_a_canvas_that_has_changed_since(
    board_of, edit, client, models
):
    board = board_of(saying("Old"))
    url, node = f"/loops/{board.pk}/publish/", board.nodes.first().key
    client.post(f"{url}?version=1")
    seen = edit(board, "change", row=node, prompt="New").json()["revision"]
    page = client.get(url).text
    assert "prompt: Old</del>" in page and "prompt: New</ins>" in page
    assert "Never calibrated" in page and "None yet" in page
    newest = edit(board, "change", row=node, prompt="Newer").json()["revision"]
    assert client.post(url, {"revision": seen}).status_code == 409
    assert "Version 2 is live" in client.post(f"{url}?then=use", {"revision": newest}).text


def test_a_version_that_could_not_run_is_not_published(api):  # noqa: F811
    pk = api.loop(loop(require_calibration=True))
    refusal = api("POST", f"/loops/{pk}/publish", {"version": 1})
    assert (refusal.status_code, refusal.json()["errors"][0]["code"]) == (409, "NOT_CALIBRATED")


def test_a_published_loop_reads_its_references_fresh_and_keeps_their_names(
    api,  # noqa: F811
    served,
    client,
    models,
):
    save_document(Document(name="policy.md"), "Thirty days.")
    pk = api.loop(reviewed(loop(), {"references": ["policy.md"]}))
    api.json("POST", f"/loops/{pk}/publish", {"version": 1})
    document = Document.objects.get()
    save_document(document, "Sixty days.", str(document.revision))
    served(pk)
    assert "Sixty days." in json.dumps(models.asked("judge")[-1])
    form = {"name": "new.md", "text": "Sixty days.", "revision": Document.objects.get().revision}
    renamed = client.post(f"/documents/{document.pk}/", form)
    assert "keeps that name" in renamed.text and Document.objects.get().name == "policy.md"


def test_the_terminal_publishes_a_file_or_a_version(command, served, loop_file):  # noqa: F811
    path = loop_file(saying("1", id="notes"))
    pk = json.loads(command("publish", path, "--json").stdout)["loop"]
    path.write_text(path.read_text().replace("'1'", "'2'"))
    assert command("run", path).exit_code == 0 and served(pk) == 1
    assert "Version 2" in command("publish", "notes").stdout and served(pk) == 2
    assert "Version 1" in command("rollback", f"loop-{pk}").stdout and served(pk) == 1
    assert "Its latest is 2" in command("publish", path, "7").stderr
    assert "no loop 99" in command("publish", "99").stderr


def test_the_dialog_says_whether_the_latest_experiment_tested_this_version(
    command,  # noqa: F811
    loop_file,
    models,
    client,
    tmp_path,
):
    models.script(writer=["a"])
    (rows := tmp_path / "rows.csv").write_text("topic\ncats\ndogs\n")
    path = loop_file(saying("1", inputs=["topic"]))
    command("experiment", path, rows)
    path.write_text(path.read_text().replace("'1'", "'2'"))
    url = f"/loops/{command('publish', path, '--json').printed['loop']}/publish/"
    tested, untested = (client.get(url, {"version": number}).text for number in (1, 2))
    assert "2 of 2 rows passed" in tested and "On another version" not in tested
    assert "2 of 2 rows passed" in untested and "On another version" in untested


def test_renaming_an_evaluator_leaves_the_published_version_calibrated(api, served, edit):  # noqa: F811
    board = open_board(api.loop(loop(contains("a"), require_calibration=True)))
    basis = json.dumps(current_basis(board.loop.versions.get().spec, "review", None))
    Calibration.objects.create(
        batch=Batch.objects.create(), loop=board.loop, node="review", basis=basis, passed=True
    )
    api.json("POST", f"/loops/{board.pk}/publish", {})
    edit(board, "change", row=board.nodes.last().key, name="check")
    assert Calibration.objects.get().node == "check" and served(board.pk) == 1


def test_the_dialog_warns_of_inputs_that_would_break_callers(api, client):  # noqa: F811
    path = f"/loops/{api.loop(loop(inputs=['topic']))}"
    api.json("POST", f"{path}/publish", {})
    for inputs in ({"topic": {}, "tone": {"default": "dry"}}, {"subject": {}}):
        api.json("POST", f"{path}/versions", {"document": loop() | {"inputs": inputs}})
    assert "may be refused" not in client.get(f"{path}/publish/?version=2").text
    warned = client.get(f"{path}/publish/?version=3").text
    assert "It no longer takes “topic”. It now needs “subject”." in warned
