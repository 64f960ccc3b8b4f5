"""Plan a batch: check every row, and fix its models and limits. Nothing here is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from judges.checks.base import shortened
from loopcraft.base.formatting import counted
from loopcraft.batches.columns import RowReader
from loopcraft.calibration.column_names import join_first_errors
from loopcraft.engine.events import RunQueued, Trial
from loopcraft.engine.state import Spend, initial_state
from loopcraft.engine.worst_case import within_budgets, worst_case
from loopcraft.errors import UsageError
from loopcraft.runs.batches.limits import choose_concurrency, parse_limits
from loopcraft.runs.launch.create import run_setup
from loopcraft.spec.loop import Settings
from loopcraft.tables import Table


@dataclass(frozen=True)
class Plan:
    table: Table
    reader: RowReader
    # The first event of each run, without the row's texts.
    event: RunQueued
    # Why each invalid row cannot be run, by its number.
    invalid: Mapping[int, str]
    # The spend if every row were as long as the longest and used every round, without retries.
    worst_case: Spend
    notices: list[str]
    limits: Settings
    concurrency: int

    @property
    def valid_count(self) -> int:
        return len(self.table.rows) - len(self.invalid)

    @property
    def invalid_summary(self) -> str:
        return _list_invalid(self.invalid)


def plan_batch(
    table: Table,
    reader: RowReader,
    budgets: Mapping[str, object],
    at_once: int | None = None,
    folder: str | None = None,
) -> Plan:
    """Build the plan. Raises UsageError, also if no row can be run."""
    event = first_event(reader, folder)
    invalid, longest, longest_size = {}, event, -1
    for row in table.rows:
        try:
            inputs, text = reader.read(row.cell)
        except UsageError as error:
            invalid[row.number] = str(error)
            continue
        if (size := len("".join([*inputs.values(), text]).encode())) > longest_size:
            longest, longest_size = with_texts(event, inputs, text), size
    if len(invalid) == len(table.rows):
        raise UsageError(f"No row of {table.name} can be run.\n{_list_invalid(invalid)}")
    loop = reader.loop
    planned = worst_case(loop, initial_state(longest)).planned
    worst_row = within_budgets(planned, loop.settings, event.prices.values())
    return Plan(
        table,
        reader,
        event,
        invalid,
        worst_row * (len(table.rows) - len(invalid)),
        _describe_defaults(table, reader, invalid),
        parse_limits(budgets, event.prices),
        choose_concurrency(event.prices, at_once),
    )


def first_event(reader: RowReader, folder: str | None) -> RunQueued:
    """Build the first event of a batch's runs, without a row's texts. Raises UsageError."""
    if reader.loop.settings.keep_texts_days == 0:
        raise UsageError(
            "A batch would have no outputs, because `keep_texts_days` is 0. Raise that setting."
        )
    return run_setup(reader.loop, {}, folder, Trial(reader.node, "") if reader.node else None)


def with_texts(event: RunQueued, inputs: Mapping[str, str], text: str) -> RunQueued:
    trial = event.trial and replace(event.trial, output=text)
    return event.model_copy(update={"inputs": dict(inputs), "trial": trial})


def _list_invalid(invalid: Mapping[int, str]) -> str:
    return join_first_errors([f"Row {number}: {reason}" for number, reason in invalid.items()])


def _describe_defaults(table: Table, reader: RowReader, invalid: Mapping[int, str]) -> list[str]:
    """Return a sentence for each input whose default some rows will use."""
    defaults = {
        name: f"its default, “{shortened(' '.join(str(details.default).split()))}”"
        for name, details in reader.loop.inputs.items()
        if details.default is not None
    }
    notices = [
        f"The input “{name}” has no column, so every row uses {defaults[name]}."
        for name in reader.unmatched
    ]
    for name, column in reader.columns.items():
        empty = [r for r in table.rows if r.number not in invalid and not r.cell(column).strip()]
        if empty and name in defaults:
            notices.append(
                f"The input “{name}” is empty in {counted(len(empty), 'row')}, starting with row "
                f"{empty[0].number}. There it takes {defaults[name]}."
            )
    return notices
