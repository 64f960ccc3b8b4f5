"""Copy a run's result to its row, and read a row's output for an audience."""

import json
from collections.abc import Iterable

from judges.text.citations import find_markers
from judges.verdicts import is_unmet
from loopcraft.base.money import to_nanos
from loopcraft.batches.models import EDITED, Row
from loopcraft.engine.descriptions import criterion_key
from loopcraft.engine.endings import REACHED_FINISH, final_draft
from loopcraft.engine.events import Status
from loopcraft.engine.result import result_of
from loopcraft.engine.state import JudgedRound, State
from loopcraft.engine.visibility import Audience, visibility
from loopcraft.runs.queries.history import read_result
from loopcraft.runs.queries.output_round import output_round
from loopcraft.runs.queries.search import fold_for_search
from loopcraft.spec.loop import Loop

# The statuses of a run whose text was judged, and did not pass.
NOT_PASSED = (Status.FAILED, Status.CAPPED, Status.STALLED, Status.OUT_OF_BUDGET)
ERRORS = (Status.ERROR, Status.CANCELLED)


def search_words(cells: Iterable[str], output: str | None = None) -> str:
    return fold_for_search([*cells, output or ""])


def set_output(row: Row, output: str | None) -> None:
    row.output_json, row.words = json.dumps(output), search_words(row.cells, output)


def open_row(row: Row, run_id: str) -> None:
    """Give a row a new run, and forget the result and the review of its last one."""
    row.run_id, row.stage, row.is_held, row.status = run_id, Row.OPEN, False, Status.RUNNING
    clear_result(row)
    row.store()


def clear_result(row: Row) -> None:
    row.score = row.accepted_at = None
    row.failed_json = row.reason = row.edited_by = row.accepted_by = ""
    row.is_guarded = False
    set_output(row, None)


def record_result(row: Row, loop: Loop, state: State) -> None:
    """Store the result of a row's run, which has ended or waits for a person."""
    cost = to_nanos(state.spend.cost_usd)
    row.cost_nanos = None if cost is None or row.ended_nanos is None else row.ended_nanos + cost
    if state.ended:
        row.ended_nanos = row.cost_nanos
    copy_result(row, loop, state)


def copy_result(row: Row, loop: Loop, state: State) -> None:
    """Store a run's output, status and verdicts in its row, and leave the row's cost alone."""
    shared = result_of(str(row.run_id), loop, state, Audience.VIEWER)
    judged = output_round(loop, state)
    row.stage, row.is_held = Row.DONE if state.ended else Row.WAITING, False
    row.edited_by = _editor(row, loop, state, judged)
    row.status = status_of(state.status, row.edited_by)
    row.reason = shared.reason.replace("\0", " ")
    row.score = judged.judgement.score if judged else None
    failed = _unmet_criteria(loop, judged) if judged else []
    row.failed_json = json.dumps(failed) if failed else ""
    row.is_guarded = not visibility(loop, state, Audience.VIEWER).trace
    if row.is_guarded:
        set_output(row, None)
    elif shared.output is None and state.status in ERRORS:
        set_output(row, _given_text(state))
    else:
        set_output(row, shared.output)
    row.store()


def _unmet_criteria(loop: Loop, judged: JudgedRound) -> list[str]:
    return [
        criterion_key(loop, judged.node, verdict.id)
        for verdict in judged.judgement.verdicts
        if is_unmet(verdict)
    ]


def status_of(run_status: str, edited_by: str) -> str:
    """Return a row's status. A person's text is never reported as the loop's pass."""
    if edited_by and run_status in (Status.PASSED, Status.FINISHED):
        return EDITED
    # An edit is judged once, so reaching the cap only means that it failed.
    return Status.FAILED if edited_by and run_status == Status.CAPPED else run_status


def _editor(row: Row, loop: Loop, state: State, judged: JudgedRound | None) -> str:
    """Return the person who wrote the row's text, or “” if a model did or the table had it."""
    if state.setup.trial:
        return state.setup.started_by if is_edit(row, state) else ""
    if state.status in REACHED_FINISH:
        draft = final_draft(loop, state)
    else:
        draft = judged.judgement.draft if judged else state.draft
    return (draft.editor or "") if draft else ""


def is_edit(row: Row, state: State) -> bool:
    """Return whether a run that only judges was given a person's text, and not the table's."""
    column, trial = row.batch.text_column, state.setup.trial
    return trial is not None and (column is None or trial.output != row.cell(column))


def _given_text(state: State) -> str | None:
    """Return the text that a run was given to judge, which an error must not lose."""
    if trial := state.setup.trial:
        return trial.output
    carried = state.setup.carried
    return carried.edit.output if carried and carried.edit else None


def read_output(row: Row, audience: Audience) -> str | None:
    """Return a row's output, or None if it has none that the audience may see."""
    if row.is_guarded:
        return read_result(str(row.run_id), audience).output
    output: str | None = json.loads(row.output_json)
    return output


def read_sources(row: Row, output: str, audience: Audience) -> list[str]:
    """Return a line such as “[1] policy.pdf, page 2” for each passage that the output cites."""
    citations = [citation for marker in find_markers(output) for citation in marker.citations]
    if not (row.run_id and citations):
        return []
    cited = [range(citation.first, citation.last + 1) for citation in citations]
    return [
        f"[{passage.number}] {passage.label}"
        for passage in read_result(row.run_id, audience).passages
        if any(passage.number in numbers for numbers in cited)
    ]
