"""List the public surface, one fact per line. `make promises` pins the new facts."""

import dataclasses
import inspect
import json
import re
import typing
from pathlib import Path

import click

import loopcraft
from loopcraft.agents.agent import ReplyPaths
from loopcraft.agents.body_template import VARIABLES
from loopcraft.cli import main
from loopcraft.engine.events import Event
from loopcraft.spec.json_schema import loop_schema
from tests.promises.messages import messages

PINNED = Path(__file__).with_name("pinned")
_ROOT = Path(__file__).parents[2]
_VARIABLE = re.compile(r"""["'](LOOPCRAFT_\w+|DATABASE_URL|REDIS_URL)["']""")
_PROSE = {"description", "title", "summary", "example", "examples", "tags"}


def python():
    for name in loopcraft.__all__:
        member = getattr(loopcraft, name)
        yield from _class(name, member) if inspect.isclass(member) else _function(name, member)


def _function(name, function):
    yield f"{name}()"
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, p in enumerate(parameters, start=1):
        default = "" if p.default is p.empty else f"={p.default!r}"
        suffix = "by name" if p.kind == p.KEYWORD_ONLY else f"at {position}"
        yield f"{name}({p.name}{default}) {suffix}"


def _class(name, kind):
    yield name
    yield from (
        f"{name} is a {b.__name__}" for b in kind.__mro__[1:] if b.__name__ in dir(loopcraft)
    )
    if issubclass(kind, Exception):
        return
    members = vars(kind) | inspect.get_annotations(kind)
    for key in members.keys() - _NOT_PROMISED.get(name, set()):
        if key == "__init__" and inspect.isfunction(members[key]) and not _is_a_protocol(kind):
            yield from _function(name, members[key])
        elif not key.startswith("_"):
            is_a_method = inspect.isfunction(members[key])
            yield from (
                _function(f"{name}.{key}", members[key]) if is_a_method else [f"{name}.{key}"]
            )
    yield from _nested_fields(name, kind)


# These members are internal: only LoopCraft creates or calls them.
_NOT_PROMISED = {
    "Check": {"examine_with", "options", "model_config"},
    "OptimizationReport": {"__init__"},
    "PendingApproval": {"__init__"},
    "Result": {"__init__"},
    "Round": {"__init__"},
}


def _is_a_protocol(kind):
    return typing.Protocol in kind.__bases__


def _nested_fields(path, kind):
    for part in typing.get_args(kind):
        yield from _nested_fields(path, part)
    if dataclasses.is_dataclass(kind):
        for field in dataclasses.fields(kind):
            yield f"{path}.{field.name}"
            yield from _nested_fields(f"{path}.{field.name}", field.type)


def every_command(command=main, path="loopcraft"):
    yield path, command
    for name, inner in sorted(getattr(command, "commands", {}).items()):
        yield from every_command(inner, f"{path} {name}")


def commands():
    for path, command in every_command():
        yield path
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        for position, argument in enumerate(arguments, start=1):
            yield f"{path}: argument {position}" + ("" if argument.required else " is optional")
        for option in (p for p in command.params if isinstance(p, click.Option)):
            value = "" if option.is_flag else " VALUE"
            # An option that can be repeated can also be given once.
            forms = [value, f"{value}..."] if option.multiple else [value]
            required = " is required" if option.required else ""
            for flag in (*option.opts, *option.secondary_opts):
                yield from (f"{path} {flag}{form}{required}" for form in forms)


def events():
    for kind in Event.__subclasses__():
        yield from (f"{kind.name}: {field}" for field in kind.model_fields)


def api():
    from canvas.api.rest import openapi

    yield from _operations(openapi())


def chat():
    from canvas.chat.api import api as chat_api

    yield from _operations(chat_api.get_openapi_schema(path_prefix="/v1/"))


def _operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield from _facts(f"{method.upper()} {path}", operation)
    for section in document["components"].values():
        for name, schema in section.items():
            yield from _facts(name, schema)


def mcp():
    from canvas.mcp.tools import TOOLS

    for name, tool in TOOLS.items():
        yield from _facts(name, tool.model_json_schema())


def agents():
    """Yield the variables of a body template, and where a reply is read by default."""
    yield from (f"variable {name}" for name in VARIABLES)
    yield from (f"reply {path}" for path in dataclasses.astuple(ReplyPaths()))


def environment():
    """Yield the environment variables of our own that the source names."""
    for package in ("canvas", "judges", "loopcraft"):
        for file in (_ROOT / package).rglob("*.py"):
            yield from _VARIABLE.findall(file.read_text(encoding="utf-8"))


def loop_file():
    schema = loop_schema()
    for name, part in schema.pop("$defs", {}).items():
        yield from _facts(name, part)
    yield from _facts("loop", schema)


def _facts(path, value):
    """Yield the facts in a JSON Schema or an OpenAPI operation, skipping descriptive text."""
    if isinstance(value, list):
        for item in value:
            match item:
                case {"in": _, "name": name, **rest}:
                    yield from _facts(f"{path} {name} in {item['in']}", rest)
                case {"if": {"properties": discriminator}, "then": case}:
                    [name] = (key["const"] for key in discriminator.values())
                    yield from _facts(name, case)
                case _:
                    yield from _facts(path, item)
    elif not isinstance(value, dict):
        yield f"{path} = {json.dumps(value, ensure_ascii=False)}"
    else:
        for key, inner in value.items():
            if key == "properties":
                for name, field in inner.items():
                    yield from list(_facts(f"{path}.{name}", field)) or [f"{path}.{name}"]
            elif key == "anyOf":
                yield from _facts(path, inner)
            elif key not in _PROSE:
                yield from _facts(f"{path} {key}", inner)


PARTS = {
    part.__name__: part
    for part in (python, commands, events, api, chat, mcp, agents, environment, loop_file, messages)
}


def pinned(part):
    return set((PINNED / f"{part}.txt").read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    from loopcraft.workspace import open_workspace

    open_workspace()
    for name, part in PARTS.items():
        facts = sorted(pinned(name) | set(part()))
        (PINNED / f"{name}.txt").write_text("".join(f"{f}\n" for f in facts), encoding="utf-8")
