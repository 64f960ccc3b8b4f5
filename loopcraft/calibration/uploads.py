"""Add the examples of an uploaded table, and undo an evaluator's latest upload."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from django.db.models import QuerySet

from judges.examples import Example
from loopcraft.calibration import models
from loopcraft.calibration.examples import (
    Change,
    digest,
    examples_of,
    fill_row,
    plan_changes,
    store_changes,
)
from loopcraft.database.transactions import Lock, lock, writing
from loopcraft.errors import UsageError


@dataclass(frozen=True)
class Upload:
    file_name: str
    examples: Sequence[Example]
    # The default of each input that has one, and the inputs for which the table has no column.
    defaults: Mapping[str, str]
    unmatched: Collection[str]

    def repeats(self, stored: Example, new: Example) -> bool:
        """Return whether two examples with one text differ only where a default was filled in."""
        return all(
            stored.inputs.get(name) in (value, self.defaults.get(name)) or name in self.unmatched
            for name, value in new.inputs.items()
        )

    def completed(self, stored: Example, new: Example) -> Example:
        """Return the new example, with the stored inputs for which the table has no column."""
        kept = {name: value for name, value in stored.inputs.items() if name in self.unmatched}
        return replace(new, inputs={**new.inputs, **kept})


@dataclass(frozen=True)
class UploadSummary:
    added: int
    # Stored examples that change in any way, and those among them that lose their label to another.
    updated: int
    relabelled: int
    unchanged: int


def preview_upload(loop_id: int, node: str, upload: Upload) -> UploadSummary:
    return _summarise(_plan(loop_id, node, upload))


def save_upload(loop_id: int, node: str, upload: Upload) -> UploadSummary:
    """Save the upload. If it changes anything, it becomes the one that can be undone."""
    with writing():
        lock(Lock.EXAMPLES, loop_id)
        planned = _plan(loop_id, node, upload)
        if changes := [change for change in planned if change.has_effect]:
            last_upload(loop_id, node).update(upload="", before_upload="")
            store_changes(changes, upload.file_name)
    return _summarise(planned)


def _plan(loop_id: int, node: str, upload: Upload) -> list[Change]:
    def match(stored: Example, new: Example) -> Example | None:
        return upload.completed(stored, new) if upload.repeats(stored, new) else None

    named = [replace(one, name=f"{upload.file_name}, {one.name}") for one in upload.examples]
    return plan_changes(loop_id, node, named, match=match)


def _summarise(changes: Sequence[Change]) -> UploadSummary:
    return UploadSummary(
        added=sum(change.before is None for change in changes),
        updated=sum(change.before is not None and change.has_effect for change in changes),
        relabelled=sum(change.replaces_a_label for change in changes),
        unchanged=sum(not change.has_effect for change in changes),
    )


def last_upload(loop_id: int, node: str) -> QuerySet[models.Example]:
    """Return the examples that the latest upload added or changed, unless labelled since."""
    return examples_of(loop_id, node).exclude(upload="")


def undo_upload(loop_id: int, node: str, file_name: str) -> None:
    """Delete the examples that the latest upload added, and restore those that it changed."""
    with writing():
        lock(Lock.EXAMPLES, loop_id)
        rows = last_upload(loop_id, node).filter(upload=file_name)
        if not rows.exists():
            raise UsageError("That upload was undone already, or a later one has followed it.")
        rows.filter(before_upload="").delete()
        for row in list(rows):
            before = models.EXAMPLE_JSON.validate_json(row.before_upload)
            twins = examples_of(loop_id, node).filter(digest=digest(before)).exclude(pk=row.pk)
            if twins.exists():
                # The earlier example has been added again since.
                row.delete()
            else:
                fill_row(row, before)
                row.upload = row.before_upload = ""
                row.save()
