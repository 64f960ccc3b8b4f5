"""OpenAI's Responses protocol, for text."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from canvas.api.errors import ApiError, openai_error_body
from canvas.api.streams import format_event
from canvas.chat.answers import MESSAGE_PREFIX, RESPONSE_PREFIX, Answer
from canvas.chat.messages import Instructions, Message
from canvas.chat.request import ChatRequest
from canvas.chat.response_items import Item, conversation_until, messages_of
from loopcraft.engine.events import CallCompleted
from loopcraft.runs.queries.history import load_history

_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}


def _as_items(value: Any) -> Any:
    return [{"role": "user", "content": value}] if isinstance(value, str) else value


class TextOptions(BaseModel):
    format: dict[str, Any] | None = None


class ResponseRequest(ChatRequest):
    input: Annotated[list[Item], BeforeValidator(_as_items), Field(min_length=1)]
    instructions: str | None = None
    text: TextOptions | None = None
    previous_response_id: str | None = None
    conversation: Any = None

    def all_messages(self, caller: str) -> list[Message]:
        if self.conversation:
            advice = "Send the earlier messages in “input”, or use “previous_response_id”."
            raise ApiError(400, "UNSUPPORTED", f"There are no stored conversations. {advice}")
        system = (
            [Instructions(role="system", content=self.instructions)] if self.instructions else []
        )
        previous = self.previous_response_id
        earlier = conversation_until(previous, caller) if previous else []
        return [*system, *earlier, *messages_of(self.input, caller)]

    def requested_format(self) -> Any:
        return self.text.format if self.text else None

    def format_answer(self, answer: Answer) -> dict[str, Any]:
        reason = _INCOMPLETE_REASONS.get(answer.finish_reason)
        status = "incomplete" if reason else "completed"
        part = (
            {"type": "refusal", "refusal": answer.refusal}
            if answer.text is None
            else {"type": "output_text", "text": answer.text, "annotations": [], "logprobs": []}
        )
        message = {"type": "message", "role": "assistant", "status": status, "content": [part]}
        return {
            "id": RESPONSE_PREFIX + answer.run,
            "object": "response",
            "created_at": answer.created,
            "model": self.model,
            "status": status,
            "error": None,
            "incomplete_details": {"reason": reason} if reason else None,
            "instructions": self.instructions,
            "previous_response_id": self.previous_response_id,
            "output": [{"id": MESSAGE_PREFIX + answer.run, **message}],
            "text": {"format": self.requested_format() or {"type": "text"}},
            "tools": [],
            "tool_choice": "none",
            "parallel_tool_calls": False,
            "user": self.tags.user or None,
            "metadata": self.tags.metadata,
            "usage": _usage(answer),
            "loopcraft": self.summary(answer),
        }

    def stream_answer(self, answer: Answer) -> Iterator[str]:
        for number, (kind, fields) in enumerate(_events(self.format_answer(answer))):
            yield _format(f"response.{kind}", number, fields)

    def stream_error(self, error: ApiError) -> str:
        # The protocol has the details at the top, but OpenAI's own clients look under `error`.
        body = openai_error_body(error.status, error.to_list())
        return _format("error", 0, body["error"] | body)


def _usage(answer: Answer) -> dict[str, Any]:
    replies = [event for event in load_history(answer.run) if isinstance(event, CallCompleted)]
    cached = sum(reply.charge.usage.cached_tokens for reply in replies)
    thinking = sum(reply.thinking.tokens for reply in replies if reply.thinking)
    return {
        "input_tokens": answer.input_tokens,
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": answer.output_tokens,
        "output_tokens_details": {"reasoning_tokens": thinking},
        "total_tokens": answer.input_tokens + answer.output_tokens,
    }


def _events(response: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the events that build up a response, with its whole text in one delta."""
    [item] = response["output"]
    [part] = item["content"]
    kind, key = part["type"], "refusal" if part["type"] == "refusal" else "text"
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    begun = response | dict.fromkeys(("usage", "incomplete_details"))
    begun |= {"status": "in_progress", "output": []}
    empty_item = item | {"status": "in_progress", "content": []}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    yield "output_item.added", {"output_index": 0, "item": empty_item}
    yield "content_part.added", place | {"part": part | {key: ""}}
    yield f"{kind}.delta", place | {"delta": part[key], "logprobs": []}
    yield f"{kind}.done", place | {key: part[key], "logprobs": []}
    yield "content_part.done", place | {"part": part}
    yield "output_item.done", {"output_index": 0, "item": item}
    yield response["status"], {"response": response}


def _format(kind: str, number: int, fields: dict[str, Any]) -> str:
    return f"event: {kind}\n{format_event(fields | {'type': kind, 'sequence_number': number})}"
