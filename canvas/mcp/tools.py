"""The MCP server's tools. Each is checked and carried out by the REST API's own functions.

There is no tool that approves, rejects or publishes, whatever the token's role.
"""

from abc import abstractmethod
from dataclasses import dataclass
from inspect import getdoc
from typing import Annotated, Any, ClassVar

import pydantic
from django.http import HttpRequest
from mcp import types
from ninja.errors import ValidationError
from pydantic import Field, WithJsonSchema

from canvas.api import run_requests
from canvas.api.auth import EDITOR, READER, RequiresRight
from canvas.api.errors import ApiError
from canvas.api.files import InputValue
from canvas.api.loops import active_loops, find_version
from canvas.api.model_names import resolve_model
from canvas.api.run_results import MAX_WAIT_SECONDS
from canvas.api.schemas import Body, Paging
from canvas.loops.descriptions import matching_loops
from canvas.mcp.loop_tools import describe_loop, input_schema, loops_by_tool_name
from loopcraft.engine.events import RunQueued
from loopcraft.runs.launch.loop_ids import loops_with_id
from loopcraft.runs.models import LoopVersion, Run

# Many clients give up on a call after a minute.
DEFAULT_WAIT_SECONDS = 50
LOOPS_PER_PAGE = 50


@dataclass(frozen=True)
class StartRun:
    version: LoopVersion
    setup: RunQueued
    wait: float


@dataclass(frozen=True)
class ReadRun:
    run_id: str
    wait: float


# What a call leads to: a run to wait for, or else its result.
Step = StartRun | ReadRun | dict[str, Any]

# These have plain schemas, because some models are not given unions or references.
_LoopName = Annotated[
    str | int,
    WithJsonSchema({"type": "string"}),
    Field(description="The `loop` from list_loops. Add @2 for version 2."),
]
_Inputs = Annotated[
    dict[str, InputValue],
    WithJsonSchema({"type": "object", "additionalProperties": True}),
    Field(
        default_factory=dict,
        description="The loop's inputs by name, as list_loops gives them. Each is a text, or a "
        'file (PDF, Word, HTML or an image) as {"name": ..., "base64": ...}.',
    ),
]
_Wait = Annotated[
    float, Field(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the run to end.")
]


class Tool(Body):
    """A tool's arguments. A subclass's docstring is the description that the agent reads."""

    title: ClassVar[str]
    auth: ClassVar[RequiresRight]

    @abstractmethod
    def prepare(self) -> Step: ...


class ListLoops(Tool):
    """List the loops, with the inputs that each takes. A loop drafts a text, judges it against a
    rubric, and revises it until it passes.
    """

    title, auth = "List loops", READER

    q: str = Field("", description="Words to find in a loop's name, id or description.")
    offset: int = Field(0, ge=0, le=10**9, description="How many to skip, for the next page.")

    def prepare(self) -> Step:
        tools = {row.pk: name for name, row in loops_by_tool_name(TOOLS).items()}
        page = Paging(limit=LOOPS_PER_PAGE, offset=self.offset).paginate(
            matching_loops(active_loops().filter(latest__isnull=False), self.q),
            lambda rows: (describe_loop(r, find_version(r.pk), tools.get(r.pk)) for r in rows),
        )
        return {"loops": page["items"], "count": page["count"]}


class RunLoop(Tool):
    """Run a loop, and return its `status`, `output` and each round's verdicts. Only the status
    `passed` means that the output met the rubric. It calls models, within the loop's budget.
    """

    title, auth = "Run a loop", EDITOR

    loop: _LoopName
    inputs: _Inputs
    wait: _Wait = DEFAULT_WAIT_SECONDS

    def prepare(self) -> Step:
        version = _find_loop(self.loop)
        return StartRun(version, run_requests.setup_for_run(version, self.inputs), self.wait)


class Judge(Tool):
    """Have your own text or code judged against a loop's rubric, without running its writer. The
    `status` is `passed` or `failed`, and the one round has a verdict and a reason for each
    criterion. Fix what failed, and call again.
    """

    title, auth = "Judge a text", EDITOR

    loop: _LoopName
    output: str = Field(description="The text to judge.")
    inputs: _Inputs
    node: str = Field("", description="One of the loop's `evaluators`. By default, the first.")
    wait: _Wait = DEFAULT_WAIT_SECONDS

    def prepare(self) -> Step:
        version = _find_loop(self.loop)
        setup = run_requests.setup_for_judging(version, self.output, self.inputs, self.node or None)
        return StartRun(version, setup, self.wait)


class GetRun(Tool):
    """Return a run's result. If the run is still in progress, wait for it first."""

    title, auth = "Get a run", READER

    run: str = Field(pattern=r"^[\w-]{1,64}$", description="The `run` from an earlier result.")
    wait: _Wait = DEFAULT_WAIT_SECONDS

    def prepare(self) -> Step:
        if not Run.objects.filter(id=self.run).exists():
            raise ApiError(404, "NOT_FOUND", f"There is no run “{self.run}”.")
        return ReadRun(self.run, self.wait)


TOOLS: dict[str, type[Tool]] = {
    "list_loops": ListLoops,
    "run_loop": RunLoop,
    "judge": Judge,
    "get_run": GetRun,
}


def _find_loop(name: str | int) -> LoopVersion:
    is_a_number = str(name).isdecimal() and not loops_with_id(str(name)).exists()
    return resolve_model(f"loop-{name}" if is_a_number else str(name), "list_loops")


def list_tools(request: HttpRequest) -> list[types.Tool]:
    """Return the tools that the caller's role may use."""
    visitor = READER(request)
    tools = [_describe(name, tool) for name, tool in TOOLS.items() if visitor.may(tool.auth.right)]
    if visitor.may(RunLoop.auth.right):
        published = loops_by_tool_name(TOOLS).items()
        tools += [_describe_published(name, find_version(row.pk)) for name, row in published]
    return tools


def _describe(name: str, tool: type[Tool]) -> types.Tool:
    schema = tool.model_json_schema()
    return types.Tool(
        name=name,
        title=tool.title,
        description=" ".join(str(getdoc(tool)).split()),
        input_schema={key: schema[key] for key in schema if key not in ("title", "description")},
        annotations=types.ToolAnnotations(read_only_hint=tool.auth is READER),
    )


def _describe_published(name: str, version: LoopVersion) -> types.Tool:
    loop = version.spec
    general = f"Runs the loop “{loop.name}”, and returns the same result as run_loop."
    return types.Tool(
        name=name,
        title=loop.name,
        description=f"{loop.description}\n\n{general}".strip(),
        input_schema=input_schema(loop),
    )


def prepare_call(request: HttpRequest, name: str, arguments: dict[str, Any]) -> Step:
    """Check the caller's right, rate limit and arguments, and return what to do."""
    tool = TOOLS.get(name, RunLoop)
    tool.auth(request)
    if name not in TOOLS:
        if (row := loops_by_tool_name(TOOLS).get(name)) is None:
            message = f"There is no tool “{name[:80]}”. list_loops lists what run_loop can run."
            raise ApiError(404, "NOT_FOUND", message)
        arguments = {"loop": f"loop-{row.pk}", "inputs": arguments}
    try:
        parsed = tool.model_validate(arguments)
    except pydantic.ValidationError as error:
        problems = [{"loc": ("arguments", *e["loc"]), "msg": e["msg"]} for e in error.errors()]
        raise ValidationError(problems) from None
    return parsed.prepare()
