"""Describes loops to an agent, and gives each published loop a tool of its own."""

import re
from collections.abc import Container
from typing import Any

from canvas.api.loops import active_loops, model_name
from loopcraft.runs.models import LoopVersion
from loopcraft.spec.loop import Input, Loop

# The strictest of the providers' rules for a tool's name.
_MAX_NAME_LENGTH = 64
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]+")
_NUMBERED_NAME = re.compile(r"(.*-)?loop-[0-9]+")


def loops_by_tool_name(reserved: Container[str]) -> dict[str, Any]:
    """Return the published loops, as rows of `active_loops`, by the names of their tools.

    The name is the loop's `id` if that can be a name. Otherwise it ends in the loop's number, so
    that no name can come to mean another loop.
    """
    loops = list(active_loops().filter(published__isnull=False).order_by("changed"))
    owners = {loop.handle: loop for loop in loops}

    def name_of(loop: Any) -> str:
        slug = _NOT_IN_A_NAME.sub("_", loop.handle)[:_MAX_NAME_LENGTH].strip("_")
        is_free = owners[loop.handle] == loop and slug not in reserved
        if slug and slug == loop.handle and is_free and not _NUMBERED_NAME.fullmatch(slug):
            return slug
        return f"{slug[:40]}-{model_name(loop)}" if slug else model_name(loop)

    return {name_of(loop): loop for loop in sorted(loops, key=lambda loop: loop.pk)}


def describe_loop(row: Any, version: LoopVersion, tool: str | None) -> dict[str, Any]:
    loop = version.spec
    return {
        "loop": row.handle or model_name(row),
        "id": row.pk,
        "name": loop.name,
        "description": loop.description,
        "version": version.number,
        "published": row.published,
        "tool": tool,
        "inputs": input_schema(loop),
        "evaluators": list(loop.evaluators),
    }


def input_schema(loop: Loop) -> dict[str, Any]:
    properties = {
        name: _property(details, is_image=name in loop.image_inputs)
        for name, details in loop.inputs.items()
    }
    required = [name for name, details in loop.inputs.items() if details.default is None]
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _property(details: Input, *, is_image: bool) -> dict[str, Any]:
    described = {"description": details.description} if details.description else {}
    if is_image:
        parts = {"name": {"type": "string"}, "base64": {"type": "string"}}
        return {"type": "object", "properties": parts, "required": list(parts), **described}
    default = {} if details.default is None else {"default": details.default}
    return {"type": "string", **described, **default}
