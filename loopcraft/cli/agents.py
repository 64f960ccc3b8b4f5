import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from loopcraft.cli.list_group import list_group, print_list
from loopcraft.cli.output.terminal import print_text, say
from loopcraft.errors import UsageError

if TYPE_CHECKING:
    from loopcraft.agents.agent import RegisteredAgent

_FOR_ENDPOINTS = ("header", "body", "output_path", "sources_path", "cost_path")


@list_group("agents")
def command(as_json: bool) -> None:
    """List the agents that a generator can call in place of a model, or register one."""
    from loopcraft.runs.config.tool_registry import AGENTS

    agents = AGENTS.all().values()
    hint = "No agents yet. Register one with `loopcraft agents add`."
    print_list([*map(_as_json, agents)], [*map(_describe, agents)], as_json, if_none=hint)


@command.command("add")
@click.argument("name")
@click.option("--url", default="", metavar="URL", help="The address to POST each request to.")
@click.option("--function", default="", metavar="MODULE:NAME", help="A Python function.")
@click.option(
    "--max-cost",
    metavar="DOLLARS",
    help="The most that one call can cost. A dollar budget or a monthly limit needs it.",
)
@click.option("--timeout", metavar="SECONDS", help="The time limit for each call. Default: 300.")
@click.option(
    "--max-bytes",
    metavar="BYTES",
    help="The size limit of the output, and of the sources. Default: 30000.",
)
@click.option(
    "--header",
    multiple=True,
    metavar="'NAME: VALUE'",
    help="A header, which is stored encrypted. A value of $VARIABLE is read now.",
)
@click.option(
    "--body", default="", metavar="JSON", help="A template for the request's body, or @PATH."
)
@click.option("--output-path", default="", metavar="JSONPATH", help="Default: $.output.")
@click.option("--sources-path", default="", metavar="JSONPATH", help="Default: $.sources.")
@click.option("--cost-path", default="", metavar="JSONPATH", help="Default: $.cost_usd.")
def add(name: str, url: str, function: str, **options: Any) -> None:
    """Register an endpoint (--url) or a --function, replacing any agent of that name.

    By registering it, you declare that it is safe to call again: it is called in each round, and
    again after a timeout or a crash, with no approval.
    """
    from loopcraft.agents.agent import RegisteredAgent, parse_limits
    from loopcraft.runs.config.agents import parse_paths, registration_warnings, save_endpoint
    from loopcraft.runs.config.tool_registry import AGENTS
    from loopcraft.tools import functions
    from loopcraft.tools.headers import read_header_option
    from loopcraft.tools.tool import ToolUnavailable

    if bool(url) == bool(function):
        raise UsageError("Give one of: --url, --function.")
    limits = parse_limits(options["max_cost"], options["timeout"], options["max_bytes"])
    if url:
        body, paths = _read_body(options["body"]), parse_paths(options)
        agent = RegisteredAgent(name, limits, url.strip(), body_template=body, paths=paths)
        agent = save_endpoint(agent, list(map(read_header_option, options["header"])))
    elif extra := next(filter(options.get, _FOR_ENDPOINTS), None):
        raise UsageError(f"--{extra.replace('_', '-')} is only for an agent at a --url.")
    else:
        try:
            functions.load(function, os.getcwd())
        except ToolUnavailable as error:
            raise UsageError(str(error)) from None
        AGENTS.save(agent := RegisteredAgent(name, limits, function=function, folder=os.getcwd()))
    print_text(_describe(agent))
    say(
        f"Give a generator “agent: {name}”. It is called with no approval, and may be called again."
    )
    for warning in registration_warnings(agent):
        say(warning, "yellow")


def _read_body(option: str) -> str:
    from loopcraft.base.textfile import read_text, unix_newlines

    text = read_text(Path(option[1:]).expanduser()) if option.startswith("@") else option
    return unix_newlines(text).strip()


@command.command("remove")
@click.argument("name")
def remove(name: str) -> None:
    """Remove an agent. A loop that names it will not run."""
    from loopcraft.runs.config.tool_registry import AGENTS

    AGENTS.remove(name)
    print_text(f"Removed “{name}”.")


def _as_json(agent: "RegisteredAgent") -> dict[str, Any]:
    from loopcraft.engine.result import as_number

    return {
        "name": agent.name,
        "url": agent.url or None,
        "function": agent.function or None,
        **vars(agent.limits),
        "max_cost_usd": as_number(agent.limits.max_cost_usd),
        "headers": list(agent.sealed_headers),
        "body": agent.body_template or None,
        **{f"{part}_path": path for part, path in vars(agent.paths).items()},
    }


def _describe(agent: "RegisteredAgent") -> str:
    lines = [f"{agent.name}: {agent.url or agent.function}", f"  {agent.limits}"]
    return "\n".join([*lines, *(f"  header {name}" for name in agent.sealed_headers)])
