"""Upload a table as a dataset."""

from collections.abc import Iterator

from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse

from canvas.components.uploads import (
    Choice,
    Notice,
    Proposal,
    TableUpload,
    bad_rows_notice,
    no_column_notice,
    unused_columns,
)
from canvas.models import Board
from loopcraft.base.formatting import counted
from loopcraft.calibration.column_names import ColumnMapping, join_first_errors
from loopcraft.errors import UsageError
from loopcraft.experiments.datasets import DatasetColumns, LocatedCase, save_dataset
from loopcraft.spec.loop import Loop
from loopcraft.tables import Table

MAX_PLACES_NAMED = 5


class DatasetUpload(TableUpload):
    title = "Upload a dataset"
    hint = "One row for each case, with a column for each of the loop's inputs."
    columns: DatasetColumns

    def __init__(self, request: HttpRequest, board: Board, loop: Loop) -> None:
        self._request, self._board = request, board
        self.columns = DatasetColumns(loop)

    def propose(self, table: Table, matching: ColumnMapping, file_name: str) -> Proposal:
        rows, errors = self.columns.read(table, matching)
        if not rows:
            raise UsageError(join_first_errors(errors))
        notices = [bad_rows_notice(len(errors), join_first_errors(errors))] if errors else []
        notices += self._default_notices(matching, rows)

        def confirm() -> str:
            dataset = save_dataset(self._board.loop, file_name, rows)
            messages.info(self._request, f"Added the dataset “{dataset.title}”.")
            return reverse("experiments", args=[self._board.pk])

        count = counted(len(rows), "row")
        title = f"Add the other {count}" if errors else f"Add {count}"
        return Proposal([Choice("", title, confirm)], notices, unused_columns(table, matching))

    def _default_notices(
        self, matching: ColumnMapping, rows: list[LocatedCase]
    ) -> Iterator[Notice]:
        """Yield a notice for each input whose default some rows will use."""
        for name, details in self.columns.loop.inputs.items():
            if matching[f"input:{name}"] is None:
                yield no_column_notice(name, details.default)
            elif places := [place for place, case in rows if name not in case.inputs]:
                named = ", ".join(places[:MAX_PLACES_NAMED])
                if len(places) > MAX_PLACES_NAMED:
                    named += " and the rest"
                yield Notice(
                    f"“{name}” is empty in {counted(len(places), 'row')}",
                    f"The input's default is used in {named}. To leave such a row out, delete it "
                    "from the file, or clear the default under Loop settings.",
                )
