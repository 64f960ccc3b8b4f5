"""Upload a table as an evaluator's examples."""

from collections.abc import Iterator

from django.contrib import messages
from django.http import HttpRequest

from canvas.calibration.current_evaluator import CurrentEvaluator
from canvas.components.uploads import (
    Choice,
    Notice,
    Proposal,
    TableUpload,
    bad_rows_notice,
    no_column_notice,
    unused_columns,
)
from loopcraft.base.formatting import counted
from loopcraft.calibration.column_names import ColumnMapping, join_first_errors
from loopcraft.calibration.columns import ExampleColumns
from loopcraft.calibration.uploads import Upload, UploadSummary, preview_upload, save_upload
from loopcraft.errors import UsageError
from loopcraft.tables import Table


class ExampleUpload(TableUpload):
    title = "Upload examples"
    hint = (
        "One row for each text, with its label and the loop's inputs. "
        "Rows with no label wait for you to give one."
    )
    columns: ExampleColumns

    def __init__(self, request: HttpRequest, subject: CurrentEvaluator, next_url: str) -> None:
        self._request, self._subject, self._next_url = request, subject, next_url
        self.columns = ExampleColumns(subject.loop, subject.node)

    def propose(self, table: Table, matching: ColumnMapping, file_name: str) -> Proposal:
        examples, errors = self.columns.read_valid(table, matching, need_labels=False)
        if not examples:
            raise UsageError(join_first_errors(errors))
        defaults = {
            name: details.default
            for name, details in self._subject.loop.inputs.items()
            if details.default is not None
        }
        unmatched = [name for name in defaults if matching[f"input:{name}"] is None]
        upload = Upload(file_name, examples, defaults, unmatched)
        summary = preview_upload(self._subject.board.pk, self._subject.node, upload)
        notices = [bad_rows_notice(len(errors), join_first_errors(errors))] if errors else []
        notices += [no_column_notice(n, defaults[n]) for n in unmatched if n in self.columns.needed]
        notices += _stored_notices(summary)
        title = _button_title(summary, has_bad_rows=bool(errors))
        choices = [Choice("", title, lambda: self._save(upload))] if title else []
        return Proposal(choices, notices, unused_columns(table, matching))

    def _save(self, upload: Upload) -> str:
        summary = save_upload(self._subject.board.pk, self._subject.node, upload)
        message = f"Added {counted(summary.added, 'example')}"
        if summary.updated:
            message += f", and updated {summary.updated:,}"
        messages.info(self._request, f"{message}.")
        return self._next_url


def _stored_notices(summary: UploadSummary) -> Iterator[Notice]:
    if not (stored := summary.updated + summary.unchanged):
        return
    title = f"Already stored: {counted(stored, 'example')}"
    if summary.relabelled:
        yield Notice(title, f"The table replaces {counted(summary.relabelled, 'label')}.")
    elif summary.added or summary.updated:
        yield Notice(title, tone="none")
    else:
        yield Notice(title, "This table would change nothing.", "none")


def _button_title(summary: UploadSummary, *, has_bad_rows: bool) -> str:
    """Return the words of the button that confirms, or nothing if it would change nothing."""
    if not summary.added:
        return f"Update {counted(summary.updated, 'example')}" if summary.updated else ""
    added = counted(summary.added, "example")
    if summary.updated:
        return f"Add {added} and update {summary.updated:,}"
    return f"Add the other {added}" if has_bad_rows else f"Add {added}"
