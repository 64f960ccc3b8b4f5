"""Replace one prompt in a loop file, preserving the file's comments and layout."""

from pathlib import Path

from loopcraft.base.textfile import read_text
from loopcraft.errors import UsageError
from loopcraft.spec.file_edits import write_values
from loopcraft.spec.parsing import parse
from loopcraft.spec.validation import validate


def write_prompt(source: Path, target: Path, generator: str, old: str, new: str) -> None:
    """Write `source` to `target` with the generator's prompt changed from `old` to `new`.

    On failure, raise UsageError and leave the target unchanged.
    """
    text = read_text(source)
    loop = validate(parse(text))
    if generator not in loop.generators or loop.generators[generator].prompt not in (old, new):
        raise UsageError(
            f"The prompt of “{generator}” in {source} has changed since the optimizer read it, "
            "so nothing was written."
        )
    write_values(text, {("nodes", generator, "prompt"): new}, source, target)
