"""Load a stored workspace into a program's database, and finish the work in it."""

import json
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import psycopg

from tests.support.program import wait_until

FOLDER = Path(__file__).parent
# The addresses in a stored workspace. A test that runs a worker replaces them with its own.
WEBHOOK_URL, AGENT_URL = "https://hooks.invalid", "https://agent.invalid"

_MIGRATE_TO = """
import django, os
os.environ["DJANGO_SETTINGS_MODULE"] = "loopcraft.settings"
django.setup()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
MigrationExecutor(connection).migrate({targets})
"""
_COLUMNS = """
SELECT table_name, column_name, is_identity = 'YES' FROM information_schema.columns
WHERE table_schema = 'public' AND table_name != 'django_migrations'
"""


class StoredWorkspace:
    def __init__(self, name):
        self.folder = FOLDER / name
        self.facts = json.loads((self.folder / "workspace.json").read_text())

    def answers(self, name="answers.jsonl"):
        """Return the API's answers by path, as the release gave them."""
        return dict(map(json.loads, (self.folder / name).read_text().splitlines()))

    def load(self, program, webhook_url=WEBHOOK_URL, agent_url=AGENT_URL):
        """Give the program this workspace as its release left it, and return the SQLite file.

        If the program uses PostgreSQL, the rows are copied there.
        """
        dump = (self.folder / "workspace.sql").read_text(encoding="utf-8")
        dump = dump.replace(WEBHOOK_URL, webhook_url).replace(AGENT_URL, agent_url)
        program.environment["LOOPCRAFT_SECRET_KEY"] = self.facts["secret"]
        program.home.mkdir()
        database = program.home / "loopcraft.sqlite3"
        with closing(sqlite3.connect(database)) as stored:
            stored.executescript(dump)
            if "DATABASE_URL" in program.environment:
                _copy_to_postgresql(stored, program)
        return database


def _copy_to_postgresql(stored, program):
    """Apply only the release's migrations, and then insert its rows."""
    targets = stored.execute("SELECT app, max(name) FROM django_migrations GROUP BY app").fetchall()
    program.python(_MIGRATE_TO.format(targets=targets))
    with psycopg.connect(program.environment["DATABASE_URL"], options="-c TimeZone=UTC") as target:
        columns = target.execute(_COLUMNS).fetchall()
        for table in {table for table, _, _ in columns}:
            rows = stored.execute(f"SELECT * FROM {table}")
            names = ", ".join(f'"{column[0]}"' for column in rows.description)
            with target.cursor().copy(f"COPY {table} ({names}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        for table, column, is_generated in columns:
            if is_generated:
                sequence = f"pg_get_serial_sequence('{table}', '{column}')"
                target.execute(f"SELECT setval({sequence}, max({column})) FROM {table}")


def finish(client, facts):
    """Resume what was cancelled, approve what waits, and return the statuses that all end with."""
    for path in facts["cancelled"]:
        client.api(f"{path}/resume", {})
    for request in client.api("/approvals")["items"]:
        client.api(f"/approvals/{request['run']}", {"approved": True, "digest": request["digest"]})
    return [wait_until(partial(_final_status, client, path), 120) for path in facts["unfinished"]]


def _final_status(client, path):
    status = client.api(path)["status"]
    return None if status in ("queued", "running") else status
