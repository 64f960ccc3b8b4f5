"""The validator, with the stage that needs the workspace: a budget needs every model's price."""

import shlex
from collections.abc import Iterator

from loopcraft.gateway.names import resolve_model
from loopcraft.spec.loop import Loop
from loopcraft.spec.problems import Problem
from loopcraft.spec.source import Source
from loopcraft.spec.validation import validate
from loopcraft.spec.validation.outline import Outline


def runnable(source: Source) -> Loop:
    """The loop, or InvalidLoopError with all that keeps it from running here."""
    return validate(source, _unpriced_models)


def _unpriced_models(outline: Outline) -> Iterator[Problem]:
    if outline.settings.get("budget_usd") is None:
        return
    # Only now, so that validating a loop without a budget touches no database.
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.runs.prices import price_of

    for name, node in outline.nodes.items():
        judge = outline.kinds[name] == "evaluator"
        model = resolve_model(str(node.get("model") or "").strip(), judge=judge)
        if outline.asks_a_model(name) and price_of(model) is None:
            yield Problem(
                "UNPRICED_MODEL",
                f"The loop has a dollar budget, but {model} has no known price. Set one with "
                f"`loopcraft price {shlex.quote(model)} IN OUT`.",
                "IN and OUT are dollars per million tokens; 0 is a price.",
                ("nodes", name, "model"),
            )
