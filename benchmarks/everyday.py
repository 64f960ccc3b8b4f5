"""Measure the default judge on everyday labels, and then align it.

python -m benchmarks.everyday DATA agree [--method reasoning] [--rows N]
python -m benchmarks.everyday DATA align KIND

Every third row, and 40 more, are for tuning and are never reported. A stopped benchmark resumes.
"""

import json
import random
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks.results import Record, Results, scratch_workspace
from judges.examples import Example
from judges.llm.probability import question_messages
from judges.llm.prompt import Material, judge_messages
from judges.rubric.criteria import Question
from judges.stats.agreement import agreement
from loopcraft.base.formatting import with_interval
from loopcraft.gateway.names import resolve_model
from loopcraft.spec.loop import Loop

SEED = 1
MORE_TUNING_ROWS = 40
LABELS_TO_ALIGN_ON = 30
NODE, CRITERION = "review", "question"


def _loop(row: Record, method: str | None = None) -> Loop:
    criteria = [{"id": CRITERION, "ask": row["criteria"][0]["text"]}]
    nodes = {
        "write": {"kind": "generator", "prompt": "{{ task }}"},
        NODE: {"kind": "evaluator", "method": method, "rubric": {"criteria": criteria}},
    }
    top = {"loopcraft": 1, "inputs": ["task"], "settings": {"max_rounds": 1}}
    return Loop.model_validate(top | {"nodes": nodes})


def _example(row: Record) -> Example:
    label = "good" if row["criteria"][0]["label"] else "bad"
    return Example(row["id"], row["output"], {"task": row["input"]}, label)


def _version(loop: Loop) -> Any:
    from loopcraft.runs import models
    from loopcraft.runs.launch.versions import save_version

    return save_version(models.Loop.objects.create(), loop)


def _results(*setup: object) -> Results:
    question, material = Question(id="a", ask="b"), Material("c", {"d": "e"})
    prompts = [
        question_messages(question, material, demonstrate=True),
        judge_messages([question], material),
    ]
    return Results("everyday", [resolve_model(None, judge=True), prompts, *setup])


def _judge(loop: Loop, row: Record, results: Results) -> Record:
    """Judge a row in a one-round run, as a calibration does, unless that has been done."""
    from loopcraft.calibration.plans import build_setup, build_trial_setup
    from loopcraft.runs.execution.inline import execute_run
    from loopcraft.runs.launch.create import create_run

    if row["id"] not in results.done:
        start, example = time.monotonic(), _example(row)
        run = create_run(_version(loop), build_trial_setup(build_setup(loop, NODE, None), example))
        result = execute_run(run.id, threading.Event(), lambda run: None)
        assert result is not None
        results.add(
            {
                "id": row["id"],
                "kind": row["source"],
                "label": example.label == "good",
                "passed": result.status == "passed",
                "probability": result.rounds[0].verdicts[0].probability if result.rounds else None,
                "seconds": time.monotonic() - start,
            }
        )
    return results.done[row["id"]]


def _print_figures(title: str, records: Sequence[Record]) -> None:
    figures = agreement((record["label"], record["passed"]) for record in records)
    rates = map(with_interval, (figures.agreement, figures.false_passes, figures.false_fails))
    seconds = sum(record["seconds"] for record in records) / len(records)
    print(title, len(records), *rates, f"{seconds:.1f} s", sep=" | ")


@click.group()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def main(context: click.Context, data: Path) -> None:
    with (data / "everyday_labels.jsonl").open(encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    reported = [row for number, row in enumerate(rows) if number % 3]
    random.Random(SEED).shuffle(reported)
    context.obj = ([*rows[::3], *reported[:MORE_TUNING_ROWS]], reported[MORE_TUNING_ROWS:])
    context.with_resource(scratch_workspace())
    print("rows | number | agreement | false passes | false fails | time for each")


@main.command()
@click.option("--method", type=click.Choice(["probability", "reasoning"]))
@click.option("--rows", "limit", default=160)
@click.pass_obj
def agree(rows: tuple[list[Record], list[Record]], method: str | None, limit: int) -> None:
    """Compare the judge with the labels of the reported rows."""
    results = _results(method)
    records = [_judge(_loop(row, method), row, results) for row in rows[1][:limit]]
    _print_figures("all", records)
    for kind in sorted({record["kind"] for record in records}):
        _print_figures(kind, [record for record in records if record["kind"] == kind])


@main.command()
@click.argument("kind")
@click.pass_obj
def align(rows: tuple[list[Record], list[Record]], kind: str) -> None:
    """Align the judge on 30 rows of one kind, the tuning rows first, and test it on the others."""
    tuning, reported = ([row for row in part if row["source"] == kind] for part in rows)
    fitting = [*tuning, *reversed(reported)][:LABELS_TO_ALIGN_ON]
    alignments, loop = _results("alignments"), _loop(fitting[0])
    if kind not in alignments.done:
        alignments.add({"id": kind, **_align(loop, fitting)})
    print(json.dumps(alignments.done[kind]["report"], indent=2))
    aligned = Loop.model_validate(alignments.done[kind]["loop"])
    tested, before = [row for row in reported if row not in fitting], _results(None)
    after = before if aligned.evaluators == loop.evaluators else _results(aligned.document())
    _print_figures("before", [_judge(loop, row, before) for row in tested])
    _print_figures("after", [_judge(aligned, row, after) for row in tested])


def _align(loop: Loop, rows: Sequence[Record]) -> Record:
    from loopcraft.calibration.alignment.changes import with_changes
    from loopcraft.calibration.alignment.plan import plan_alignment
    from loopcraft.calibration.alignment.report import alignment_as_json, alignment_of
    from loopcraft.calibration.jobs import create_job, find_job
    from loopcraft.runs.batches.inline import execute_batch

    number = create_job(_version(loop), plan_alignment(loop, NODE, map(_example, rows))).pk
    execute_batch(number, threading.Event())
    result = alignment_of(job := find_job(number))
    assert result is not None, job.reason
    return {"report": alignment_as_json(job), "loop": with_changes(loop, NODE, result.changes)}


if __name__ == "__main__":
    main()
