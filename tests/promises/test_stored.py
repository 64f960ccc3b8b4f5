"""Each `format-N` folder is what a release stored, and never changes.

`workspace.sql` is SQLite's dump of a workspace with a row in each of our tables and an event of
each kind. `answers.jsonl` is what the API said of it then.
"""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

pytestmark = pytest.mark.sqlite
FORMATS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def old(request, program):
    facts = json.loads((request.param / "workspace.json").read_text())
    program.home.mkdir()
    database = program.home / "loopcraft.sqlite3"
    with closing(sqlite3.connect(database)) as stored:
        stored.executescript((request.param / "workspace.sql").read_text(encoding="utf-8"))
    program.environment["LOOPCRAFT_SECRET_KEY"] = facts["secret"]
    return SimpleNamespace(folder=request.param, database=database, **facts)


def as_far_as(then, now):
    """`now` without the keys that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def rows_by_table(database):
    with closing(sqlite3.connect(database)) as stored:
        tables = stored.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: stored.execute(f"SELECT count(*) FROM {name}").fetchone() for [name] in tables
        }


def test_it_keeps_every_row_and_its_runs_go_on(old, program, models):
    before = rows_by_table(old.database)
    assert program("audit", "verify", "--head", old.head).returncode == 0
    after = rows_by_table(old.database)
    assert not [table for table, rows in before.items() if after.get(table, (0,)) < rows]
    assert program("doctor").returncode == 0

    models.script(writer=["DONE"])
    resumed = program.json("resume", old.paused)
    assert [one["output"] for one in resumed["rounds"]] == ["first", "DONE"]
    assert program.json("approve", old.waiting)["output"] == "Turn encryption on."
    assert program("audit", "verify", "--head", old.head).returncode == 0
    program.environment["LOOPCRAFT_SECRET_KEY"] += " and more"
    assert "The key of the connection “mine”" in program("doctor").stdout


def test_the_api_says_the_same_and_every_page_opens(old, program):
    # With no worker, its webhook is sent nothing.
    _, address = program.serve(options=["--no-worker"])
    with httpx.Client(base_url=address, trust_env=False, follow_redirects=True, timeout=60) as site:
        bearer = {"Authorization": f"Bearer {old.token}"}
        for path, then in map(json.loads, (old.folder / "answers.jsonl").read_text().splitlines()):
            now = json.loads(site.get(f"/api/v1{path}", headers=bearer).text.replace(address, ""))
            assert as_far_as(then, now) == then, path

        site.get("/sign-in/")
        form = {"name": "administrator", "password": old.password}
        site.post("/sign-in/", data=form, headers={"X-CSRFToken": site.cookies["loopcraft_csrf"]})
        found = ["/loops/"]
        for path in found:
            page = site.get(path)
            assert page.status_code == 200 and "sign-in" not in page.url.path, path
            links = dict.fromkeys(re.findall(r'<a [^>]*href="(/[^"?#]*)', page.text))
            found += [link for link in links if link not in found]
    for kind in ("jobs/", "audit/1", "documents/1", "connections/1", "prompts/1", "examples/1"):
        assert any(kind in path for path in found), kind


def test_its_loop_files_mean_what_they_meant(old, program):
    shutil.copytree(old.folder, program.folder, dirs_exist_ok=True)
    with closing(sqlite3.connect(old.database)) as stored, stored:
        for name, loop in old.files.items():
            path = str((program.folder / name).resolve())
            stored.execute("UPDATE runs_loop SET file = ? WHERE id = ?", (path, loop))
    before = rows_by_table(old.database)["runs_loopversion"]
    assert [program("import", name).returncode for name in old.files] == [0] * len(old.files)
    assert rows_by_table(old.database)["runs_loopversion"] == before
