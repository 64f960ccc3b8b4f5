"""The dialog that uploads a table: choose a file, preview it, match its columns, and confirm.

The server keeps nothing between requests: the browser sends the file again with each change.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from judges.checks.base import quoted, shortened
from loopcraft.base.formatting import counted
from loopcraft.base.textfile import LEGACY_ENCODINGS
from loopcraft.calibration.column_names import ColumnMapping, Columns, Field
from loopcraft.errors import UsageError
from loopcraft.tables import MAX_BYTES, Table, read_table

PREVIEW_ROWS = 5
MAX_UNUSED_NAMED = 5


class Notice(NamedTuple):
    title: str
    text: str = ""
    tone: str = "limit"


class Choice(NamedTuple):
    """A button that confirms the upload. `confirm` stores it, and returns the page to go to."""

    key: str
    title: str
    confirm: Callable[[], str]


@dataclass(frozen=True)
class Proposal:
    """What confirming an upload would do. The first choice is the recommended one."""

    choices: Sequence[Choice]
    notices: Sequence[Notice] = ()
    footnote: str = ""


class TableUpload(ABC):
    """One kind of table that can be uploaded."""

    title: str
    hint: str
    columns: Columns
    # Whether every nested value is offered as a column, and not only those that match a field.
    flattens_all = False
    # A template with further fields, which sees this object as `upload`.
    options_template = ""
    # The revision of the loop, if confirming must know which one the dialog was opened on.
    revision: int | None = None

    @abstractmethod
    def propose(self, table: Table, matching: ColumnMapping, file_name: str) -> Proposal:
        """Read the rows, and store nothing. Raises UsageError."""


def upload_dialog(request: HttpRequest, upload: TableUpload) -> HttpResponse:
    """Show the dialog. On a POST, preview the table, or carry out the choice named by `add`."""
    context: dict[str, Any] = {"upload": upload}
    if request.method != "POST":
        return render(request, "uploads/_dialog.html", context)
    try:
        if not (file := request.FILES.get("file")):
            raise UsageError("Choose a file.")
        encoding = request.POST.get("encoding", "")
        table = read_table(
            file.read(MAX_BYTES + 1),
            f"“{file.name}”",
            upload.columns.wanted,
            encoding,
            flattens_all=upload.flattens_all,
        )
        matching = _match_columns(request, upload.columns, table)
        context |= _preview_context(upload.columns, table, matching, encoding)
        _require_columns(upload.columns, matching)
        context["is_matched"] = True
        proposal = upload.propose(table, matching, str(file.name))
        for choice in proposal.choices:
            if choice.key == request.POST.get("add"):
                return HttpResponse(headers={"HX-Redirect": choice.confirm()})
        context["proposal"] = proposal
    except UsageError as error:
        context["error_message"] = str(error)
    return render(request, "uploads/_preview.html", context)


def bad_rows_notice(count: int, errors: str, fate: str = "will be left out") -> Notice:
    return Notice(f"{counted(count, 'row')} cannot be used, and {fate}", errors)


def no_column_notice(name: str, default: str | None) -> Notice:
    return Notice(
        f"The input “{name}” has no column",
        f"Its default is used, unless you choose a column above: “{shortened(default or '')}”",
    )


def unused_columns(table: Table, matching: ColumnMapping) -> str:
    """Return a footnote that names the columns that no field reads, if there are any."""
    unused = [h for n, h in enumerate(table.headers) if h and n not in matching.values()]
    if not unused:
        return ""
    names = ", ".join(f"“{shortened(header)}”" for header in unused[:MAX_UNUSED_NAMED])
    more = len(unused) - MAX_UNUSED_NAMED
    return f"Not used: {names} and {more} more" if more > 0 else f"Not used: {names}"


def _match_columns(request: HttpRequest, columns: Columns, table: Table) -> ColumnMapping:
    """Return the user's column choices if they were made for these headers, or else a guess."""
    if request.POST.get("headers") == _header_signature(table):
        choices = {str(n): n for n in range(len(table.headers))}
        return {
            f.key: choices.get(request.POST.get(f"column-{n}", ""))
            for n, f in enumerate(columns.fields)
        }
    with suppress(UsageError):
        return columns.guess(table)
    return dict.fromkeys(field.key for field in columns.fields)


def _require_columns(columns: Columns, matching: ColumnMapping) -> None:
    if unmatched := [f.title for f in columns.fields if f.is_needed and matching[f.key] is None]:
        names = " and ".join(title[0].lower() + title[1:] for title in unmatched)
        raise UsageError(f"Choose a column for {names}.")
    inputs = [f.key.removeprefix("input:") for f in columns.fields if f.is_input]
    if inputs and all(column is None for column in matching.values()):
        raise UsageError(f"Choose the column that holds {quoted(inputs, ' or ')}.")


def _header_signature(table: Table) -> str:
    return ascii(list(table.headers))


class _ColumnMenu(NamedTuple):
    name: str
    field: Field
    chosen: int | None

    @property
    def blank_title(self) -> str:
        if self.field.is_needed:
            return "Choose a column…"
        return "Its default" if self.field.is_input else "No column"


def _preview_context(
    columns: Columns, table: Table, matching: ColumnMapping, encoding: str
) -> dict[str, Any]:
    menus = [
        _ColumnMenu(f"column-{n}", field, matching[field.key])
        for n, field in enumerate(columns.fields)
    ]
    width = len(table.headers)
    return {
        "table": table,
        "headers": [header or f"Column {n + 1}" for n, header in enumerate(table.headers)],
        "signature": _header_signature(table),
        "first_rows": [
            (row.place, [row.cell(n) for n in range(width)]) for row in table.rows[:PREVIEW_ROWS]
        ],
        "menus": [menu for menu in menus if not menu.field.is_rare],
        "rare_menus": [menu for menu in menus if menu.field.is_rare],
        "encoding": encoding,
        "encodings": LEGACY_ENCODINGS if encoding or "UTF-8" in table.note else {},
    }
