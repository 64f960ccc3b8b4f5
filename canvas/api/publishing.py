"""REST endpoints to publish a version of a loop, and to roll back."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from canvas.access.visitors import visitor_of
from canvas.api.auth import EDITOR, READER
from canvas.api.loops import active_loops, find_version
from canvas.api.schemas import Body, Id, Page, Paging
from loopcraft.runs import models
from loopcraft.runs.launch import publishing

router = Router(tags=["Publishing"])


class VersionToPublish(Body):
    version: Id | None = Field(None, description="By default, the latest.")


class Publication(BaseModel):
    loop: int
    version: int = Field(description="The version that went live.")
    rollback: bool
    person: str
    created: datetime


def _serialise(row: models.Publication) -> Publication:
    return Publication(
        loop=row.loop_id,
        version=row.version.number,
        rollback=row.is_rollback,
        person=row.person,
        created=row.created,
    )


@router.post("/loops/{id:loop_id}/publish", response=Publication, auth=EDITOR)
def publish_loop(request: HttpRequest, loop_id: int, body: VersionToPublish) -> Publication:
    """Make a version the one that programs get when they name none."""
    version = find_version(loop_id, body.version, latest=True)
    return _serialise(publishing.publish(version, visitor_of(request).name))


@router.post("/loops/{id:loop_id}/rollback", response=Publication, auth=EDITOR)
def roll_back_loop(
    request: HttpRequest, loop_id: int, from_version: Id | None = None
) -> Publication:
    """Go back to the version that was live before this one.

    With `from_version`, the status is 409 unless that version is live, so a retry is safe.
    """
    loop = get_object_or_404(active_loops(), pk=loop_id)
    return _serialise(publishing.roll_back(loop.pk, visitor_of(request).name, from_version))


@router.get("/loops/{id:loop_id}/publications", response=Page[Publication], auth=READER)
def list_publications(request: HttpRequest, loop_id: int, paging: Query[Paging]) -> Any:
    """List a loop's publications and rollbacks, newest first. The first is in force."""
    rows = get_object_or_404(active_loops(), pk=loop_id).publications.select_related("version")
    return paging.paginate(rows.order_by("-pk"), lambda page: map(_serialise, page))
