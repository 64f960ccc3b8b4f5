import sqlite3
from contextlib import closing

from tests.promises.workspaces import StoredWorkspace

_COUNTED = """SELECT loop_id, count(*), sum(data LIKE '%"started_by":"token:%') FROM runs_run
    JOIN runs_loopversion ON version_id = runs_loopversion.id
    JOIN runs_event ON run_id = runs_run.id AND seq = 1
    WHERE batch_id IS NULL AND carries_on_id IS NULL AND NOT is_trial
    AND status NOT IN ('queued', 'running', 'waiting') GROUP BY loop_id"""


def test_the_runs_that_a_release_stored_are_counted(program):
    with closing(sqlite3.connect(StoredWorkspace("format-1").load(program))) as stored:
        expected = stored.execute(_COUNTED).fetchall()
    assert any(by_token for _, _, by_token in expected)
    for loop, runs, by_token in expected:
        counted = program.json("overview", loop, "--range", "all")["runs_by_traffic"]
        assert (sum(counted.values()), counted.get("production", 0)) == (runs, by_token)
