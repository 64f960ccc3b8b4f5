"""Assemble an adapter's chunks into a Reply, or into a Failure if the reply is unusable."""

import json
from collections.abc import Iterable
from io import StringIO
from typing import Any

from loopcraft.base.secrets import scrub_output
from loopcraft.gateway.adapters import quirks
from loopcraft.gateway.adapters.interface import Chunk, TokenCounts, ToolCallPart
from loopcraft.gateway.calls import Failure, Reply, Request, Thinking, ToolCall
from loopcraft.gateway.failures import incomplete_reply_failure, refusal_failure
from loopcraft.gateway.logprobs import TokenLogprobs, answer_alternatives
from loopcraft.gateway.names import local_source

_SIZE_OF_A_PART = 50


class ReplyBuilder:
    def __init__(self, request: Request) -> None:
        self.request = request
        # The number of characters so far, with an allowance for each tool call part and block.
        self.size = 0
        self._text, self._thinking, self._refusal = StringIO(), StringIO(), StringIO()
        self._parts: list[ToolCallPart] = []
        self._blocks: dict[str, list[dict[str, Any]]] = {}
        self._finish_reason: str | None = None
        self._counts = TokenCounts()
        self._tokens: list[TokenLogprobs] = []

    def add(self, chunk: Chunk) -> None:
        size = self._text.write(chunk.text)
        size += self._thinking.write(chunk.thinking) + self._refusal.write(chunk.refusal)
        for part in chunk.tool_calls:
            self._parts.append(part)
            size += len(part.arguments) + _SIZE_OF_A_PART
        for name, blocks in chunk.thinking_blocks.items():
            for block in blocks:
                if isinstance(block, dict):
                    self._blocks.setdefault(name, []).append(block)
                    size += sum(len(v) for v in block.values() if isinstance(v, str))
                    size += _SIZE_OF_A_PART
        self.size += size
        self._tokens += chunk.logprobs
        self._finish_reason = chunk.finish_reason or self._finish_reason
        self._counts = chunk.counts or self._counts

    @property
    def has_output(self) -> bool:
        return self.size > 0

    @property
    def is_empty(self) -> bool:
        """Return whether nothing arrived at all, not even a sign that the model ran."""
        ran = self._finish_reason not in (None, "stop") or self._counts.usage(has_text=False)
        return not (self.has_output or ran)

    def build(self, *, streamed: bool) -> Reply | Failure:
        request, reason = self.request, self._finish_reason
        text, refusal = self._text.getvalue(), self._refusal.getvalue()
        usage = self._counts.usage(has_text=bool(text))
        if refusal.strip() or reason == "refusal":
            return refusal_failure(request.model, refusal, usage)
        if reason == "content_filter":
            message = f"{request.model} refused to answer, or was stopped by a content filter"
            return Failure("refused", message, maybe_billed=True, cause="refusal", usage=usage)
        if reason in quirks.FAILED_FINISH_REASONS or (streamed and reason is None):
            return incomplete_reply_failure(request.model)
        cut_off = reason in quirks.CUT_OFF_FINISH_REASONS
        if usage and quirks.may_hide_truncation(request):
            cut_off |= usage.output_tokens >= request.token_limit
        calls = _join_tool_calls(self._parts) if request.tools else ()
        # Thinking that was taken out of the text leaves blank lines behind.
        text = text.lstrip() if self._thinking.tell() else text
        # So does the empty thinking block with which a local model is told not to think.
        text = text.lstrip("\n") if local_source(request.model) else text
        thinking, logprobs = self._build_thinking(has_calls=bool(calls)), None
        if request.logprobs:
            logprobs = answer_alternatives(self._tokens, text, has_thought=thinking is not None)
        return Reply(scrub_output(text), cut_off, usage, calls, thinking, logprobs)

    def _build_thinking(self, *, has_calls: bool) -> Thinking | None:
        text = self._thinking.getvalue()
        if not (text.strip() or self._blocks or self._counts.thinking > 0):
            return None
        blocks = {}
        # The blocks are large, and are needed only to continue after a tool call.
        if has_calls:
            joined = {name: _join_blocks(pieces) for name, pieces in self._blocks.items()}
            blocks = json.loads(scrub_output(json.dumps(joined, ensure_ascii=False)))
        return Thinking(scrub_output(text), self._counts.thinking, blocks)


def _join_blocks(pieces: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join thinking blocks. OpenRouter streams one in pieces that share a type and an index."""
    blocks: list[dict[str, Any]] = []
    texts: dict[tuple[int, str], list[str]] = {}
    for piece in pieces:
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(piece.get("type")))
        last = blocks[-1] if blocks else {}
        is_same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if key is None or not is_same or last.get("signature"):
            blocks.append(dict(piece))
            continue
        text = texts.setdefault((len(blocks) - 1, key), [str(last.get(key) or "")])
        text.append(str(piece.get(key) or ""))
        last.update({name: value for name, value in piece.items() if value})
    for (position, key), text in texts.items():
        blocks[position][key] = "".join(text)
    return blocks


def _join_tool_calls(parts: Iterable[ToolCallPart]) -> tuple[ToolCall, ...]:
    """Join streamed parts into complete tool calls.

    Some servers give every call the index 0, so a new id also starts a new call.
    """
    calls: list[tuple[str, list[ToolCallPart]]] = []
    latest: dict[int, int] = {}
    for part in parts:
        if part.index not in latest or (part.id and part.id != calls[latest[part.index]][0]):
            latest[part.index] = len(calls)
            calls.append((part.id or f"call_{len(calls)}", []))
        calls[latest[part.index]][1].append(part)
    return tuple(
        ToolCall(
            scrub_output(call_id),
            scrub_output(next((part.name for part in own if part.name), "")),
            scrub_output("".join(part.arguments for part in own)),
        )
        for call_id, own in calls
    )
