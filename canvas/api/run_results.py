"""A run's result as REST and MCP return it, after any wait that the caller asks for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja.params import functions

from canvas.access.visitors import visitor_of
from canvas.api import waiting
from canvas.api.errors import ApiError
from loopcraft.auth.accounts import Right
from loopcraft.engine.result import Result
from loopcraft.runs import models
from loopcraft.runs.queries.history import (
    read_result,
    setup_of,
)

MAX_WAIT_SECONDS = 300

_WAIT_DESCRIPTION = "Seconds to wait for the run to end, or to need a person."
Wait = Annotated[float, functions.Query(ge=0, le=MAX_WAIT_SECONDS, description=_WAIT_DESCRIPTION)]


@dataclass(frozen=True)
class Run(Result):
    """A run's result so far."""

    loop: int
    version: int
    created: datetime
    # None for a viewer who may not read the run's trace.
    inputs: dict[str, str] | None
    user: str
    metadata: dict[str, str]


def find_run_or_404(run_id: str) -> models.Run:
    return get_object_or_404(models.Run.objects.select_related("version"), id=run_id)


def serialise_run(request: HttpRequest, run_id: str, wait: float = 0) -> Run:
    """Wait up to `wait` seconds for a run to end or need a person, and return its result."""
    row = find_run_or_404(run_id)
    if waiting.defer(request, row, wait):
        raise ApiError(202, "WAITING", "This response is never sent.")
    visitor, setup = visitor_of(request), setup_of(row.id)
    return Run(
        **vars(read_result(row.id, visitor.audience)),
        loop=row.version.loop_id,
        version=row.version.number,
        created=row.created,
        inputs=setup.inputs if visitor.may(Right.INSPECT) or not row.is_guarded else None,
        user=setup.user,
        metadata=setup.metadata,
    )
