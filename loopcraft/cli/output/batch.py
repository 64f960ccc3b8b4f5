"""Print a batch's plan, progress and result, write its table, and set the exit status."""

import os
import threading
from pathlib import Path
from typing import Any

import click

from loopcraft.base.formatting import counted
from loopcraft.batches.control import find_batch
from loopcraft.batches.estimate import estimate_rest
from loopcraft.batches.export import export_batch
from loopcraft.batches.models import PAUSED, Row, TableBatch
from loopcraft.batches.planning import Plan
from loopcraft.batches.queries import (
    count_failed_criteria,
    count_rows,
    progress_of,
    spend_of,
    summarise,
)
from loopcraft.batches.results import ERRORS
from loopcraft.cli.output.scheduled import progress_printer, resume_hint
from loopcraft.cli.output.terminal import EXIT_NOT_PASSED, print_json, print_text, say
from loopcraft.engine.descriptions import format_budget, format_spend
from loopcraft.engine.events import ACTIVE, Status
from loopcraft.engine.visibility import Audience
from loopcraft.errors import StorageError, UsageError
from loopcraft.experiments.estimate import spend_figures
from loopcraft.runs.batches.control import interrupted_batches
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.batches.leases import unclaimed_batches
from loopcraft.runs.batches.progress import Progress

MAX_CRITERIA_SHOWN = 5


def print_plan(plan: Plan, *, as_json: bool) -> None:
    """Print the rows that cannot be run, and the worst case of the others."""
    for notice in plan.notices:
        say(notice, "yellow")
    if plan.invalid:
        say(f"{counted(len(plan.invalid), 'row')} cannot be run:\n{plan.invalid_summary}", "yellow")
    budget = format_budget(plan.limits)
    say(
        f"{counted(plan.valid_count, 'row')}: at worst {format_spend(plan.worst_case)}, without "
        "retries. " + (f"The budget is {budget}." if budget else "There is no shared budget.")
    )
    if as_json:
        print_json(
            {
                "rows": plan.valid_count,
                "invalid": [{"row": n, "reason": reason} for n, reason in plan.invalid.items()],
                "worst_case": spend_figures(plan.worst_case),
                "warnings": plan.notices,
            }
        )


def follow(batch: TableBatch, stop: threading.Event, out: Path | None) -> int:
    """Execute the batch, write its table even if it was interrupted, and return its number."""

    def read_progress() -> Progress:
        return progress_of(batch, count_rows(batch))

    say(f"Batch {batch.pk}")
    execute_batch(batch.batch_id, stop, progress_printer(read_progress))
    batch = find_batch(batch.pk)
    counts = count_rows(batch)
    if batch.status == PAUSED:
        say(f"`loopcraft batches resume {batch.pk} --out PATH` runs the other rows.")
    elif counts.held or counts.of(*ERRORS):
        say(resume_hint("batches", batch.pk, batch.status))
    if counts.of(Status.WAITING):
        say(
            "`loopcraft inbox` lists the rows that wait for a person. After the decisions, "
            f"`loopcraft batches show {batch.pk} --out PATH` writes the table again."
        )
    if out:
        write_table(batch, out)
    return batch.pk


def record_decisions(batch: TableBatch) -> TableBatch:
    """Record the runs that ended after a decision, as a worker would. This starts no call."""
    is_unattended = unclaimed_batches().filter(pk=batch.batch_id).exists()
    has_work = (
        batch.rows.filter(stage__in=Row.TO_RUN, is_held=False).exists()
        or batch.rows.filter(stage=Row.WAITING, run__status__in=ACTIVE).exists()
    )
    if is_unattended and not has_work:
        execute_batch(batch.batch_id, threading.Event())
    return find_batch(batch.pk)


def write_table(batch: TableBatch, path: Path) -> None:
    """Write the table beside `path` first, so that a failure leaves an earlier file whole."""
    hint = f"`loopcraft batches show {batch.pk} --out PATH` writes it again."
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        chunks = export_batch(batch, path.suffix.lower()[1:], Audience.INSPECTOR)
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(path)
    except UsageError as error:
        raise UsageError(f"{error} {hint}") from None
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}. {hint}") from None
    finally:
        partial.unlink(missing_ok=True)
    say(f"Wrote {path}.")


def describe(batch: TableBatch) -> dict[str, Any]:
    status = interrupted_batches().get(batch.batch_id, batch.status)
    return {"batch": batch.pk, **summarise(batch), "status": status}


def print_and_exit(number: int, as_json: bool) -> None:
    batch = find_batch(number)
    counts, described = count_rows(batch), describe(batch)
    estimate, failed = estimate_rest(batch, counts.held), count_failed_criteria(batch)
    if as_json:
        print_json(described | {"failed": failed, "estimate": estimate and estimate.to_dict()})
    else:
        worst = ", ".join(f"{name} ({n:,})" for name, n in failed.most_common(MAX_CRITERIA_SHOWN))
        lines = [
            counts.sentence,
            f"Criteria not met: {worst}." if worst else "",
            described["reason"],
            f"It used {format_spend(spend_of(batch))}.",
            estimate.sentence if estimate else "",
        ]
        print_text("\n".join(filter(None, lines)))
    click.get_current_context().exit(0 if counts.all_succeeded else EXIT_NOT_PASSED)
