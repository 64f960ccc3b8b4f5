"""The loop that a newcomer sees first."""

from importlib.resources import files

from loopcraft.runs.models import Loop
from loopcraft.runs.versions import save_version
from loopcraft.runs.writing import writing
from loopcraft.spec.source import parse
from loopcraft.spec.validation import validate


def add_starter() -> None:
    """Unless the workspace already has a loop that was made in the browser."""
    with writing():
        if not Loop.objects.filter(file=None).exists():
            text = files("loopcraft").joinpath("starter.yaml").read_text(encoding="utf-8")
            save_version(Loop.objects.create(), validate(parse(text)))
