"""A stage of the validator: the tools and commands that a loop names are registered here."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches

from loopcraft import workspace
from loopcraft.sandbox import bubblewrap
from loopcraft.sandbox.presets import PRESETS
from loopcraft.sandbox.program import CannotStart, Program
from loopcraft.spec.nodes import matches
from loopcraft.spec.problems import Place, Problem
from loopcraft.spec.validation.outline import Outline
from loopcraft.tools.tool import Tool

_MOST_LISTED = 40
_ONLY_READS = (
    "If it only reads, an administrator says so with --read-only on `loopcraft tools add`."
)


def unusable_tools(outline: Outline, own: Iterable[Tool]) -> Iterator[Problem]:
    named = _named_tools(outline)
    known = _tools() | {tool.name: tool for tool in own} if named else {}
    for place, name in named:
        is_first = place[-1] == "first"
        is_known = name in known or (not is_first and any(matches(k, [name]) for k in known))
        if not is_known and (is_first or name != "*"):
            hint = _choices(name, known, "tool", "loopcraft tools add")
            yield Problem("UNKNOWN_TOOL", f"There is no tool “{name}”.", hint, place)
        elif is_first and not known[name].only_reads:
            message = f"“{name}” must be called first, but may write, which needs an approval."
            yield Problem("WRITING_TOOL", message, _ONLY_READS, place)


def withheld_tools(outline: Outline) -> Iterator[Problem]:
    named = _named_tools(outline)
    known = _tools() if named else {}
    for place, name in named:
        if place[-1] != "first" and name in known and not known[name].only_reads:
            message = (
                f"“{name}” may write, which needs an approval, so the model is not offered it."
            )
            yield Problem("WRITING_TOOL", message, _ONLY_READS, place)


def unusable_commands(outline: Outline) -> Iterator[Problem]:
    named = [
        ((*place, "command"), name)
        for node in outline.nodes
        for place, criterion in outline.commands(node)
        if isinstance(name := criterion.get("command"), str)
    ]
    known = _commands() if named else {}
    for place, name in named:
        if name not in known:
            rest = "" if name in PRESETS else " -- PROGRAM ..."
            way = f"loopcraft commands add {shlex.quote(name[:64])}{rest}"
            message = f"There is no command “{name}”."
            yield Problem("UNKNOWN_COMMAND", message, _choices(name, known, "command", way), place)
        elif known[name].isolated:
            try:
                bubblewrap.find()
            except CannotStart as error:
                yield Problem("NO_ISOLATION", f"“{name}” cannot run here:", f"{error}.", place)


def _named_tools(outline: Outline) -> list[tuple[Place, str]]:
    return [named for node in outline.nodes for named in outline.tools(node)]


def _choices(name: str, known: Collection[str], thing: str, way: str) -> str:
    if not known:
        return f"No {thing} is registered. An administrator adds one with `{way}`."
    nearest = get_close_matches(name, known, n=_MOST_LISTED, cutoff=0)
    more = f" and {len(known) - len(nearest)} more" * (len(known) > len(nearest))
    return f"The known {thing}s are: {', '.join(nearest)}{more}. To add one: `{way}`."


def _tools() -> dict[str, Tool]:
    if not workspace.open_if_there():
        return {}
    from loopcraft.runs.registry import registered_tools

    return registered_tools()


def _commands() -> dict[str, Program]:
    if not workspace.open_if_there():
        return {}
    from loopcraft.runs.registry import COMMANDS

    return COMMANDS.all()
