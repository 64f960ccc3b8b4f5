"""Read examples from the rows of a table."""

from judges.checks.base import shortened
from judges.examples import Example, read_label
from loopcraft.calibration.column_names import (
    ColumnMapping,
    Columns,
    Field,
    input_fields,
    join_first_errors,
)
from loopcraft.calibration.examples import MAX_EXAMPLES, implied_label
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions
from loopcraft.errors import UsageError
from loopcraft.spec.image_inputs import check_image_value
from loopcraft.spec.inputs import inputs_of, text_of
from loopcraft.spec.loop import Loop
from loopcraft.tables import Row, Table
from loopcraft.tables.table import normalise_header

_RESERVED_HEADERS = ("output", "label", "labelled_by")


class ExampleColumns(Columns):
    def __init__(self, loop: Loop, node: str) -> None:
        # Require the inputs even if the evaluator has only checks, which may not use them: a
        # question that is added later will.
        self.needed = inputs_of(loop, node)
        self.node, self.inputs = loop.evaluators[node], loop.inputs
        self.criteria = list(criterion_descriptions(self.node))
        self.fields = [
            Field("output", "output", "The text", is_needed=True),
            Field("label", "label", "Good, borderline or bad"),
            *input_fields(self.inputs, self.needed, _RESERVED_HEADERS),
            *(Field(f"label:{name}", f"label:{name}", f"Meets “{name}”") for name in self.criteria),
            Field("labelled_by", "labelled_by", "Who labelled it"),
        ]

    def read(self, table: Table, matching: ColumnMapping, *, need_labels: bool) -> list[Example]:
        """Return an example for each row.

        Raises one UsageError that names every missing column, or else the first invalid rows.
        """
        examples, errors = self.read_valid(table, matching, need_labels=need_labels)
        if errors:
            raise UsageError(join_first_errors(errors))
        return examples

    def read_valid(
        self, table: Table, matching: ColumnMapping, *, need_labels: bool
    ) -> tuple[list[Example], list[str]]:
        """Return the valid rows' examples, and an error message for each invalid row."""
        has_labels = any(
            column is not None for key, column in matching.items() if key.split(":")[0] == "label"
        )
        also_missing = ["label"] if need_labels and not has_labels else []
        self.require_columns(table, matching, *also_missing)
        if len(table.rows) > MAX_EXAMPLES:
            raise UsageError(f"{table.name} has more than {MAX_EXAMPLES:,} examples. Split it.")
        examples, errors = [], []
        for row in table.rows:
            try:
                examples.append(self._parse_row(row, matching, need_labels))
            except UsageError as error:
                errors.append(f"{table.name}, {row.place}: {error}")
        return examples, errors

    def _parse_row(self, row: Row, matching: ColumnMapping, need_labels: bool) -> Example:
        cells = {key: row.cell(column) for key, column in matching.items()}
        if not cells["output"].strip():
            raise UsageError("its “output” is empty.")
        criteria = {}
        for name in self.criteria:
            if answer := cells[f"label:{name}"].strip():
                if (meets := read_label(answer)) not in ("good", "bad"):
                    raise UsageError(
                        f"“label:{name}” is “{shortened(answer)}”. Write pass or fail."
                    )
                criteria[name] = meets == "good"
        written = cells["label"].strip()
        label = read_label(written) if written else implied_label(self.node, criteria)
        if label is None or (need_labels and not label and not criteria):
            description = f"“{shortened(written)}”" if written else "empty"
            raise UsageError(
                f"its label is {description}. Write good, borderline or bad "
                "(or pass/fail, yes/no, true/false, 1/0)."
            )
        inputs = {}
        for name, details in self.inputs.items():
            cell = cells[f"input:{name}"]
            if cell.strip() or details.default is not None:
                inputs[name] = text_of(name, cell if cell.strip() else details.default)
                check_image_value(name, details, inputs[name])
            elif name in self.needed:
                raise UsageError(f"the input “{name}” is empty.")
        by_a_model = normalise_header(cells["labelled_by"]) == "model"
        return Example(
            row.place, text_of("output", cells["output"]), inputs, label, criteria, by_a_model
        )
