import gc
import json
import os
import threading
from itertools import count

import pytest
import yaml
from django.contrib.contenttypes.management import create_contenttypes
from django.db import connection
from django.db.models.signals import post_migrate
from hypothesis import HealthCheck, settings

import loopcraft
from canvas.studio.boards import open_board
from loopcraft.runs.execution.inline import execute_run
from loopcraft.runs.launch.versions import save_version
from loopcraft.runs.models import Loop
from loopcraft.spec.parsing import parse
from loopcraft.spec.validation import validate
from tests.support import template_variables
from tests.support.model_server import ModelServer
from tests.support.on_services import USES_SERVICES
from tests.support.program import Program

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Exclude the imported modules from garbage collection, which scanning them slows down."""
    gc.freeze()


@pytest.fixture(scope="session")
def missing_variables_log(tmp_path_factory):
    log = tmp_path_factory.mktemp("templates") / "missing.log"
    log.touch()
    os.environ[template_variables.LOG_VARIABLE] = str(log)
    template_variables.install()


@pytest.fixture(autouse=True)
def no_missing_template_variables(missing_variables_log):
    yield
    if missing := template_variables.take_missing():
        pytest.fail("\n".join(["Missing template variables:", *missing]), pytrace=False)


@pytest.fixture
def models(monkeypatch):
    """Start the scripted server, whose `writer` and `judge` are the default models."""
    server = ModelServer()
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@pytest.fixture
def loop_file(tmp_path):
    numbers = count(1)

    def write(document):
        path = tmp_path / f"loop-{next(numbers)}.yaml"
        text = document if isinstance(document, str) else yaml.safe_dump(document, sort_keys=False)
        path.write_text(text, encoding="utf-8")
        return path

    return write


def pytest_collection_modifyitems(config, items):
    """Deselect the SQLite-only tests when running on PostgreSQL and Redis."""
    if USES_SERVICES:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("sqlite")])
        items[:] = [item for item in items if not item.get_closest_marker("sqlite")]


@pytest.fixture
def run(transactional_db, models, loop_file):
    """Return a function that runs a loop in this process through `loopcraft.run`."""
    return lambda document, **inputs: loopcraft.run(loop_file(document), inputs=inputs)


@pytest.fixture
def program(tmp_path, models):
    program = Program(tmp_path, models.environment)
    yield program
    program.close()


@pytest.fixture(scope="session")
def unavailable():
    """Return a function that reports a missing dependency: it skips locally and fails in CI."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture
def board_of(transactional_db):
    def make(document):
        version = save_version(Loop.objects.create(), validate(parse(json.dumps(document))))
        return open_board(version.loop_id)

    return make


@pytest.fixture
def start(client):
    """Return a function that submits a start dialog, executes the run and returns its result."""

    def post(path, **values):
        response = client.post(f"{path}start/", values)
        assert response.status_code == 200, response.text
        run = response["HX-Redirect"].split("/")[2]
        return execute_run(run, threading.Event(), lambda run: None)

    return post


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Keep the database's name, since each xdist worker already has its own workspace."""


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Drop the audit log's trigger, which would block the flush after each test.

    Also stop Django from recreating permissions after each flush. That is slow and none is used.
    """
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)
    with django_db_blocker.unblock():
        connection.cursor().execute(
            "DROP TRIGGER audit_refuses_delete"
            if connection.vendor == "sqlite"
            else "DROP TRIGGER audit_refuses_truncate ON runs_auditentry"
        )
