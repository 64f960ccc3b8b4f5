import os
import shlex
import shutil
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from loopcraft.cli.terminal import json_option, one_line, print_json, print_text, say
from loopcraft.errors import UsageError

if TYPE_CHECKING:
    from loopcraft.tools.servers import Server


@click.group("tools", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the tools that generators can call, or register an MCP server."""
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.runs.registry import SERVERS

    if context.invoked_subcommand:
        return
    servers = SERVERS.all().values()
    if as_json:
        keys = ("name", "description", "only_reads", "parameters")
        print_json([{key: getattr(t, key) for key in keys} for s in servers for t in s.tools()])
    elif not servers:
        say("No tools yet. Register a server with `loopcraft tools add`.")
    for server in () if as_json else servers:
        _print(server)


@command.command("add")
@click.argument("name")
@click.argument("program", nargs=-1)
@click.option("--url", default="", help="Its address, for a server that speaks HTTP.")
@click.option("--read-only", multiple=True, metavar="TOOL", help="A tool that changes nothing.")
@click.option("--env", multiple=True, metavar="VARIABLE", help="One of ours to pass to PROGRAM.")
@click.option("--token-env", default="", metavar="VARIABLE", help="It holds the bearer token.")
@click.option("--timeout", type=click.FloatRange(0.1, 3600), default=30, help="Seconds a call.")
@click.option("--max-bytes", type=click.IntRange(100, 10**6), default=8000, help="Of a result.")
def add(
    name: str,
    program: tuple[str, ...],
    url: str,
    read_only: tuple[str, ...],
    env: tuple[str, ...],
    token_env: str,
    timeout: float,
    max_bytes: int,
) -> None:
    """Register a server: `add NAME -- PROGRAM ...`, or `add NAME --url URL`.

    It is asked for its tools now. Those that --read-only does not name count as writing.
    """
    from loopcraft.runs.registry import SERVERS
    from loopcraft.tools.servers import Server

    SERVERS.check_name(name)
    if bool(program) == bool(url):
        raise UsageError("Give either a program after “--”, or --url.")
    if url and (not url.startswith(("http://", "https://")) or "@" in url.split("/")[2]):
        raise UsageError("--url starts with http:// or https://, and holds no password.")
    if any("=" in variable for variable in (*env, token_env)):
        raise UsageError("Name the variable without its value. It is read when the server starts.")
    if program and not shutil.which(program[0]):
        raise UsageError(f"There is no program “{program[0]}”.")
    argv = program and (os.path.abspath(str(shutil.which(program[0]))), *program[1:])
    server = _listed(Server(name, argv, os.getcwd(), env, url, token_env, timeout, max_bytes))
    reads = tuple(
        tool if tool in server.listed else tool.removeprefix(f"{name}.") for tool in read_only
    )
    if unknown := [tool for tool in reads if tool not in server.listed]:
        known = ", ".join(server.listed) or "none"
        raise UsageError(f"The server has no tool “{unknown[0]}”. Its tools are: {known}.")
    _save(replace(server, only_read=reads))


@command.command("refresh")
@click.argument("name")
def refresh(name: str) -> None:
    """Ask a server for its tools again. A new one counts as writing."""
    from loopcraft.runs.registry import SERVERS

    server = _listed(SERVERS.get(name))
    _save(replace(server, only_read=tuple(t for t in server.only_read if t in server.listed)))


@command.command("remove")
@click.argument("name")
def remove(name: str) -> None:
    """Forget a server."""
    from loopcraft.runs.registry import SERVERS

    SERVERS.remove(name)
    print_text(f"Removed “{name}”.")


def _listed(server: "Server") -> "Server":
    from loopcraft.tools.servers import Session

    session = Session(server)
    try:
        return replace(server, listed=session.listed())
    finally:
        session.close()


def _save(server: "Server") -> None:
    from loopcraft.runs.registry import SERVERS

    SERVERS.save(server)
    _print(server)


def _print(server: "Server") -> None:
    print_text(f"{server.name}: {server.url or shlex.join(server.argv)}")
    for tool in server.tools():
        access = "reads" if tool.only_reads else "writes"
        print_text(f"  {one_line(tool.name):<28} {access:<7} {one_line(tool.description)[:60]}")
