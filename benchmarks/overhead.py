"""LoopCraft's wall time beside LangGraph's, and the server's memory.

python -m benchmarks.overhead PYTHON_THAT_HAS_LANGGRAPH
"""

import re
import statistics
import subprocess
import sys
import time

import httpx
import psutil

from benchmarks.processes import fresh_environment, running, scripted_models
from benchmarks.workload import CALL_SECONDS, ROUNDS, RUNS

REPEATS = 3


def _seconds(python: str, module: str, models: str) -> float:
    before = httpx.get(models).json()
    with fresh_environment(models) as env:
        seconds = float(subprocess.check_output([python, "-m", module], env=env))
    calls = httpx.get(models).json() - before
    assert calls == (RUNS + 1) * ROUNDS * 2, f"{module} made {calls} calls"
    return seconds


def _megabytes(pid: int) -> float:
    time.sleep(3)
    server = psutil.Process(pid)
    return sum(p.memory_info().rss for p in [server, *server.children(recursive=True)]) / 1e6


def _report_memory(models: str) -> None:
    with (
        fresh_environment(models) as env,
        running("loopcraft", "serve", "--port", "0", env=env) as (pid, line),
        httpx.Client(base_url=line.split()[-1], follow_redirects=True) as client,
    ):
        loop = client.get("/").url.path
        revision = re.findall(r'"revision": (\d+)', client.get(loop).text)[0]
        client.get(f"{loop}launch/").raise_for_status()
        print(f"Idle server, after the studio and the Run dialog: {_megabytes(pid):.0f} MB")
        token = {"X-CSRFToken": client.cookies["loopcraft_csrf"]}
        form = {"revision": revision, "input-notes": "notes"}
        run = client.post(f"{loop}launch/start/", data=form, headers=token).headers["HX-Redirect"]
        while not client.get(f"{run}updates/").json()["ended"]:
            time.sleep(0.5)
        print(f"After a run, with litellm loaded: {_megabytes(pid):.0f} MB")


def main(langgraph_python: str) -> None:
    with scripted_models(CALL_SECONDS) as models:
        print(f"{RUNS} runs at once, {ROUNDS * 2} calls each; ideal {ROUNDS * 2 * CALL_SECONDS} s")
        ratios = []
        for _ in range(REPEATS):
            ours = _seconds(sys.executable, "benchmarks.with_loopcraft", models)
            theirs = _seconds(langgraph_python, "benchmarks.with_langgraph", models)
            ratios.append(ours / theirs)
            print(f"LoopCraft {ours:.1f} s, LangGraph {theirs:.1f} s, ratio {ratios[-1]:.2f}")
        print(f"Median ratio: {statistics.median(ratios):.2f}")
        _report_memory(models)


if __name__ == "__main__":
    main(sys.argv[1])
