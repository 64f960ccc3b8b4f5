"""OpenAI's Chat Completions protocol."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from canvas.api.errors import ApiError, openai_error_body
from canvas.api.streams import format_event
from canvas.chat.answers import COMPLETION_PREFIX, Answer
from canvas.chat.messages import Message
from canvas.chat.request import ChatRequest


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class CompletionRequest(ChatRequest):
    messages: list[Message] = Field(min_length=1)
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = 1
    response_format: Any = None
    # The older names of `tools` and `tool_choice`.
    functions: list[Any] | None = None
    function_call: Any = None

    def all_messages(self, caller: str) -> list[Message]:
        return self.messages

    def requested_format(self) -> Any:
        match self.response_format:
            case {"type": "json_schema", "json_schema": dict(details)}:
                return details | {"type": "json_schema"}
        return self.response_format

    def offered_tools(self) -> tuple[list[Any], Any]:
        tools = [*(self.tools or ()), *(self.functions or ())]
        return tools, self.tool_choice or self.function_call

    def ignored_fields(self) -> list[str]:
        ignored = super().ignored_fields()
        if self.output_schema is None and self.response_format not in (None, {"type": "text"}):
            ignored.append("response_format")
        return ignored

    def format_answer(self, answer: Answer) -> dict[str, Any]:
        message = {"role": "assistant", "content": answer.text, "refusal": answer.refusal}
        choice = {"message": message, "finish_reason": answer.finish_reason, "logprobs": None}
        return {
            "id": COMPLETION_PREFIX + answer.run,
            "object": "chat.completion",
            "created": answer.created,
            "model": self.model,
            "choices": [{"index": 0, **choice}],
            "usage": {
                "prompt_tokens": answer.input_tokens,
                "completion_tokens": answer.output_tokens,
                "total_tokens": answer.input_tokens + answer.output_tokens,
            },
            "loopcraft": self.summary(answer),
        }

    def stream_answer(self, answer: Answer) -> Iterator[str]:
        chunk = self.format_answer(answer)
        chunk["object"] = "chat.completion.chunk"
        [choice], usage = chunk.pop("choices"), chunk.pop("usage")
        for delta, finish_reason in ((choice["message"], None), ({}, answer.finish_reason)):
            yield format_event(
                chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}
            )
        if self.stream_options and self.stream_options.include_usage:
            yield format_event(chunk | {"choices": [], "usage": usage})
        yield "data: [DONE]\n\n"

    def stream_error(self, error: ApiError) -> str:
        return format_event(openai_error_body(error.status, error.to_list()))
