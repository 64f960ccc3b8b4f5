"""Match the columns of an uploaded table to the fields that are needed from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judges.checks.base import quoted, shortened
from loopcraft.errors import UsageError
from loopcraft.spec.loop import Input
from loopcraft.tables import Table
from loopcraft.tables.nested import nested_columns
from loopcraft.tables.table import normalise_header

MAX_LISTED_ERRORS = 10

# Each field's column index by field key, or None if no column matches.
ColumnMapping = Mapping[str, int | None]


@dataclass(frozen=True)
class Field:
    key: str
    # The column header that names this field. The key is also accepted as a header.
    header: str
    title: str
    is_needed: bool = False

    @property
    def is_input(self) -> bool:
        return self.key.startswith("input:")

    @property
    def is_rare(self) -> bool:
        """Return whether few tables have this column, so that a form can list it separately."""
        return self.key.startswith(("label:", "labelled_by"))


def input_fields(
    inputs: Mapping[str, Input], needed: Mapping[str, Input], reserved_headers: Sequence[str]
) -> list[Field]:
    """Return a field for each loop input.

    An input whose name is one of `reserved_headers` gets the header “input:NAME”.
    """
    return [
        Field(
            f"input:{name}",
            f"input:{name}"
            if normalise_header(name) in map(normalise_header, reserved_headers)
            else name,
            f"The input “{name}”",
            name in needed and details.default is None,
        )
        for name, details in inputs.items()
    ]


def join_first_errors(errors: Sequence[str]) -> str:
    """Join the first few errors into one message."""
    lines = list(errors[:MAX_LISTED_ERRORS])
    if len(errors) > MAX_LISTED_ERRORS:
        lines.append("And more.")
    return "\n".join(lines)


def _only_one(table: Table, field: Field, columns: Sequence[int]) -> int | None:
    if len(columns) > 1:
        raise UsageError(
            f"{table.name} has “{field.header}” in columns {columns[0] + 1} and "
            f"{columns[1] + 1}. Rename one."
        )
    return columns[0] if columns else None


class Columns:
    fields: list[Field]

    @property
    def wanted(self) -> set[str]:
        """Return every header that could match a field."""
        return {header for field in self.fields for header in (field.key, field.header)}

    def match(self, table: Table) -> ColumnMapping:
        """Match fields to columns by header. Raises UsageError if two columns match one field.

        If the table cannot be used by its own headers, it is read as another tool's export.
        """
        matching = {f.key: _only_one(table, f, self._columns_of(table, f)) for f in self.fields}
        if not self.is_usable(matching):
            for field in self.fields:
                if matching[field.key] is None:
                    columns = nested_columns(table, field.header)
                    unused = [column for column in columns if column not in matching.values()]
                    matching[field.key] = _only_one(table, field, unused)
        return matching

    def guess(self, table: Table) -> ColumnMapping:
        """Match fields by header, and guess the rest, for a person to confirm.

        A needed field gets the only unused column whose header has its name among other words,
        as “Product name” has “name”. So does an input with a default, if no input has a column.
        """
        matching = dict(self.match(table))
        inputs = [field for field in self.fields if field.is_input]
        to_guess = [field for field in self.fields if field.is_needed]
        if not any(field.is_needed or matching[field.key] is not None for field in inputs):
            to_guess += inputs
        for field in to_guess:
            if matching[field.key] is None:
                name = f" {normalise_header(field.header)} "
                columns = [
                    index
                    for index, header in enumerate(table.headers)
                    if name in f" {normalise_header(header)} " and index not in matching.values()
                ]
                matching[field.key] = columns[0] if len(columns) == 1 else None
        return matching

    def is_usable(self, matching: ColumnMapping) -> bool:
        return all(matching[field.key] is not None for field in self.fields if field.is_needed)

    def _columns_of(self, table: Table, field: Field) -> list[int]:
        columns = table.columns(field.key) or table.columns(field.header)
        if self._is_ambiguous(field):
            return [index for index in columns if table.headers[index] == field.header]
        return columns

    def _is_ambiguous(self, field: Field) -> bool:
        """Return whether another field's header differs only in case, so that case must match."""
        return (
            sum(
                normalise_header(other.header) == normalise_header(field.header)
                for other in self.fields
            )
            > 1
        )

    def require_columns(self, table: Table, matching: ColumnMapping, *also_missing: str) -> None:
        """Raise one UsageError that names every missing required column, plus `also_missing`."""
        missing = [f.header for f in self.fields if f.is_needed and matching[f.key] is None]
        if missing := [*missing, *also_missing]:
            present = quoted(shortened(header) for header in table.headers[:20] if header)
            raise UsageError(
                f"{table.name} has no column {quoted(missing, ' or ')}. It has {present}."
            )
