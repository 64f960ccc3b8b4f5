"""Put a person's corrections to a row's inputs in its cells."""

from collections.abc import Mapping

from judges.fields import suggest
from loopcraft.batches.models import Row, Setup
from loopcraft.batches.work import reader_of
from loopcraft.errors import UsageError
from loopcraft.spec.inputs import text_of
from loopcraft.tables.cells import ABSENT, cell_for_column

# How many of the table's first rows are read to learn whether a column holds numbers.
_SAMPLE_ROWS = 20


def corrected_cells(row: Row, setup: Setup, inputs: Mapping[str, object]) -> list[str]:
    """Return the row's cells with these inputs. Raises UsageError unless they can be run."""
    batch, columns = row.batch, setup.columns
    cells = row.cells + [ABSENT] * (len(batch.headers) - len(row.cells))
    sample = [row, *batch.rows.only("cells_json", "batch").order_by("number")[:_SAMPLE_ROWS]]
    for name, value in inputs.items():
        if name not in columns:
            raise UsageError(f"No column is read as “{name}”. {suggest(name, columns)}")
        column, text = columns[name], text_of(name, value)
        # An unchanged cell keeps its type, such as a date's.
        if text != row.cell(column):
            cells[column] = cell_for_column(text, (other.cell(column) for other in sample))
    reader_of(batch, setup).read(cells.__getitem__)
    if all(cells[column] == row.cell(column) for column in columns.values()):
        raise UsageError("The inputs are unchanged. Change one, or rerun the row as it is.")
    return cells
