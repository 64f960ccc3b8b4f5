"""From a table's columns to examples."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from judges.checks.base import quoted, shortened
from judges.examples import LABELS, Example
from loopcraft.engine.ballots import demands
from loopcraft.errors import UsageError
from loopcraft.lab.examples import MOST_EXAMPLES, implied_label
from loopcraft.spec.inputs import inputs_of, text_of
from loopcraft.spec.loop import Loop
from loopcraft.tables import Row, Table
from loopcraft.tables.table import plain

_MOST_FAULTS = 10
_MEETS = dict.fromkeys(("pass", "yes", "true", "1", "good"), True) | dict.fromkeys(
    ("fail", "no", "false", "0", "bad"), False
)
_OWN = ("output", "label", "labelled_by")

# The column of each field, by the field's key.
Matching = Mapping[str, int | None]


@dataclass(frozen=True)
class Field:
    key: str
    # The header that it goes by. Its key will do too.
    header: str
    title: str
    is_needed: bool = False

    @property
    def is_rare(self) -> bool:
        return self.key.startswith(("label:", "labelled_by"))


class ExampleColumns:
    def __init__(self, loop: Loop, node: str) -> None:
        # Checks may need no input, but a question that is added later will.
        self.node, self.inputs, self.needed = (
            loop.evaluators[node],
            loop.inputs,
            inputs_of(loop, node),
        )
        self.criteria = list(demands(self.node))
        self.fields = [
            Field("output", "output", "The text", is_needed=True),
            Field("label", "label", "Good, borderline or bad"),
            *(
                Field(
                    f"input:{name}",
                    f"input:{name}" if plain(name) in map(plain, _OWN) else name,
                    f"The input “{name}”",
                    name in self.needed and details.default is None,
                )
                for name, details in self.inputs.items()
            ),
            *(Field(f"label:{name}", f"label:{name}", f"Meets “{name}”") for name in self.criteria),
            Field("labelled_by", "labelled_by", "Who labelled it"),
        ]

    @property
    def wanted(self) -> set[str]:
        return {header for field in self.fields for header in (field.key, field.header)}

    def match(self, table: Table) -> Matching:
        """By their headers. Raises UsageError where two columns have the same."""
        matching = {}
        for field in self.fields:
            columns = table.columns(field.key) or table.columns(field.header)
            columns = (
                [n for n in columns if table.headers[n] == field.header]
                if self._is_shared(field)
                else columns
            )
            if len(columns) > 1:
                raise UsageError(
                    f"{table.name} has “{field.header}” in columns {columns[0] + 1} and "
                    f"{columns[1] + 1}. Rename one."
                )
            matching[field.key] = columns[0] if columns else None
        return matching

    def _is_shared(self, field: Field) -> bool:
        """Inputs may differ in their case alone, and then a header's case counts."""
        return sum(plain(other.header) == plain(field.header) for other in self.fields) > 1

    def read(self, table: Table, matching: Matching, *, need_labels: bool) -> list[Example]:
        """One UsageError names every missing column, or else the first bad rows."""
        missing = [f.header for f in self.fields if f.is_needed and matching[f.key] is None]
        if need_labels and all(
            matching[key] is None for key in matching if key.partition(":")[0] == "label"
        ):
            missing.append("label")
        if missing:
            has = quoted(shortened(header) for header in table.headers[:20] if header)
            raise UsageError(f"{table.name} has no column {quoted(missing, ' or ')}. It has {has}.")
        if len(table.rows) > MOST_EXAMPLES:
            raise UsageError(f"{table.name} has more than {MOST_EXAMPLES:,} examples. Split it.")
        examples: list[Example] = []

        def faults() -> Iterator[str]:
            for row in table.rows:
                try:
                    examples.append(self._example(row, matching, need_labels))
                except UsageError as error:
                    yield f"{table.name}, {row.place}: {error}"

        if found := list(islice(faults(), _MOST_FAULTS + 1)):
            raise UsageError(
                "\n".join([*found[:_MOST_FAULTS], *["And more."] * (len(found) > _MOST_FAULTS)])
            )
        return examples

    def _example(self, row: Row, matching: Matching, need_labels: bool) -> Example:
        cells = {key: row.cell(column) for key, column in matching.items()}
        if not cells["output"].strip():
            raise UsageError("its “output” is empty.")
        criteria = {}
        for name in self.criteria:
            if said := cells[f"label:{name}"].strip().casefold():
                if said not in _MEETS:
                    raise UsageError(f"“label:{name}” is “{shortened(said)}”. Write pass or fail.")
                criteria[name] = _MEETS[said]
        label = plain(cells["label"]).replace(" ", "") or implied_label(self.node, criteria)
        if label not in LABELS and (
            label or cells["label"].strip() or (need_labels and not criteria)
        ):
            found = f"“{shortened(cells['label'].strip())}”" if cells["label"].strip() else "empty"
            raise UsageError(f"its label is {found}. Write good, borderline or bad.")
        inputs = {}
        for name, details in self.inputs.items():
            given = cells[f"input:{name}"]
            if given.strip() or details.default is not None:
                inputs[name] = text_of(name, given if given.strip() else details.default)
            elif name in self.needed:
                raise UsageError(f"the input “{name}” is empty.")
        by_a_model = plain(cells["labelled_by"]) == "model"
        return Example(
            row.place, text_of("output", cells["output"]), inputs, label, criteria, by_a_model
        )
