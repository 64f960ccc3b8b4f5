"""The validator, with the stages that look outside the document: prices, and references."""

import shlex
from collections.abc import Iterator
from functools import partial

from loopcraft.errors import UsageError
from loopcraft.gateway.names import resolve_model
from loopcraft.runs.references import read_reference
from loopcraft.spec.loop import Loop
from loopcraft.spec.problems import Problem
from loopcraft.spec.source import Source
from loopcraft.spec.validation import validate
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.validation.warnings import warnings_of


def runnable(source: Source, folder: str | None = None) -> Loop:
    """The loop, or InvalidLoopError with all that keeps it from running here."""
    return validate(source, _unpriced_models, partial(_missing_references, folder))


def warnings_here(source: Source) -> list[Problem]:
    """With this machine's default models. The loop need not be valid."""
    return list(map(source.locate, warnings_of(Outline(source.data), resolve_model)))


def _missing_references(folder: str | None, outline: Outline) -> Iterator[Problem]:
    hint = "Its path starts from the loop file." if folder else "Add it under Documents."
    for node in outline.nodes:
        for place, path in outline.references(node):
            try:
                read_reference(path, folder)
            except UsageError as error:
                yield Problem("MISSING_REFERENCE", str(error), hint, place)


def _unpriced_models(outline: Outline) -> Iterator[Problem]:
    if outline.settings.get("budget_usd") is None:
        return
    # Only now, so that validating a loop without a budget touches no database.
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.runs.prices import price_of

    for node, kind in outline.kinds.items():
        for place, named in outline.models(node):
            model = resolve_model(named, judge=kind == "evaluator")
            if price_of(model) is None:
                yield Problem(
                    "UNPRICED_MODEL",
                    f"The loop has a dollar budget, but {model} has no known price. Set one with "
                    f"`loopcraft price {shlex.quote(model)} IN OUT`.",
                    "IN and OUT are dollars per million tokens; 0 is a price.",
                    place,
                )
