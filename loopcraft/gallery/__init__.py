"""Loops to start from. Each is a file in this folder, with its references beside it."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from judges.fields import suggest
from loopcraft.errors import UsageError
from loopcraft.spec.loop import Evaluator, Loop
from loopcraft.spec.source import parse
from loopcraft.spec.validation import validate

STARTER = "status-update"
NAMES = (
    *(STARTER, "release-note", "support-reply", "cited-summary", "extract-json"),
    *("water-network", "pipeline-review", "inspection-report"),
)


@dataclass(frozen=True)
class Template:
    name: str
    text: str
    loop: Loop
    # The text of each reference, by its path.
    references: dict[str, str]


@cache
def template(name: str) -> Template:
    if name not in NAMES:
        raise UsageError(f"There is no template “{name}”. {suggest(name, NAMES)}")
    text = _read(f"{name}.yaml")
    loop = validate(parse(text))
    evaluators = [node for node in loop.nodes.values() if isinstance(node, Evaluator)]
    paths = [reference.path for node in evaluators for reference in node.references]
    return Template(name, text, loop, {path: _read(path) for path in paths})


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
