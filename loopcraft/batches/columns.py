"""Match a table's columns to a loop's inputs, and read a row's inputs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from judges.checks.answers import SPREADSHEET_ERROR
from judges.fields import suggest
from loopcraft.calibration.column_names import ColumnMapping, Columns, Field, input_fields
from loopcraft.errors import UsageError
from loopcraft.spec.image_inputs import check_image_value
from loopcraft.spec.inputs import check_numbers, evaluator_named, inputs_of, text_of
from loopcraft.spec.loop import Loop
from loopcraft.tables import Table

TEXT = "the text to judge"


def parse_column_choices(pairs: Iterable[str]) -> dict[str, str]:
    """Return each input's header from texts such as “product=Item name”. Raises UsageError."""
    headers = {}
    for pair in pairs:
        name, _, header = pair.partition("=")
        if not (name and header):
            raise UsageError(f"“{pair}” does not choose a column. Write INPUT=HEADER.")
        headers[name] = header
    return headers


class BatchColumns(Columns):
    """The loop's inputs, and the text to judge, which is never matched unless it was chosen.

    `headers` gives the column of any input that is not in the column of its own name.
    """

    def __init__(
        self,
        loop: Loop,
        *,
        only_judges: bool = False,
        node: str | None = None,
        headers: Mapping[str, str] | None = None,
        text_header: str = "",
    ) -> None:
        headers = headers or {}
        for name in headers:
            if name not in loop.inputs:
                raise UsageError(f"The loop has no input “{name}”. {suggest(name, loop.inputs)}")
        self.loop = loop
        self._chosen = {f"input:{name}": header for name, header in headers.items()}
        if node and not only_judges:
            raise UsageError("An evaluator can be named only together with the text's column.")
        self.node = evaluator_named(loop, node) if only_judges else None
        self.fields = [
            replace(field, header=self._chosen[field.key], is_needed=True)
            if field.key in self._chosen
            else field
            for field in input_fields(loop.inputs, inputs_of(loop, self.node), [])
        ]
        if loop.evaluators:
            title = "Only judge the text in"
            self.fields.append(Field(TEXT, text_header or TEXT, title, bool(text_header)))

    @property
    def wanted(self) -> set[str]:
        """Leave out columns' numbers, or a row with that number in a cell could be the header."""
        return {header for header in super().wanted if not header.isdecimal()}

    def is_usable(self, matching: ColumnMapping) -> bool:
        keys = [f"input:{name}" for name in inputs_of(self.loop, self.node)]
        return super().is_usable(matching) and all(matching[key] is not None for key in keys)

    def _columns_of(self, table: Table, field: Field) -> list[int]:
        """Also accept a chosen column's number, for a header that is blank or repeated."""
        if field.key not in self._chosen and field.header == TEXT:
            return []
        if field.key != TEXT and field.key not in self._chosen:
            return super()._columns_of(table, field)
        numbers = {str(index + 1): [index] for index in range(len(table.headers))}
        return table.columns(field.header) or numbers.get(field.header, [])

    def reader(self, table: Table, matching: ColumnMapping) -> "RowReader":
        """Return the reader for a table's rows. Raises UsageError if a column is missing."""
        self.require_columns(table, matching)
        needed = inputs_of(self.loop, self.node)
        columns = {
            name: column
            for name in self.loop.inputs
            if (column := matching[f"input:{name}"]) is not None
        }
        if needed and not columns and not self.node:
            self.require_columns(table, matching, *needed)
        return RowReader(self.loop, columns, self.node, matching.get(TEXT) if self.node else None)


@dataclass(frozen=True)
class RowReader:
    loop: Loop
    columns: Mapping[str, int]
    # The evaluator and the text's column, if the batch only judges.
    node: str | None = None
    text_column: int | None = None

    @property
    def unmatched(self) -> list[str]:
        """Return the inputs that have no column."""
        return [name for name in inputs_of(self.loop, self.node) if name not in self.columns]

    def read(self, cell: Callable[[int], str]) -> tuple[dict[str, str], str]:
        """Return a row's inputs and its text to judge. An empty cell takes its input's default.

        Raises UsageError, whose message is written to follow the row's place.
        """
        inputs = {}
        for name, details in inputs_of(self.loop, self.node).items():
            given = cell(self.columns[name]) if name in self.columns else ""
            if not given.strip() and details.default is None:
                raise UsageError(f"The input “{name}” is empty.")
            if SPREADSHEET_ERROR.fullmatch(given.strip()):
                raise UsageError(f"The input “{name}” is a spreadsheet's error, {given.strip()}.")
            inputs[name] = text_of(name, given if given.strip() else details.default)
            check_image_value(name, details, inputs[name])
        if self.text_column is None:
            check_numbers(self.loop, inputs)
            return inputs, ""
        if not (text := text_of("text", cell(self.text_column))).strip():
            raise UsageError("The text to judge is empty.")
        return inputs, text
