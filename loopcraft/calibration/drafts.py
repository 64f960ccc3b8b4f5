"""Load the drafts that an evaluator judged in past runs."""

from collections.abc import Iterator
from itertools import islice

from django.db.models import QuerySet

from judges.examples import Example
from judges.stats.calibration import Judged
from loopcraft.calibration import models
from loopcraft.calibration.draft_names import DRAFT_NAME, QUEUED_NAME, draft_name
from loopcraft.calibration.examples import digest
from loopcraft.engine.events import Judgement
from loopcraft.engine.nodes.judge_material import sources_for
from loopcraft.runs.models import Run
from loopcraft.runs.queries.history import find_run, is_kept_from_viewers, state_of

MAX_DRAFTS = 200


def build_judged(example: Example, run: str, judgement: Judgement) -> Judged:
    passed = judgement.outcome == "passed"
    return Judged(
        example, run, judgement.score, passed, judgement.required_missed, judgement.verdicts
    )


def rounds_of(run: str) -> dict[int, tuple[str, Judged]]:
    """Return a run's rounds by number, each as the evaluator's name and the judged draft."""
    state = state_of(run)
    evaluators = state.setup.limited_loop(find_run(run).version.spec).evaluators
    rounds = {}
    for judged_round in state.rounds:
        example = Example(
            draft_name(run, judged_round.number),
            judged_round.judgement.draft.output,
            state.setup.judged_inputs,
            passages=sources_for(evaluators[judged_round.node], judged_round.passages),
        )
        rounds[judged_round.number] = (
            judged_round.node,
            build_judged(example, run, judged_round.judgement),
        )
    return rounds


def is_withheld_draft(example: Example) -> bool:
    """Return whether the example was taken from a run that keeps its text from viewers.

    No editor chose to share a queued one's inputs and passages, so it follows the run's trace.
    """
    if source := QUEUED_NAME.fullmatch(example.name):
        return Run.objects.filter(id=source[1], is_guarded=True).exists()
    source = DRAFT_NAME.fullmatch(example.name)
    return source is not None and is_kept_from_viewers(source[1], example.output)


def withheld_ids(rows: QuerySet[models.Example] | QuerySet[models.Case]) -> list[int]:
    """Return the ids of the stored examples, or of a job's cases, that viewers may not see."""
    from_runs = rows.filter(data__contains=", round ")
    return [row.pk for row in from_runs if is_withheld_draft(row.example)]


def recent_drafts(
    loop_id: int, node: str | None, limit: int, known: frozenset[str] = frozenset()
) -> list[tuple[int, Judged]]:
    """Return up to `limit` judged drafts with their round numbers, newest first.

    Runs in experiments count, but not runs that withhold their traces from viewers. Duplicates are
    skipped, and so are drafts whose digest is in `known`. If `node` is None, drafts from any
    evaluator count, because a loop's only evaluator may have been renamed.
    """

    def drafts() -> Iterator[tuple[int, Judged]]:
        seen = set(known)
        runs = _judged_runs(loop_id).filter(is_guarded=False).order_by("-created")
        for run in runs.values_list("id", flat=True)[:MAX_DRAFTS]:
            for number, (judge, judged) in reversed(rounds_of(run).items()):
                was_judged = any(verdict.verdict != "skipped" for verdict in judged.verdicts)
                if node in (None, judge) and was_judged and digest(judged.example) not in seen:
                    seen.add(digest(judged.example))
                    yield number, judged

    return list(islice(drafts(), limit))


def explain_no_drafts(loop_id: int, node: str | None) -> str:
    """Say why `recent_drafts` found no draft, or no new one, and what to do."""
    reasons = []
    if recent_drafts(loop_id, node, 1):
        reasons.append("The drafts of the latest runs are examples already. Run the loop for more.")
    if _judged_runs(loop_id).filter(is_guarded=True).exists():
        reasons.append(
            "Runs that withhold their texts or keep them for a limited time are left out. To use "
            "one of their drafts, open its trace and save it as an example."
        )
    return " ".join(reasons) or "This evaluator has judged no draft yet. Run the loop first."


def _judged_runs(loop_id: int) -> QuerySet[Run]:
    return Run.objects.filter(version__loop=loop_id, is_trial=False).exclude(rounds=0)
