"""Write a release's workspace: python -m tests.promises.write_format FOLDER

FOLDER is a new folder of `tests/promises`, with the loop files that `sample_work.py` imports.
"""

import json
import re
import shutil
import socket
import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from loopcraft.engine.events import Event
from loopcraft.spec.json_schema import loop_schema
from tests.promises import scripted
from tests.promises.client import Client
from tests.promises.sample_work import PASSWORD, SampleWork
from tests.promises.workspaces import AGENT_URL, FOLDER, WEBHOOK_URL, StoredWorkspace, finish
from tests.support.agent_server import agent_server
from tests.support.model_server import ModelServer
from tests.support.program import Program
from tests.support.receiver import receiver

SECRET = "a-secret-for-this-test-and-nothing-else"
_UNUSED_TABLES = {"auth_group_permissions", "auth_permission", "auth_user_user_permissions"}
_UNUSED_TABLES |= {"django_content_type"}
# A reader's clock may be behind the writer's, and the processes that held these are gone.
_EXPIRE_LEASES = """
UPDATE runs_run SET lease_expires = '2020-01-01 00:00:00' WHERE lease_expires IS NOT NULL;
UPDATE runs_batch SET lease_expires = '2020-01-01 00:00:00' WHERE lease_expires IS NOT NULL;
UPDATE runs_worker SET seen = '2020-01-01 00:00:00';
"""
# The paths under each item of the API's lists.
_DETAILS = {
    "/loops": (),
    "/runs": ("",),
    "/approvals": (),
    "/batches": ("/rows",),
    "/calibrations": (),
    "/experiments": ("/report",),
    "/optimizations": ("",),
    "/documents": ("",),
    "/webhooks": (),
}
_CLOCK_KEYS = {"seconds_left"}
_NEW_RUN_KEYS = {"run", "runs", "digest"}


@contextmanager
def new_program():
    with tempfile.TemporaryDirectory() as folder, closing(ModelServer()) as models:
        own = {"LOOPCRAFT_SECRET_KEY": SECRET, "USER": "someone", "LOGNAME": "someone"}
        with closing(Program(Path(folder).resolve(), models.environment | own)) as program:
            yield program, models


def write_workspace(folder):
    """Write `workspace.sql`, and return the sample work that is in it."""
    with new_program() as (program, models), agent_server() as agent, receiver(500) as (hook, _):
        shutil.copytree(folder, program.folder, dirs_exist_ok=True)
        work = SampleWork(program, models, agent, hook)
        work.write()
        with closing(sqlite3.connect(program.home / "loopcraft.sqlite3")) as database:
            database.executescript(_EXPIRE_LEASES)
            check_nothing_is_missing(database, folder)
            dump = "".join(f"{statement}\n" for statement in database.iterdump())
    stand_ins = {
        str(program.folder): "/home/someone/loops",
        f"'{socket.gethostname()}:": "'host:",
        hook: WEBHOOK_URL,
        agent.url: AGENT_URL,
    }
    for private, stand_in in stand_ins.items():
        dump = dump.replace(private, stand_in)
    (folder / "workspace.sql").write_text(dump, encoding="utf-8")
    return work


def check_nothing_is_missing(database, folder):
    tables = {name for [name] in database.execute("SELECT tbl_name FROM sqlite_master")}
    empty = {t for t in tables if not database.execute(f"SELECT 1 FROM {t}").fetchone()}
    events = {name for [name] in database.execute("SELECT name FROM runs_event")}
    schema = loop_schema()
    words = set(re.findall(r"\w+", (folder / "every-key.yaml").read_text()))
    missing = {
        "tables": empty - _UNUSED_TABLES,
        "events": {kind.name for kind in Event.__subclasses__()} - events,
        "keys": set(_keys_in(schema)) - words,
    }
    assert not any(missing.values()), missing


def _keys_in(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _keys_in(part)


def without(keys, value):
    if isinstance(value, dict):
        return {key: without(keys, inner) for key, inner in value.items() if key not in keys}
    return [without(keys, item) for item in value] if isinstance(value, list) else value


def write_answers(file, client, paths, omitted=_CLOCK_KEYS):
    lines = (json.dumps([path, without(omitted, client.api(path))]) for path in paths)
    file.write_text("".join(f"{line}\n" for line in lines))


def listed_paths(client):
    for path, details in _DETAILS.items():
        yield path
        for item in client.api(path)["items"] if details else ():
            yield from (f"{path}/{item.get('id') or item['run']}{end}" for end in details)


@contextmanager
def serving(stored, *options, **urls):
    with new_program() as (program, models):
        models.script(writer=[scripted.writer], judge=[scripted.judge])
        stored.load(program, **urls)
        _, address = program.serve(options=options)
        with closing(Client(address, stored.facts["token"], PASSWORD)) as client:
            yield client, models


def main(name):
    folder = FOLDER / name
    work = write_workspace(folder)
    facts = {"secret": SECRET, **work.facts}
    (folder / "workspace.json").write_text(json.dumps(facts))
    stored = StoredWorkspace(name)

    with serving(stored, "--no-worker") as (client, _):
        write_answers(folder / "answers.jsonl", client, [*listed_paths(client), *work.paths])
        facts["pages"] = sorted(path for path in client.open_every_page() if "/runs/" not in path)

    with receiver() as (hook, _), serving(stored, webhook_url=hook) as (client, models):
        finish(client, facts)
        results = [
            path + "".join(_DETAILS.get(path.rpartition("/")[0], ()))
            for path in facts["unfinished"]
        ]
        paths = dict.fromkeys([*facts["unfinished"], *results])
        write_answers(folder / "finished.jsonl", client, paths, _CLOCK_KEYS | _NEW_RUN_KEYS)
        facts["calls_to_finish"] = len(models.requests)
    (folder / "workspace.json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).name)
