"""Views that list a loop's batches, and start one from an uploaded table."""

from collections.abc import Sequence
from functools import partial

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from canvas.access.visitors import visitor_of
from canvas.components import first_model
from canvas.components.run_dialog import BUDGETS, downloads, typed_limits
from canvas.components.uploads import (
    Choice,
    Notice,
    Proposal,
    TableUpload,
    bad_rows_notice,
    upload_dialog,
)
from canvas.models import Board
from canvas.studio.boards import open_board
from canvas.studio.to_document import to_document
from canvas.studio.views.save import STALE
from loopcraft.base.formatting import counted
from loopcraft.base.money import dollars
from loopcraft.batches.columns import BatchColumns
from loopcraft.batches.control import TRIAL_ROWS, batches, start_batch, store_batch
from loopcraft.batches.planning import Plan, plan_batch
from loopcraft.batches.queries import count_rows
from loopcraft.calibration.column_names import ColumnMapping
from loopcraft.errors import UsageError
from loopcraft.runs.batches.tasks import enqueue_batch
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.runs.launch.versions import save_version
from loopcraft.spec.loop import Loop
from loopcraft.tables import Table

PER_PAGE = 25
_FIX_ADVICE = (
    "Correct the file now, or the inputs later in the grid. An input with a default may be empty."
)


@require_safe
def index(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    page = Paginator(batches().filter(version__loop=loop_id), PER_PAGE).get_page(
        request.GET.get("page")
    )
    with_counts = [(batch, count_rows(batch)) for batch in page]
    context = {"loop": board.loop, "board": board, "page": page, "batches": with_counts}
    return render(request, "batches/index.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: HttpRequest, loop_id: int) -> HttpResponse:
    board = open_board(loop_id)
    loop = check_runnable(to_document(board).source)
    if first_model.is_pending(request, loop.nodes.values()):
        return first_model.offer(request, loop_id)
    return upload_dialog(request, BatchUpload(request, board, loop))


class BatchUpload(TableUpload):
    title = "Upload a table to run"
    hint = (
        "One row for each run, with a column for each of the loop's inputs. "
        "Other columns come back unchanged."
    )
    # Any nested value could be chosen as the text to judge.
    flattens_all = True
    options_template = "batches/_options.html"
    columns: BatchColumns

    def __init__(self, request: HttpRequest, board: Board, loop: Loop) -> None:
        self._request, self._board = request, board
        self.revision = board.revision
        # The text's column is the field after the inputs.
        only_judges = bool(request.POST.get(f"column-{len(loop.inputs)}"))
        node = None
        if only_judges:
            chosen = request.POST.get("node")
            node = chosen if chosen in loop.evaluators else next(iter(loop.evaluators), None)
        self.columns = BatchColumns(loop, only_judges=only_judges, node=node)
        self.evaluators = list(loop.evaluators) if node and len(loop.evaluators) > 1 else []
        self.limits = [(key, label, request.POST.get(key, "")) for key, label in BUDGETS.items()]
        self.downloads: Sequence[object] = ()

    def propose(self, table: Table, matching: ColumnMapping, file_name: str) -> Proposal:
        with typed_limits(self._request, BUDGETS) as budgets:
            plan = plan_batch(table, self.columns.reader(table, matching), budgets)
        self.downloads = downloads(plan.event.prices)
        notices = [Notice(notice) for notice in plan.notices]
        if plan.invalid:
            fate = "will come back without a result"
            errors = f"{plan.invalid_summary}\n{_FIX_ADVICE}"
            notices.insert(0, bad_rows_notice(len(plan.invalid), errors, fate))
        verb, rows = "Judge" if plan.reader.node else "Run", counted(plan.valid_count, "row")
        start = partial(self._start, plan, file_name)
        if plan.valid_count <= TRIAL_ROWS:
            return Proposal([Choice("all", f"{verb} {rows}", start)], notices, _worst_case(plan))
        choices = [
            Choice("try", "Try five rows", partial(start, is_trial=True)),
            Choice("all", f"{verb} all {rows}", start),
        ]
        footnote = f"{_worst_case(plan)} Try five rows for a measured estimate."
        return Proposal(choices, notices, footnote)

    def _start(self, plan: Plan, name: str, *, is_trial: bool = False) -> str:
        if self._request.POST.get("revision") != str(self._board.revision):
            raise UsageError(f"{STALE} Open this dialog again.")
        version = save_version(self._board.loop, plan.reader.loop)
        person, first = visitor_of(self._request).name, TRIAL_ROWS if is_trial else None
        batch = start_batch(store_batch(version, plan, name, person, first))
        enqueue_batch(batch.batch_id)
        return reverse("batch", args=[batch.pk], query={"only": "tried"} if is_trial else None)


def _worst_case(plan: Plan) -> str:
    worst = plan.worst_case
    amount = (
        f"cost {dollars(worst.cost_usd)}"
        if worst.cost_usd
        else f"use {counted(worst.tokens, 'token')}"
    )
    rows = counted(plan.valid_count, "row")
    return f"If every row used every round and token, {rows} would {amount}."
