"""REST endpoints for loops, their versions, and validation."""

import json
from datetime import datetime
from typing import Any, Self

from django.db.models import Max, OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Query, Router, Status
from pydantic import BaseModel, Field, model_validator

from canvas.api.auth import EDITOR, READER
from canvas.api.errors import ApiError
from canvas.api.schemas import Body, Fault, Page, Paging
from canvas.loops.descriptions import matching_loops
from loopcraft.database.transactions import writing
from loopcraft.runs import models
from loopcraft.runs.launch.loop_ids import give_id_to, id_taken_warning, loops_with_id
from loopcraft.runs.launch.preflight import check_runnable, workspace_warnings
from loopcraft.runs.launch.publishing import latest_version, served_version
from loopcraft.runs.launch.versions import import_version, save_version
from loopcraft.spec.parsing import parse
from loopcraft.spec.problems import InvalidLoopError
from loopcraft.spec.source import Source

router = Router(tags=["Loops"])


class LoopFile(Body):
    """A loop, given as either `text` or `document`."""

    text: str | None = Field(None, description="A loop file, in YAML or JSON.")
    document: dict[str, Any] | None = Field(None, description="A loop file, as a JSON object.")

    @model_validator(mode="after")
    def _require_exactly_one(self) -> Self:
        if (self.text is None) == (self.document is None):
            raise ValueError("give either “text” or “document”")
        return self

    def source(self) -> Source:
        return parse(self.text or json.dumps(self.document or {}, indent=1, ensure_ascii=False))


class Loop(BaseModel):
    id: int
    name: str
    model: str = Field(description="Its model name in the OpenAI-compatible API.")
    version: int | None = Field(description="The latest version, or null if none is saved.")
    published: int | None = Field(
        None, description="The version that programs get, or null if they get the latest."
    )
    changed: datetime
    warnings: list[Fault] = Field([], description="Only a request that creates a loop gets any.")


class Version(BaseModel):
    loop: int
    number: int
    created: datetime
    document: dict[str, Any]


class Validation(BaseModel):
    errors: list[Fault]
    warnings: list[Fault]


def active_loops() -> QuerySet[Any]:
    """Return the undeleted loops, newest first, with `latest` and `published` version numbers."""
    publications = models.Publication.objects.filter(loop=OuterRef("pk")).order_by("-pk")
    annotated = models.Loop.objects.filter(deleted=None).annotate(
        latest=Max("versions__number"),
        published=Subquery(publications.values("version__number")[:1]),
    )
    return annotated.order_by("-pk")


def only_of_loop(rows: QuerySet[Any], loop_id: int | None) -> QuerySet[Any]:
    """Return the rows that belong to a version of this loop, or all of them if none is given."""
    return rows if loop_id is None else rows.filter(version__loop=loop_id)


def model_name(loop: models.Loop) -> str:
    return f"loop-{loop.pk}"


def find_version(
    loop_id: int, number: int | None = None, *, latest: bool = False
) -> models.LoopVersion:
    """Return a version of a loop. Raise Http404 or ApiError if there is none.

    The default is the version that programs get, or with `latest`, the one being worked on.
    """
    loop = get_object_or_404(models.Loop, pk=loop_id, deleted=None)
    if number is not None:
        return get_object_or_404(loop.versions.all(), number=number)
    if version := latest_version(loop_id) if latest else served_version(loop_id):
        return version
    raise ApiError(409, "NO_VERSION", "The loop has no version yet. Save one, or run it once.")


def _serialise_loop(row: Any) -> Loop:
    return Loop(
        id=row.pk,
        name=row.name,
        model=model_name(row),
        version=row.latest,
        published=row.published,
        changed=row.changed,
    )


def _serialise_version(row: models.LoopVersion) -> Version:
    document = json.loads(row.document)
    return Version(loop=row.loop_id, number=row.number, created=row.created, document=document)


@router.get("/loops", response=Page[Loop], auth=READER)
def list_loops(request: HttpRequest, paging: Query[Paging], q: str = "") -> Any:
    """List loops, newest first. Each word of `q` must be in a loop's name, id or description."""
    loops = matching_loops(active_loops(), q)
    return paging.paginate(loops, lambda rows: map(_serialise_loop, rows))


@router.post("/loops", response={200: Loop, 201: Loop}, auth=EDITOR)
def create_loop(request: HttpRequest, body: LoopFile, update: bool = False) -> Any:
    """Create a loop. Its references name documents in the workspace.

    If a loop already has the file's `id`, `update=true` adds a version to that loop instead,
    and puts it on the canvas. Edits that were made there are kept as a backup copy.
    Without it, the existing loop keeps the id, and the new one comes with the warning `ID_TAKEN`.
    """
    valid = check_runnable(body.source())
    with writing():
        existing = loops_with_id(valid.id).first()
        if existing and update:
            give_id_to(existing, existing.handle)
        owner = existing if existing and update else models.Loop.objects.create()
        import_version(owner, valid)
    loop = _serialise_loop(active_loops().get(pk=owner.pk))
    if existing and not update:
        hint = f"To update loop {existing.pk} instead, send the file with ?update=true."
        loop.warnings = [Fault(**id_taken_warning(existing, hint).to_dict())]
    return Status(200 if owner == existing else 201, loop)


@router.get("/loops/{id:loop_id}", response=Loop, auth=READER)
def get_loop(request: HttpRequest, loop_id: int) -> Loop:
    return _serialise_loop(get_object_or_404(active_loops(), pk=loop_id))


@router.delete("/loops/{id:loop_id}", response={204: None}, auth=EDITOR)
def delete_loop(request: HttpRequest, loop_id: int) -> Any:
    """Delete a loop. Its runs are kept, and it can be restored in the browser."""
    loop = get_object_or_404(active_loops(), pk=loop_id)
    with writing():
        models.Loop.objects.filter(pk=loop.pk).update(deleted=timezone.now())
    return Status(204, None)


@router.get("/loops/{id:loop_id}/versions", response=Page[Version], auth=READER)
def list_versions(request: HttpRequest, loop_id: int, paging: Query[Paging]) -> Any:
    """List a loop's versions, newest first."""
    versions = get_object_or_404(active_loops(), pk=loop_id).versions.order_by("-number")
    return paging.paginate(versions, lambda rows: map(_serialise_version, rows))


@router.post("/loops/{id:loop_id}/versions", response={201: Version}, auth=EDITOR)
def add_version(request: HttpRequest, loop_id: int, body: LoopFile) -> Any:
    """Add a version. If it is the same as the latest version, return that one instead."""
    loop = get_object_or_404(active_loops(), pk=loop_id)
    return Status(201, _serialise_version(save_version(loop, check_runnable(body.source()))))


@router.get("/loops/{id:loop_id}/versions/{id:number}", response=Version, auth=READER)
def get_version(request: HttpRequest, loop_id: int, number: int) -> Version:
    return _serialise_version(find_version(loop_id, number))


@router.post("/validate", response=Validation, auth=READER, summary="Validate a loop")
def validate(request: HttpRequest, body: LoopFile) -> Any:
    """Return every error and warning, given this workspace's models, documents and tools."""
    errors, warnings = [], []
    try:
        warnings = workspace_warnings(source := body.source())
        check_runnable(source)
    except InvalidLoopError as error:
        errors = error.to_list()
    return {"errors": errors, "warnings": [warning.to_dict() for warning in warnings]}
