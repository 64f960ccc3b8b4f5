"""REST endpoints for the workspace's documents, which references and retrievers read."""

from datetime import datetime
from typing import Any

from django.db.models.functions import Length
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from canvas.api.auth import EDITOR, READER
from canvas.api.errors import ApiError
from canvas.api.files import decode_file
from canvas.api.schemas import Body, Page, Paging
from canvas.documents.deletion import delete_documents
from loopcraft.errors import UsageError
from loopcraft.files.documents import extract_text
from loopcraft.runs import models
from loopcraft.runs.config.documents import MAX_NAME_LENGTH, DocumentExists, put_document

router = Router(tags=["Documents"])


class NewDocument(Body):
    name: str = Field(max_length=MAX_NAME_LENGTH, description="Such as policies/refunds.pdf.")
    text: str | None = Field(None, description="The text, if `base64` is not given.")
    base64: str | None = Field(None, description="A PDF, Word, HTML or text file.")
    replace: bool = Field(False, description="Whether to replace a document of the same name.")


class DocumentSummary(BaseModel):
    id: int
    name: str
    characters: int
    changed: datetime


class Document(DocumentSummary):
    text: str


class SavedDocument(Document):
    warnings: list[str] = Field(description="What to check, such as pages that are scans.")


def _serialise_document(row: models.Document) -> Document:
    return Document(
        id=row.pk, name=row.name, characters=len(row.text), changed=row.changed, text=row.text
    )


@router.get("/documents", response=Page[DocumentSummary], auth=READER)
def list_documents(request: HttpRequest, paging: Query[Paging]) -> Any:
    rows = models.Document.objects.order_by("pk").values("id", "name", "changed")
    return paging.paginate(rows.annotate(characters=Length("text")), list)


@router.post("/documents", response={200: SavedDocument, 201: SavedDocument}, auth=EDITOR)
def create_document(request: HttpRequest, body: NewDocument) -> Any:
    """Add a document from a text or a file. Only the text extracted from a file is stored."""
    if (body.text is None) == (body.base64 is None):
        raise UsageError("Give either “text” or “base64”.")
    text, note = body.text or "", ""
    if body.base64 is not None:
        extracted = extract_text(decode_file(body.name, body.base64))
        text, note = extracted.text, extracted.note
    try:
        row, outcome = put_document(body.name, text, replace=body.replace)
    except DocumentExists:
        message = f"There is already a document “{body.name}”. Set “replace” to replace it."
        raise ApiError(409, "DOCUMENT_EXISTS", message) from None
    saved = {**dict(_serialise_document(row)), "warnings": [note] if note else []}
    return Status(201 if outcome == "added" else 200, saved)


@router.get("/documents/{id:document_id}", response=Document, auth=READER)
def get_document(request: HttpRequest, document_id: int) -> Any:
    return _serialise_document(get_object_or_404(models.Document, pk=document_id))


@router.delete("/documents/{id:document_id}", response={204: None}, auth=EDITOR)
def delete_document(request: HttpRequest, document_id: int) -> Any:
    """Delete a document. The status is 409 if a published loop cannot run without it."""
    document = get_object_or_404(models.Document.objects.only("pk"), pk=document_id)
    delete_documents([document.pk])
    return Status(204, None)
