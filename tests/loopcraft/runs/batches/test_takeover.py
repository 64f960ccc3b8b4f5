"""Batches in real processes: killed, taken over, and upgraded from a release."""

import json
import sqlite3
import sys
from collections import Counter
from contextlib import closing

import httpx
import pytest

from tests.loopcraft.runs.batches.conftest import proposer
from tests.promises.workspaces import StoredWorkspace
from tests.support.judges import fair
from tests.support.model_server import Say, prompt_of
from tests.support.program import wait_until
from tests.support.topics import dataset, on_topics, topics

WITH_OWN_JUDGE = """
import loopcraft
class Judge:
    def run(self, output):
        return loopcraft.JudgeResult(5, False, "Middling.")
loopcraft.RecipeOptimizer(judge=Judge()).optimize({!r}, inputs=dict(topic="taught"))
"""


def status_of(program, kind):
    return program.json(kind)[0]["status"]


@pytest.mark.parametrize("successor", ["terminal", "server"])
def test_a_killed_optimization_is_not_left_running(program, models, loop_file, successor):
    models.script(writer=[proposer, Say("lost", gate=models.gate()), proposer])
    file = loop_file(on_topics(max_rounds=1))
    terminal = program.start("optimize", file, "--input", "topic=taught")
    wait_until(lambda: len(models.requests) == 2)
    terminal.kill()
    if successor == "terminal":
        wait_until(lambda: status_of(program, "optimizations") == "interrupted")
        assert program.json("optimizations", "resume", 1)["improved"]
    else:
        url = f"{program.serve()[1]}/api/v1/optimizations/1"
        wait_until(lambda: httpx.get(url, trust_env=False).json()["improved"])
    wait_until(lambda: status_of(program, "optimizations") == "done")
    assert len(models.requests) == 3 + 1


def test_a_worker_ends_a_killed_search_whose_judge_it_does_not_have(program, models, loop_file):
    models.script(writer=["text", Say("lost", gate=models.gate()), proposer])
    script = WITH_OWN_JUDGE.format(str(loop_file(on_topics(max_rounds=1))))
    caller = program.start("-c", script, command=[sys.executable])
    wait_until(lambda: len(models.requests) == 2)
    caller.kill()
    program.worker()
    wait_until(lambda: status_of(program, "optimizations") == "error")
    assert len(program.json("optimizations", "show", 1)["attempts"]) == 1


def test_two_workers_finish_a_killed_experiment_and_repeat_only_the_lost_calls(
    program, models, loop_file
):
    gate = models.gate()
    models.script(writer=["DONE"] * 6 + [Say("lost", gate=gate)] * 4 + ["DONE"])
    rows = dataset(program.folder, topics(easy=20))
    terminal = program.start("experiment", loop_file(on_topics()), rows, "--no-best-of-n")
    wait_until(lambda: len(models.requests) == 10)
    program.worker(), program.worker()
    assert len(models.requests) == 10
    terminal.kill()
    wait_until(lambda: status_of(program, "experiments") == "done")
    assert program.json("experiments", "show", 1)["arms"]["loop"]["passed"] == 20
    calls_by_row = Counter(map(prompt_of, models.requests))
    assert sorted(calls_by_row.values()) == [1] * 16 + [2] * 4


@pytest.mark.sqlite
def test_batches_that_a_release_left_unfinished_continue(program, models):
    database = StoredWorkspace("format-1").load(program)
    with closing(sqlite3.connect(database)) as stored, stored:
        [[job, setup]] = stored.execute("SELECT batch_id, setup FROM lab_job")
        setup = json.loads(setup)
        setup["batch"]["settings"]["max_tokens"] = 700
        stored.execute("UPDATE lab_job SET setup = ?", [json.dumps(setup)])
        stored.executescript("""
            UPDATE lab_job SET status = 'running', started = 1;
            UPDATE lab_case SET run_id = NULL WHERE number > 0;
            DELETE FROM runs_calibration;
            UPDATE experiments_experiment SET status = 'running', started = 0, scored = 0;
            DELETE FROM experiments_outcome;
            UPDATE experiments_optimization SET status = 'running', attempts = '[]';
        """)
    kinds = ("calibrations", "experiments", "optimizations")
    assert [status_of(program, kind) for kind in kinds] == ["interrupted"] * 3
    models.script(writer=["DONE"], judge=[fair])
    assert program.json("experiments", "resume", 1)["arms"]["loop"]["passed"] == 1
    assert program.json("optimizations", "resume", 1)["status"] == "done"
    assert program.json("calibrations", "resume", job)["status"] == "out_of_budget"
    resumed = program.json("calibrations", "resume", job, "--max-tokens", 10**6)
    assert (resumed["status"], resumed["no_verdict"]) == ("done", [])
