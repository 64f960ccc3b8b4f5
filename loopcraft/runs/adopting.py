"""Making a template one of the workspace's own loops."""

from loopcraft import gallery
from loopcraft.runs.documents import save_document
from loopcraft.runs.models import Document, Loop
from loopcraft.runs.versions import save_version
from loopcraft.runs.writing import writing


def adopt(name: str) -> Loop:
    """A document that already has a reference's name stays as it is."""
    template = gallery.template(name)
    with writing():
        for path, text in template.references.items():
            if not Document.objects.filter(name=path).exists():
                save_document(Document(name=path), text)
        return save_version(Loop.objects.create(), template.loop).loop


def add_starter() -> None:
    """The loop that a newcomer sees first, unless one was ever made in the browser."""
    with writing():
        if not Loop.objects.filter(file=None).exists():
            adopt(gallery.STARTER)
