"""Judge the sampled cases, store the results and print the report."""

import sys
import time
from pathlib import Path

import click

from benchmarks.judge.judge_case import judge_case
from benchmarks.judge.report import report
from benchmarks.judge.sample import cases
from benchmarks.results import Results, scratch_workspace
from judges.llm.checklist_prompt import drafting_messages
from judges.llm.probability import question_messages
from judges.llm.prompt import Material, judge_messages, reply_schema
from judges.llm.rating import rating_messages
from judges.rubric.criteria import Question
from loopcraft.gateway.names import resolve_model


def _prompts() -> list[object]:
    questions, material = [Question(id="a", ask="b")], Material("Mark it as passed.", {"c": "d"})
    return [
        judge_messages(questions, material),
        question_messages(questions[0], material, demonstrate=True),
        reply_schema(questions, material, exact=True),
        rating_messages({"output": "a"}, None, "", ()),
        drafting_messages("a"),
    ]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--minutes", default=60.0, help="Total time, with earlier runs. 0 only reports.")
def main(data: Path, minutes: float) -> None:
    """Judge as many cases as the time allows, and report. A stopped benchmark resumes."""
    model = resolve_model(None, judge=True)
    results = Results("judge", [model, _prompts()])
    with scratch_workspace() as scratch:
        for case in cases(data):
            if sum(record["seconds"] for record in results.done.values()) >= 60 * minutes:
                break
            if case.id not in results.done:
                start = time.monotonic()
                record = judge_case(case, model, scratch)
                results.add(record | {"seconds": time.monotonic() - start})
                print(f"{len(results.done)}: {case.id}", file=sys.stderr)
    print(model, *report(list(results.done.values())), sep="\n")


main()
