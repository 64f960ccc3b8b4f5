"""The names by which the OpenAI-compatible API and MCP address a loop."""

import re
from contextlib import suppress

from django.http import Http404

from canvas.api.errors import ApiError
from canvas.api.loops import find_version
from loopcraft.runs.launch.loop_ids import loops_with_id
from loopcraft.runs.models import LoopVersion


def resolve_model(model: str, listed_by: str = "/v1/models") -> LoopVersion:
    """Return the version for a name: `loop-3` or the loop's `id`, with an optional `@2`."""
    name, number = model, None
    if pinned := re.fullmatch(r"(?s)(.*)@([0-9]{1,9})", model):
        name, number = pinned[1], int(pinned[2])
    with suppress(Http404):
        if by_number := re.fullmatch(r"loop-([0-9]{1,9})", name):
            return find_version(int(by_number[1]), number)
        # PostgreSQL cannot look up a NUL.
        if loop := loops_with_id(name.replace("\0", " ")).first():
            return find_version(loop.pk, number)
    raise ApiError(
        404, "MODEL_NOT_FOUND", f"There is no loop “{model[:200]}”. {listed_by} lists them."
    )
