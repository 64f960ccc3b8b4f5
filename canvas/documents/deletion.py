"""Delete documents, unless that would break a published loop."""

from collections.abc import Collection

from canvas.documents.usage import live_versions, paths_in
from loopcraft.database.transactions import writing
from loopcraft.errors import UsageError
from loopcraft.retrieval.patterns import matcher
from loopcraft.runs.models import Document

# A database limits the number of values in one query.
_IDS_PER_QUERY = 100


class DocumentInUse(UsageError):
    code = "DOCUMENT_IN_USE"


def delete_documents(ids: Collection[int]) -> None:
    """Delete all the documents, or raise DocumentInUse and delete none."""
    with writing():
        _refuse_if_needed(set(ids))
        ordered = sorted(ids)
        for start in range(0, len(ordered), _IDS_PER_QUERY):
            Document.objects.filter(pk__in=ordered[start : start + _IDS_PER_QUERY]).delete()


def _refuse_if_needed(ids: set[int]) -> None:
    """Refuse if a name or a pattern in a published version would be left with no document."""
    names = dict(Document.objects.order_by("name").values_list("id", "name"))
    deleted = [name for pk, name in names.items() if pk in ids]
    kept = [name for pk, name in names.items() if pk not in ids]
    for version in live_versions().select_related("loop"):
        for path in sorted(paths_in(version)):
            matches = matcher([path])
            needed = next(filter(matches, deleted), None)
            if needed and not any(map(matches, kept)):
                raise DocumentInUse(
                    f"Nothing was deleted, because the published version of “{version.loop.name}” "
                    f"cannot run without “{needed}”. Replace the document, or first publish a "
                    f"version that does not read “{path}”."
                )
