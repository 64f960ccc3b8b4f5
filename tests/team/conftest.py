import pytest

from benchmarks import services


@pytest.fixture(scope="package")
def installed(unavailable):
    if not services.are_installed():
        unavailable("PostgreSQL, Redis and sqlite3 are not all installed.")


@pytest.fixture(scope="module")
def team(installed):
    """PostgreSQL and Redis, of its own, so that a test may stop them."""
    with services.services("fsync=off") as both:
        yield both


@pytest.fixture
def on_a_team(program, team):
    urls = {"DATABASE_URL": services.new_database(team[0].url), "REDIS_URL": team[1].url}
    program.environment |= urls
    return program
