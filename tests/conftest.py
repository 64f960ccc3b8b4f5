import os
from itertools import count

import pytest
import yaml
from hypothesis import HealthCheck, settings

import loopcraft
from tests.support.model_server import ModelServer
from tests.support.program import Program

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def models(monkeypatch):
    """The scripted server, whose `writer` and `judge` are the default models."""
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


@pytest.fixture
def run(transactional_db, models, loop_file):
    """Runs a loop in this process, through the public function."""
    return lambda document, **inputs: loopcraft.run(loop_file(document), inputs=inputs)


@pytest.fixture
def program(tmp_path, models):
    program = Program(tmp_path, models.environment)
    yield program
    program.close()


@pytest.fixture(scope="session")
def unavailable():
    """For a test that needs a browser or the hub: a skip at home, a failure in CI."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip
