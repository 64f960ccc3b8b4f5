"""Store each evaluator's examples."""

import json
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import NamedTuple

from django.db.models import QuerySet

from judges.examples import Example
from judges.llm.holistic import OVERALL
from judges.rubric.scoring import evaluate
from judges.verdicts import Verdict
from loopcraft.calibration import models
from loopcraft.calibration.draft_names import is_from_a_run
from loopcraft.database.transactions import Lock, lock, writing
from loopcraft.errors import UsageError
from loopcraft.runs.models import Calibration
from loopcraft.spec.nodes import Evaluator

MAX_EXAMPLES = 10_000

# Given a stored example and a new one with the same text but other inputs, returns the example that
# replaces the stored one, or None to keep both.
Matcher = Callable[[Example, Example], Example | None]


class RunRound(NamedTuple):
    """The round in which an example was judged, and how sure the judge was."""

    run: str
    round: int
    certainty: float = 1


def examples_of(loop_id: int, node: str) -> QuerySet[models.Example]:
    return models.Example.objects.filter(loop=loop_id, node=node).order_by("pk")


def digest(example: Example) -> str:
    return sha256(json.dumps([example.output, example.inputs], sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Change:
    """A row as it would be saved, and the example that it held before, or None if it is new."""

    row: models.Example
    before: Example | None

    @property
    def has_effect(self) -> bool:
        after = self.row.example
        return self.before is None or replace(self.before, name=after.name) != after

    @property
    def replaces_a_label(self) -> bool:
        return self.before is not None and self.before.label not in ("", self.row.label)


def save_examples(
    loop_id: int, node: str, examples: Iterable[Example], judged_in: Iterable[RunRound] = ()
) -> None:
    """Save all the examples or none of them. A text that is already stored gets the new labels."""
    with writing():
        lock(Lock.EXAMPLES, loop_id)
        store_changes(plan_changes(loop_id, node, list(examples), judged_in))


def _match_after_inputs_changed(stored: Example, new: Example) -> Example | None:
    """Match a text that was stored when the loop had other inputs."""
    return new if stored.inputs.keys() != new.inputs.keys() else None


def plan_changes(
    loop_id: int,
    node: str,
    examples: Sequence[Example],
    judged_in: Iterable[RunRound] = (),
    match: Matcher = _match_after_inputs_changed,
) -> list[Change]:
    """Return what saving the examples would do, and store nothing. Raises UsageError."""
    stored = {row.digest: row for row in examples_of(loop_id, node)}
    keys, places = list(map(digest, examples)), iter(judged_in)
    # The rows that no new example equals, which one with the same text may still replace.
    by_text: dict[str, list[models.Example]] = {}
    for key in sorted(stored.keys() - set(keys), key=lambda key: stored[key].pk):
        by_text.setdefault(stored[key].example.output, []).append(stored[key])
    changes: dict[str, Change] = {}
    for key, example in zip(keys, examples, strict=True):
        if key in changes:
            row = changes[key].row
            _refuse_two_labels(row.example, example)
            example = replace(example, inputs=row.example.inputs)
        elif key in stored:
            row = stored[key]
        elif found := _take_match(by_text.get(example.output, []), example, match, stored):
            row, example = found
        else:
            row = models.Example(loop_id=loop_id, node=node)
        changes.setdefault(key, Change(row, row.example if row.data else None))
        fill_row(row, _merge(row.example, example) if row.data else example)
        if place := next(places, None):
            row.judged_in_id, row.round, row.certainty = place
    if len(stored) + sum(change.before is None for change in changes.values()) > MAX_EXAMPLES:
        raise UsageError(f"An evaluator can have {MAX_EXAMPLES:,} examples, and no more.")
    return list({change.row.digest: change for change in changes.values()}.values())


def _take_match(
    rows: list[models.Example], new: Example, match: Matcher, stored: Container[str]
) -> tuple[models.Example, Example] | None:
    """Remove the first row that the new example replaces, and return it with what it becomes."""
    for row in rows:
        found = match(row.example, new) or _match_after_inputs_changed(row.example, new)
        if found and (digest(found) == row.digest or digest(found) not in stored):
            rows.remove(row)
            return row, found
    return None


def _refuse_two_labels(earlier: Example, later: Example) -> None:
    if len({earlier.label, later.label} - {""}) > 1:
        raise UsageError(
            f"The same text is “{earlier.label}” in {earlier.name}, and “{later.label}” "
            f"in {later.name}. Keep one."
        )


def store_changes(changes: Sequence[Change], upload: str = "") -> None:
    """Store changes that were planned under the same lock. `upload` names their file."""
    for change in changes:
        row, before = change.row, change.before
        row.upload = upload
        row.before_upload = _as_json(before) if upload and before else ""
        if before:
            row.save()
    models.Example.objects.bulk_create(change.row for change in changes if change.before is None)


def delete_examples(loop_id: int, rows: QuerySet[models.Example]) -> int:
    """Delete some of a loop's examples, and return how many there were."""
    with writing():
        lock(Lock.EXAMPLES, loop_id)
        _, deleted_by_model = rows.delete()
    return deleted_by_model.get(models.Example._meta.label, 0)


def _merge(old: Example, new: Example) -> Example:
    """Merge new labels into a stored example. A model's labels never replace a person's."""
    is_overruled = new.model_labelled and (old.label or old.criteria) and not old.model_labelled
    if is_overruled or not (new.label or new.criteria):
        return replace(old, inputs=new.inputs)
    return replace(
        new,
        # The name is what keeps a withheld draft, and its inputs and passages, from viewers.
        name=old.name if is_from_a_run(old) and not is_from_a_run(new) else new.name,
        label=new.label or old.label,
        criteria={**old.criteria, **new.criteria},
        passages=new.passages or old.passages,
    )


def relabel(row: models.Example, label: str, criteria: Mapping[str, bool]) -> None:
    fill_row(row, replace(row.example, label=label, criteria=criteria, model_labelled=False))
    with writing():
        lock(Lock.EXAMPLES, row.loop_id)
        # Update only the labels, because the row may have been moved or deleted since it was read.
        models.Example.objects.filter(pk=row.pk).update(
            data=row.data, label=row.label, is_labelled=row.is_labelled, upload="", before_upload=""
        )


def _as_json(example: Example) -> str:
    return models.EXAMPLE_JSON.dump_json(example).decode()


def fill_row(row: models.Example, example: Example) -> None:
    """Put the example in the row, without saving it."""
    if row.digest != (key := digest(example)):
        # A verdict that was given with other inputs no longer applies.
        row.digest, row.judged_in_id = key, None
    row.example, row.data = example, _as_json(example)
    row.label, row.is_labelled = example.label, bool(example.label or example.criteria)


def implied_label(node: Evaluator, criteria: Mapping[str, bool]) -> str:
    """Return “good” or “bad” if these criterion labels decide the rubric's outcome, or else “”."""
    if node.rubric is None:
        return {True: "good", False: "bad", None: ""}[criteria.get(OVERALL)]
    verdicts = [
        Verdict(
            c.id, ("pass" if criteria[c.id] else "fail") if c.id in criteria else "unsure", 0, ""
        )
        for c in node.rubric.criteria
    ]
    scored = evaluate(node.rubric, verdicts)
    if scored.unsure or not criteria:
        return ""
    return "good" if scored.passed else "bad"


def evaluators_with_data(loop_id: int) -> set[str]:
    """Return the names of the evaluators that have stored examples or jobs."""
    examples = models.Example.objects.filter(loop=loop_id).values_list("node", flat=True)
    jobs = models.Job.objects.filter(version__loop=loop_id).values_list("node_now", flat=True)
    return {*examples.distinct(), *jobs.distinct()}


def transfer_examples(loop_id: int, old: str, new: str) -> None:
    """Move the examples and calibrations of evaluator `old` to evaluator `new`.

    If both have the same text, the labels of `new` are kept.
    """
    with writing():
        lock(Lock.EXAMPLES, loop_id)
        examples_of(loop_id, old).filter(
            digest__in=examples_of(loop_id, new).values("digest")
        ).delete()
        if examples_of(loop_id, new).exclude(upload="").exists():
            # An evaluator has only one upload to undo.
            examples_of(loop_id, old).update(upload="", before_upload="")
        examples_of(loop_id, old).update(node=new)
        models.Job.objects.filter(version__loop=loop_id, node_now=old).update(node_now=new)
        Calibration.objects.filter(loop=loop_id, node=old).update(node=new)
