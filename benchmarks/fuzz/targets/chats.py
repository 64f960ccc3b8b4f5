"""The messages of a request to the OpenAI-compatible API. Importing this needs a workspace."""

from collections.abc import Sequence
from random import Random

from pydantic import TypeAdapter

from benchmarks.fuzz.mutations import mutate_value
from canvas.chat.inputs import bind_messages
from canvas.chat.messages import Message
from canvas.chat.response_items import Item, Reference, messages_of
from loopcraft.spec.inputs import bind_inputs
from loopcraft.spec.parsing import parse
from loopcraft.spec.validation import validate

_FILE = {"filename": "a.txt", "file_data": "data:text/plain;base64,Q2Fmw6k="}
MESSAGES = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "file", "file": _FILE}]},
    {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]},
    {"role": "tool", "content": "</user>"},
]
ITEMS = [
    {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "name": "f", "arguments": "{}"},
    {"type": "function_call_output", "output": [{"type": "input_file", **_FILE}]},
]
_LOOP = validate(
    parse(
        "loopcraft: 1\ninputs: {task: {}, history: {default: ''}}\n"
        "nodes: {write: {kind: generator, prompt: '{{ history }} {{ task }}'}}"
    )
)
_MESSAGES, _ITEMS = TypeAdapter(list[Message]), TypeAdapter(list[Item])


def chat_messages(random: Random, size: int) -> None:
    _bind(_MESSAGES.validate_python(mutate_value(MESSAGES, random, size)))


def response_items(random: Random, size: int) -> None:
    items = _ITEMS.validate_python(mutate_value(ITEMS, random, size))
    # A reference is looked up in the database, and not parsed.
    _bind(messages_of([item for item in items if not isinstance(item, Reference)], "a"))


def _bind(messages: Sequence[Message]) -> None:
    bind_inputs(_LOOP, bind_messages(_LOOP, messages, {})[0])
