"""Workspaces stored by earlier releases still work. A `format-*` folder never changes.

`workspace.sql` is SQLite's dump of a workspace, and `answers.jsonl` holds the API's responses for
it at that release. If it has unfinished batches, `finished.jsonl` holds the responses after that
release finished them. `format-1-unfinished` is `format-1` after the same release left a job of
every kind unfinished in it. `write_format.py` writes the next folder.
"""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.promises import scripted
from tests.promises.client import Client
from tests.promises.workspaces import FOLDER, StoredWorkspace, finish
from tests.support.receiver import receiver
from tests.team.conftest import services_installed, team_program, team_services  # noqa: F401

# These tests choose their own database.
pytestmark = pytest.mark.sqlite


def formats_with(file_name):
    return sorted(path.parent.name for path in FOLDER.glob(f"format-*/{file_name}"))


@pytest.fixture
def stored(request):
    return StoredWorkspace(request.param)


@pytest.fixture(params=["sqlite", "postgresql"])
def program_on_each_database(request):
    return request.getfixturevalue("program" if request.param == "sqlite" else "team_program")


def without_new_keys(then, now):
    """Return `now` without the keys that have been added since `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: without_new_keys(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(without_new_keys, then, now))
    return now


def assert_same_answers(client, answers):
    for path, then in answers.items():
        now = client.api(path)
        if path.endswith("/report"):
            # These are prose and may be reworded. Their figures are compared as fields.
            del then["summary"], then["warnings"]
            assert now["summary"], path
        assert without_new_keys(then, now) == then, path


def rows_by_table(database):
    with closing(sqlite3.connect(database)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {
            name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()
            for [name] in tables.fetchall()
        }


@pytest.mark.parametrize("stored", formats_with("every-key.yaml"), indirect=True)
def test_migration_keeps_every_row_and_stored_runs_can_resume(stored, program, models):
    database, facts = stored.load(program), stored.facts
    before = rows_by_table(database)
    assert program("audit", "verify", "--head", facts["head"]).returncode == 0
    after = rows_by_table(database)
    assert not [table for table, rows in before.items() if after.get(table, (0,)) < rows]
    assert program("doctor").returncode == 0

    models.script(writer=["DONE"])
    resumed = program.json("resume", facts["paused"])
    assert [round_["output"] for round_ in resumed["rounds"]] == ["first", "DONE"]
    assert program.json("approve", facts["waiting"])["output"] == "Turn encryption on."
    assert program("audit", "verify", "--head", facts["head"]).returncode == 0
    program.environment["LOOPCRAFT_SECRET_KEY"] += " and more"
    assert "The key of the connection “mine”" in program("doctor").stdout


@pytest.mark.parametrize("stored", formats_with("every-key.yaml"), indirect=True)
def test_api_responses_are_unchanged_and_every_page_opens(stored, program_on_each_database):
    stored.load(program_on_each_database)
    # Run no worker, so that nothing changes and nothing is sent to the stored webhook.
    _, address = program_on_each_database.serve(options=["--no-worker"])
    with closing(Client(address, stored.facts["token"], stored.facts["password"])) as client:
        assert_same_answers(client, stored.answers())
        found = client.open_every_page()
    for kind in ("jobs/", "audit/1", "documents/1", "connections/1", "prompts/1", "examples/1"):
        assert any(kind in path for path in found), kind


@pytest.mark.parametrize("stored", formats_with("finished.jsonl"), indirect=True)
def test_unfinished_work_ends_as_it_would_have_and_repeats_no_call(
    stored, program_on_each_database, models
):
    facts, answers = stored.facts, stored.answers("finished.jsonl")
    for answer in answers.values():
        # This release words the reason, because it ends the work.
        answer.pop("reason", None)
    models.script(writer=[scripted.writer], judge=[scripted.judge])
    with receiver() as (webhook_url, _):
        stored.load(program_on_each_database, webhook_url)
        _, address = program_on_each_database.serve()
        with closing(Client(address, facts["token"], facts["password"])) as client:
            assert not set(finish(client, facts)) - {"done", "passed", "finished"}
            assert_same_answers(client, answers)
            assert [path for path in facts["pages"] if client.get(path).status_code != 200] == []
    assert len(models.requests) == facts["calls_to_finish"]


@pytest.mark.parametrize("stored", formats_with("every-key.yaml"), indirect=True)
def test_reimporting_old_loop_files_creates_no_new_version(stored, program):
    database, files = stored.load(program), stored.facts["files"]
    shutil.copytree(stored.folder, program.folder, dirs_exist_ok=True)
    with closing(sqlite3.connect(database)) as connection, connection:
        for name, loop in files.items():
            path = str((program.folder / name).resolve())
            connection.execute("UPDATE runs_loop SET file = ? WHERE id = ?", (path, loop))
    before = rows_by_table(database)["runs_loopversion"]
    assert [program("import", name).returncode for name in files] == [0] * len(files)
    assert rows_by_table(database)["runs_loopversion"] == before
