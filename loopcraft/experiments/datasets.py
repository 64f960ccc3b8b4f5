"""Build datasets from tables or past runs, and store, read and remove them."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta
from hashlib import sha256
from itertools import islice
from pathlib import Path

from django.db.models import Exists, Max, OuterRef, ProtectedError, QuerySet
from django.utils import timezone

from loopcraft.base.formatting import counted
from loopcraft.calibration.column_names import (
    ColumnMapping,
    Columns,
    Field,
    input_fields,
    join_first_errors,
)
from loopcraft.database import sql
from loopcraft.database.fields import storable_name
from loopcraft.database.pages import in_pages
from loopcraft.database.transactions import lock_row, writing
from loopcraft.errors import UsageError
from loopcraft.experiments.design import Case
from loopcraft.experiments.models import DataRow, Dataset
from loopcraft.experiments.row_criteria import check_criteria, read_criteria
from loopcraft.runs import models
from loopcraft.runs.queries.history import newest_runs, setup_of
from loopcraft.spec.image_inputs import check_image_value
from loopcraft.spec.inputs import check_numbers, text_of
from loopcraft.spec.loop import Loop
from loopcraft.tables import Row, Table, read_table_file

MAX_PAST_RUNS = 500
# The name and the row's place in the dataset that the optimizer makes when it is given none.
SINGLE_INPUT_NAME, SINGLE_INPUT_PLACE = "One input", "the input"
_CHUNK_ROWS = 500
# An import that has not finished after this long was killed.
_IMPORT_DEADLINE = timedelta(days=1)

# A row's origin as shown to the user (such as "row 3"), and its contents.
LocatedCase = tuple[str, Case]


class DatasetColumns(Columns):
    """The columns of a dataset table: the loop's inputs, `extra_criteria` and `expected`."""

    def __init__(self, loop: Loop, node: str | None = None) -> None:
        self.loop, self.node = loop, node or next(iter(loop.evaluators), None)
        self.fields = [
            *input_fields(loop.inputs, loop.inputs, ["extra_criteria"]),
            Field("extra_criteria", "extra_criteria", "Further criteria, in JSON"),
        ]
        # If an input is called "expected", the generator sees it, so it cannot be held out.
        if not any(field.header.casefold() == "expected" for field in self.fields):
            self.fields.append(Field("expected", "expected", "The expected answer"))

    def is_usable(self, matching: ColumnMapping) -> bool:
        has_an_input = any(matching[f"input:{name}"] is not None for name in self.loop.inputs)
        return super().is_usable(matching) and (has_an_input or not self.loop.inputs)

    def read(self, table: Table, matching: ColumnMapping) -> tuple[list[LocatedCase], list[str]]:
        """Return the valid rows, and an error message for each invalid one."""
        self.require_columns(table, matching)
        if self.loop.inputs and all(column is None for column in matching.values()):
            self.require_columns(table, matching, *self.loop.inputs)
        rows, errors = [], []
        for row in table.rows:
            try:
                rows.append((row.place, self._parse_row(row, matching)))
            except UsageError as error:
                errors.append(f"{table.name}, {row.place}: {error}")
        return rows, errors

    def _parse_row(self, row: Row, matching: ColumnMapping) -> Case:
        cells = {name: row.cell(matching[f"input:{name}"]) for name in self.loop.inputs}
        case = Case(
            {name: text_of(name, text) for name, text in cells.items() if text.strip()},
            read_criteria(row.cell(matching["extra_criteria"])),
            text_of("expected", row.cell(matching.get("expected")).strip()),
        )
        check_case(self.loop, self.node, case)
        return case


def rows_in_file(
    path: Path, loop: Loop, node: str | None = None, encoding: str = "", *, skip_bad: bool = False
) -> tuple[list[LocatedCase], list[str]]:
    """Read a dataset file, and return its rows and any notes for the user.

    Raise UsageError if a row is invalid, unless `skip_bad` is set and at least one row is valid.
    """
    columns = DatasetColumns(loop, node)
    table = read_table_file(path, columns.wanted, encoding)
    matching = columns.match(table)
    rows, errors = columns.read(table, matching)
    if errors and not (skip_bad and rows):
        raise UsageError(join_first_errors(errors))
    notes = [f"{path}: {table.note}"] if table.note else []
    if errors:
        notes.append(
            f"{counted(len(errors), 'row is', 'rows are')} left out.\n{join_first_errors(errors)}"
        )
    return rows, notes


