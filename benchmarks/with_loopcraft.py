"""The workload on LoopCraft's Celery worker, through litellm. Prints the seconds it took."""

import os
import time

from benchmarks.workload import PROMPT, QUESTION, ROUNDS, RUNS
from loopcraft.spec.source import Source
from loopcraft.spec.validation import validate
from loopcraft.workspace import open_workspace

LOOP = {
    "loopcraft": 1,
    "inputs": ["topic"],
    "settings": {"max_rounds": ROUNDS, "max_tokens": 1_000_000},
    "nodes": {
        "write": {"kind": "generator", "model": "openai/writer", "prompt": PROMPT},
        "review": {
            "kind": "evaluator",
            "model": "openai/judge",
            "rubric": {"criteria": [{"id": "final", "ask": QUESTION}]},
        },
    },
}


def main() -> None:
    os.environ["LOOPCRAFT_CONCURRENCY"] = str(RUNS)
    open_workspace()
    from loopcraft.engine.events import UNENDED
    from loopcraft.runs.models import Loop, Run
    from loopcraft.runs.starting import create_run, run_setup
    from loopcraft.runs.tasks import advance_run
    from loopcraft.runs.versions import save_version
    from loopcraft.runs.worker import embedded_worker

    loop = validate(Source(LOOP))
    version = save_version(Loop.objects.create(), loop)

    def seconds_for(runs: int) -> float:
        start = time.perf_counter()
        for number in range(runs):
            advance_run.delay(create_run(version, run_setup(loop, {"topic": str(number)})).id)
        while Run.objects.filter(status__in=UNENDED).exists():
            time.sleep(0.1)
        return time.perf_counter() - start

    with embedded_worker():
        seconds_for(1)
        print(seconds_for(RUNS))
    assert Run.objects.filter(status="passed", rounds=ROUNDS).count() == RUNS + 1


if __name__ == "__main__":
    main()
