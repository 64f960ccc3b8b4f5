"""Put texts from production into an evaluator's labelling queue."""

from typing import NamedTuple

from judges.examples import Example
from loopcraft.calibration import models
from loopcraft.calibration.draft_names import as_queued
from loopcraft.calibration.drafts import rounds_of
from loopcraft.calibration.examples import (
    MAX_EXAMPLES,
    digest,
    evaluators_with_data,
    examples_of,
    fill_row,
)
from loopcraft.database.transactions import Lock, lock
from loopcraft.runs.launch.publishing import latest_version
from loopcraft.runs.models import LoopVersion, Run
from loopcraft.runs.queries.history import state_of
from loopcraft.runs.queries.output_round import output_round

# Every text from production has this one, so that the order of the queue does not depend on the
# judge. Otherwise the part of a random sample that gets labelled would not be random.
_CERTAINTY = 0


class JudgedText(NamedTuple):
    """The round that decided a run."""

    loop_id: int
    node: str
    example: Example
    # The run and round in which the judge saw it. A corrected text has no run.
    run_id: str | None
    round: int
    passed: bool


def may_keep_texts(version: LoopVersion) -> bool:
    """Return False if the loop purges its texts, since an example would outlive them."""
    return version.spec.settings.keep_texts_days is None


def deciding_text(run: Run) -> JudgedText | None:
    """Return the round that judged an ended run's output, or None if nothing was judged.

    No evaluator saw the output of a `finished` run, so its last round is returned.
    """
    state = state_of(run.id)
    if not state.rounds:
        return None
    judged = output_round(state.setup.limited_loop(run.version.spec), state) or state.rounds[-1]
    example = as_queued(rounds_of(run.id)[judged.number][1].example)
    node = _current_name(run.version, judged.node)
    return JudgedText(run.version.loop_id, node, example, run.id, judged.number, judged.passed)


def _current_name(version: LoopVersion, node: str) -> str:
    """Return the name that examples go under. A loop's only evaluator may have been renamed."""
    latest = latest_version(version.loop_id) or version
    names = evaluators_with_data(version.loop_id) or set(latest.spec.evaluators)
    is_the_only_one = len(names) == len(version.spec.evaluators) == len(latest.spec.evaluators) == 1
    return names.pop() if is_the_only_one else node


def enqueue_text(text: JudgedText) -> tuple[models.Example | None, bool]:
    """Return the text's example, and whether it is new. Call it inside `writing()`.

    An example that exists keeps its label. There is none if the evaluator has too many already.
    """
    lock(Lock.EXAMPLES, text.loop_id)
    examples = examples_of(text.loop_id, text.node)
    if (row := examples.filter(digest=digest(text.example)).first()) is not None:
        return row, False
    if examples.count() >= MAX_EXAMPLES:
        return None, False
    row = models.Example(loop_id=text.loop_id, node=text.node, certainty=_CERTAINTY)
    fill_row(row, text.example)
    row.judged_in_id, row.round = text.run_id, text.round
    row.save()
    return row, True