def check_case(loop: Loop, node: str | None, case: Case) -> None:
    """Raise UsageError if a row does not fit the loop.

    The message is written to follow the row's location, which the caller adds.
    """
    for name, details in loop.inputs.items():
        if name not in case.inputs and details.default is None:
            raise UsageError(f"the input “{name}” is empty.")
        check_image_value(name, details, case.inputs.get(name, ""))
    check_numbers(loop, case.inputs)
    check_criteria(loop, node, case.extra_criteria)


def collect_past_inputs(
    loop_id: int, loop: Loop, max_runs: int = MAX_PAST_RUNS
) -> list[LocatedCase]:
    """Return the distinct input sets of the loop's latest runs that still fit the loop."""
    runs = newest_runs().filter(version__loop=loop_id, is_trial=False)
    distinct: dict[str, LocatedCase] = {}
    for run, is_purged in runs.values_list("id", "is_forgotten")[:max_runs]:
        # A chat's earlier turns go into the input, unless retention purges them.
        keeps_turns = loop.settings.keep_texts_days is None and not is_purged
        given = setup_of(run).judged_inputs if keeps_turns else setup_of(run).inputs
        inputs = {name: text for name, text in given.items() if name in loop.inputs}
        if all(name in inputs or spec.default is not None for name, spec in loop.inputs.items()):
            distinct.setdefault(json.dumps(inputs, sort_keys=True), (f"run {run}", Case(inputs)))
    return list(distinct.values())


def save_dataset(loop: models.Loop, name: str, rows: Sequence[LocatedCase]) -> Dataset:
    """Store a dataset, or return the existing one that has the same name and rows.

    The rows are stored in many short transactions, so that a large import delays no run. The
    dataset is hidden, and has no digest, until the last of them.
    """
    name = storable_name(name)
    digest = sha256()
    for place, case in rows:
        digest.update(json.dumps([place, vars(case)]).encode())
    same = Dataset.objects.filter(loop=loop, name=name, digest=digest.hexdigest()).order_by("pk")
    with writing():
        # After a rename, the same rows mean other inputs.
        for existing in same:
            if not existing.renames and same.filter(pk=existing.pk).update(is_removed=False):
                return same.get(pk=existing.pk)
        namesakes = Dataset.objects.filter(loop=loop, name=name).exclude(digest="")
        ordinal = namesakes.aggregate(last=Max("ordinal", default=0))["last"] + 1
        dataset = Dataset.objects.create(
            loop=loop, name=name, ordinal=ordinal, size=len(rows), is_removed=True
        )
    _delete_abandoned_imports()
    new_rows = (
        {"dataset_id": dataset.pk, "number": number, "place": place, "data": json.dumps(vars(case))}
        for number, (place, case) in enumerate(rows)
    )
    while chunk := list(islice(new_rows, _CHUNK_ROWS)):
        with writing():
            sql.insert(DataRow, chunk)
    dataset.digest, dataset.is_removed = digest.hexdigest(), False
    with writing():
        dataset.save(update_fields=["digest", "is_removed"])
    return dataset


def _delete_abandoned_imports() -> None:
    for dataset in Dataset.objects.filter(digest="", created__lt=timezone.now() - _IMPORT_DEADLINE):
        remove_dataset(dataset)


def datasets_of(loop_id: int) -> QuerySet[Dataset]:
    """Return a loop's datasets, newest first."""
    return Dataset.objects.filter(loop=loop_id, is_removed=False).order_by("-pk")


def offered_datasets(loop_id: int) -> QuerySet[Dataset]:
    """Return the datasets that a person added, without those that hold the optimizer's input."""
    single = DataRow.objects.filter(dataset=OuterRef("pk"), number=0, place=SINGLE_INPUT_PLACE)
    return datasets_of(loop_id).exclude(Exists(single))


def rows_of(dataset: Dataset, version: models.LoopVersion | None = None) -> Iterator[LocatedCase]:
    """Yield a dataset's rows in order, with the inputs' names in a version, or on the canvas."""
    renames = dataset.renames_for(version)
    rows = in_pages(dataset.rows.all(), "number", _CHUNK_ROWS)
    return ((row.place, row.with_renames(renames).case) for row in rows)


def lock_dataset(dataset: Dataset) -> None:
    """Keep a dataset from being deleted during this transaction. Raises UsageError if it was."""
    if not lock_row(Dataset, dataset.pk):
        raise UsageError(f"The dataset “{dataset.title}” has been removed. Choose another one.")


def remove_dataset(dataset: Dataset) -> None:
    """Delete a dataset, or only hide it if an experiment has used it."""
    with writing():
        lock_row(Dataset, dataset.pk)
        try:
            dataset.delete()
        except ProtectedError:
            Dataset.objects.filter(pk=dataset.pk).update(is_removed=True)
