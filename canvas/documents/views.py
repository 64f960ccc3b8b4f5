"""Views for the workspace's documents, which references and retrievers read."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models.functions import Length
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from canvas.components.text_files import uploaded_text
from canvas.documents.deletion import delete_documents
from canvas.documents.patterns import find_documents
from canvas.documents.renames import carry_document_rename
from canvas.documents.usage import Usage, loops_using
from canvas.studio.forms.fields import with_unix_newlines
from judges.rubric.references import Edition
from loopcraft.database.transactions import writing
from loopcraft.errors import UsageError
from loopcraft.files.documents import extract_text
from loopcraft.runs.config.documents import StaleDocument, save_document
from loopcraft.runs.models import Document

PER_PAGE = 100
_DELETED = "It was deleted in another tab. Your text is below: save again to create it anew."


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    return render_list(request, [])


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, document_id: int | None = None) -> HttpResponse:
    stored_document = Document.objects.filter(pk=document_id).first() if document_id else None
    document = stored_document or Document()
    is_deleted = document.pk != document_id
    if is_deleted and request.method != "POST":
        raise Http404
    old_name = document.name
    usage = loops_using(old_name) if old_name else Usage([], [])
    context = {
        "document": document,
        "saved_name": old_name,
        "edition": document.pk and Edition.of(document.name, document.text),
        "users": [loop for loop in (*usage.by_name, *usage.by_pattern) if not loop.deleted],
        "is_named": any(not loop.deleted for loop in usage.by_name),
    }
    if request.method != "POST":
        return render(request, "documents/page.html", context)
    stored = document.text
    document.name = request.POST.get("name", "")
    document.text = with_unix_newlines(request.POST.get("text", ""))
    try:
        file = request.FILES.get("file")
        text = uploaded_text(request, file, extract_text) if file else document.text
        if is_deleted:
            document.text = text
            return render(request, "documents/page.html", context | {"error": _DELETED}, status=409)
        with writing():
            save_document(document, text, request.POST.get("revision"))
            if old_name and document.name != old_name:
                _carry_rename(request, old_name, document.name)
    except UsageError as error:
        # Show the form again with what was typed, and the stored text if it changed meanwhile.
        conflicting_text = stored if isinstance(error, StaleDocument) else None
        context |= {"error": str(error), "conflicting_text": conflicting_text}
        return render(
            request, "documents/page.html", context, status=409 if conflicting_text else 400
        )
    return redirect("documents")


def _carry_rename(request: HttpRequest, old: str, new: str) -> None:
    for loop in carry_document_rename(old, new):
        messages.warning(
            request, f"“{loop.name}” still names “{old}”, because it follows {loop.file}."
        )


@require_POST
def delete(request: HttpRequest, document_id: int) -> HttpResponse:
    delete_documents([document_id])
    return HttpResponse(headers={"HX-Redirect": reverse("documents")})


@require_POST
def delete_found(request: HttpRequest) -> HttpResponse:
    """Delete the documents that a search found, if it still finds as many as were confirmed."""
    with writing():
        ids = find_documents(request.GET.get("q", ""))
        if request.GET.get("count") != str(len(ids)):
            raise UsageError("The documents have changed meanwhile. Reload to see them.")
        delete_documents(ids)
    return HttpResponse(headers={"HX-Redirect": reverse("documents")})


def render_list(request: HttpRequest, errors: list[str]) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    page = Paginator(find_documents(query), PER_PAGE).get_page(request.GET.get("page"))
    rows = Document.objects.defer("text").annotate(size=Length("text")).in_bulk(page.object_list)
    documents = [rows[pk] for pk in page.object_list if pk in rows]
    context = {"page": page, "documents": documents, "query": query, "errors": errors}
    return render(request, "documents/index.html", context, status=400 if errors else 200)
