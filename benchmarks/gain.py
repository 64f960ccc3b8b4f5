"""Measure a loop's gain on IFEval: python -m benchmarks.gain DATA_FOLDER [EXPERIMENT_OPTION...]

It is an ordinary `loopcraft experiment` on the default model, in the usual workspace, where its
report and traces stay. The rows are in a seeded order, so `--first N` takes a random sample.
`loopcraft experiments resume` continues one that was stopped.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.ifeval import Json, criteria_for

SEED = 1
# Rows that require a longer reply are skipped, since each takes as long as several others.
MAX_REQUIRED = {"num_words": 200, "num_sentences": 15}
LOOP = {
    "loopcraft": 1,
    "name": "IFEval",
    "inputs": ["prompt"],
    "settings": {"max_rounds": 3},
    "nodes": {
        "write": {
            "kind": "generator",
            "max_output_tokens": 400,
            "system": "Answer as briefly as the request allows.",
            "prompt": "{{ prompt }}",
        },
        "review": {
            "kind": "evaluator",
            "rubric": {"criteria": [{"id": "written", "check": "characters", "min": 1}]},
        },
    },
}


def requires_long_reply(options: Json) -> bool:
    is_minimum = options.get("relation") == "at least"
    return is_minimum and any(options.get(key, 0) > limit for key, limit in MAX_REQUIRED.items())


def cases(folder: Path) -> Iterator[Json]:
    with (folder / "ifeval.jsonl").open(encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    random.Random(SEED).shuffle(rows)
    for row in rows:
        if not any(requires_long_reply(one["kwargs"]) for one in row["instructions"]):
            yield {"prompt": row["prompt"], "extra_criteria": criteria_for(row["instructions"])}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        loop, dataset = Path(folder, "ifeval.yaml"), Path(folder, "ifeval.json")
        loop.write_text(json.dumps(LOOP))
        dataset.write_text(json.dumps(list(cases(Path(sys.argv[1])))))
        command = [sys.executable, "-m", "loopcraft", "experiment", str(loop), str(dataset)]
        sys.exit(subprocess.call([*command, *sys.argv[2:]]))


if __name__ == "__main__":
    main()
