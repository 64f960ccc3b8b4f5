"""Tool calls for a local model whose chat template llama.cpp cannot read them from.

Granite writes them as a JSON list of names and arguments, and is shown only a message's text.
"""

import json
from dataclasses import replace
from typing import Any

from loopcraft.gateway.calls import Reply, Request, ToolCall


def in_text(request: Request) -> Request:
    """A schema takes the place of `tool_choice`, which such a template ignores."""
    request = replace(request, messages=list(map(_with_calls_as_text, request.messages)))
    if request.tool_choice == "none":
        return replace(request, tools=())
    if request.tool_choice == "auto":
        return request
    function = request.tools[0]["function"]
    parameters = dict(function["parameters"])
    shared = {"$defs": parameters.pop("$defs", {})}
    parts = {"name": {"const": function["name"]}, "arguments": parameters}
    call = {"type": "object", "properties": parts, "required": list(parts)}
    return replace(
        request, schema={"type": "array", "prefixItems": [call], **shared}, tool_choice="none"
    )


def _with_calls_as_text(message: dict[str, Any]) -> dict[str, Any]:
    if "tool_calls" not in message:
        return message
    functions = (call["function"] for call in message["tool_calls"])
    calls = [{"name": f["name"], "arguments": json.loads(f["arguments"])} for f in functions]
    return {"role": "assistant", "content": json.dumps(calls, ensure_ascii=False)}


def from_text(reply: Reply) -> Reply:
    try:
        said = json.loads(reply.text.strip().removeprefix("<tool_call>"))
    except (ValueError, RecursionError):
        return reply
    items = said if isinstance(said, list) else [said]
    if not items or not all(
        isinstance(i, dict) and i.keys() == {"name", "arguments"} for i in items
    ):
        return reply
    calls = (
        ToolCall(
            f"call_{number}", json.dumps(item["name"]).strip('"'), json.dumps(item["arguments"])
        )
        for number, item in enumerate(items)
    )
    return replace(reply, text="", tool_calls=tuple(calls))
