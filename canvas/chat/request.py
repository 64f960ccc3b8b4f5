"""What the two chat protocols share: tools, the requested format, and the caller's labels."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from canvas.api.errors import ApiError
from canvas.api.files import InputValue
from canvas.api.run_tags import Tags
from canvas.chat.answers import Answer
from canvas.chat.messages import Message
from judges.checks.json_schema import find_broken_reference, find_schema_error
from loopcraft.spec.limits import MAX_DEPTH
from loopcraft.spec.loop import Loop
from loopcraft.spec.output_contract import Schema, with_output_contract

MAX_SCHEMA_CHARACTERS = 100_000
_ANY_OBJECT = {"type": "object"}


class ChatRequest(BaseModel):
    """A request in one of OpenAI's protocols. A field that is not declared is ignored."""

    model_config = ConfigDict(extra="allow")

    model: str
    stream: bool | None = False
    tools: list[Any] | None = None
    tool_choice: Any = None
    # Apps send these two in many shapes, and none is a reason to refuse a request.
    user: Any = None
    metadata: Any = None
    # An extension to OpenAI's protocols: values for any of the loop's inputs, by name.
    inputs: dict[str, InputValue] = Field(default_factory=dict)

    @abstractmethod
    def all_messages(self, caller: str) -> list[Message]:
        """Return the messages, with those of the caller's earlier requests that this one names."""

    @abstractmethod
    def requested_format(self) -> Any:
        """Return the format as the Responses API writes it, with `type` beside `schema`."""

    @abstractmethod
    def format_answer(self, answer: Answer) -> dict[str, Any]: ...

    @abstractmethod
    def stream_answer(self, answer: Answer) -> Iterator[str]: ...

    @abstractmethod
    def stream_error(self, error: ApiError) -> str: ...

    def offered_tools(self) -> tuple[list[Any], Any]:
        """Return the caller's tools, and its choice among them."""
        return self.tools or [], self.tool_choice

    def refuse_forced_call(self) -> None:
        tools, choice = self.offered_tools()
        if tools and _forces_a_call(choice):
            raise ApiError(
                400,
                "UNSUPPORTED",
                "A loop answers with text and never calls your tools, so a call cannot be forced. "
                "Set tool_choice to “auto”. For structured output, ask for a JSON Schema format.",
            )

    @cached_property
    def output_schema(self) -> Schema | None:
        match self.requested_format():
            case {"type": "json_schema", "schema": dict(schema)}:
                return schema
            case {"type": "json_schema" | "json_object"}:
                return _ANY_OBJECT
        return None

    def check_output_schema(self, loop: Loop) -> None:
        if (schema := self.output_schema) is None:
            return
        if _depth(schema) > MAX_DEPTH or len(json.dumps(schema)) > MAX_SCHEMA_CHARACTERS:
            limits = f"{MAX_SCHEMA_CHARACTERS:,} characters, nested {MAX_DEPTH} deep"
            raise ApiError(400, "TOO_LARGE", f"The requested JSON Schema may have up to {limits}.")
        contracts = (
            n.output_schema for n in with_output_contract(loop, schema).generators.values()
        )
        for contract in filter(None, [schema, *contracts]):
            if problem := find_schema_error(contract) or find_broken_reference(contract):
                raise ApiError(400, "INVALID_SCHEMA", f"The format cannot be used. {problem}")

    @cached_property
    def tags(self) -> Tags:
        """Return `user` and `metadata` as text. One that is past its limits is left out."""
        metadata = self.metadata
        if isinstance(metadata, dict):
            metadata = {key: _as_text(value) for key, value in metadata.items()}
        given = {"user": self.user and _as_text(self.user), "metadata": metadata}
        try:
            return Tags.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            wrong = {problem["loc"][0] for problem in error.errors()}
            return Tags.model_validate({k: v for k, v in given.items() if v and k not in wrong})

    def ignored_fields(self) -> list[str]:
        ignored = [name for name, value in (self.model_extra or {}).items() if value is not None]
        for name in Tags.model_fields:
            if getattr(self, name) and not getattr(self.tags, name):
                ignored.append(name)
        return ["tools", *ignored] if self.offered_tools()[0] else ignored

    def summary(self, answer: Answer) -> dict[str, Any]:
        """Return the response's `loopcraft` field."""
        tools = [name for tool in self.offered_tools()[0] if (name := _tool_name(tool))]
        return answer.summary | {"ignored": self.ignored_fields(), "ignored_tools": tools}


def _forces_a_call(choice: Any) -> bool:
    match choice:
        case None | "auto" | "none" | {"type": "auto" | "none"}:
            return False
        case {"mode": "auto"} | {"allowed_tools": {"mode": "auto"}}:
            return False
    return True


def _tool_name(tool: Any) -> str | None:
    match tool:
        case {"function": {"name": name}} | {"custom": {"name": name}} | {"name": name}:
            return str(name)
        case {"type": kind}:
            return str(kind)
    return None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _depth(value: Any) -> int:
    """Return how deep JSON is nested, without recursion."""
    depth, level = 0, [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [item for c in containers for item in (c.values() if isinstance(c, dict) else c)]
    return depth
