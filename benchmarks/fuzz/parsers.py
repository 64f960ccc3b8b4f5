"""Run a parser on one mutated input. It must return a storable value or raise its own error."""

from collections.abc import Callable
from random import Random

import chardet
from pydantic import ValidationError

from benchmarks.fuzz.targets import chats, drafts, files, loops, replies
from canvas.api.errors import ApiError
from judges.llm.answers import UnreadableReply
from loopcraft.agents.replies import UnusableReply
from loopcraft.errors import UsageError
from loopcraft.spec.conditions import InvalidCondition
from loopcraft.tables import delimited, records, workbook

# Imported before the first input, so that import time does not count against an input's limit.
_READERS = (chardet, delimited, records, workbook)
_BAD_REQUEST = (ValidationError, ApiError, UsageError)

# Each parser's target, and the errors with which it may refuse an input.
PARSERS: dict[str, tuple[Callable[[Random, int], None], tuple[type[Exception], ...]]] = {
    "loop files": (loops.loop_file, (UsageError,)),
    "conditions": (loops.condition, (InvalidCondition,)),
    "templates": (loops.template, ()),
    "pasted lists": (loops.pasted_list, ()),
    "document patterns": (loops.document_pattern, ()),
    "JSON paths": (loops.json_path, (UsageError,)),
    "body templates": (loops.body_template, (UsageError,)),
    "verdicts": (replies.verdicts, (UnreadableReply,)),
    "ratings": (replies.rating, (UnreadableReply,)),
    "claims": (replies.claims, (UnreadableReply,)),
    "drafted loops": (replies.drafted_loop, (UnreadableReply,)),
    "logprobs": (replies.logprobs, (UnreadableReply,)),
    "event streams": (replies.event_stream, (UsageError,)),
    "agent replies": (replies.agent_reply, (UnusableReply,)),
    "prose and Markdown": (drafts.prose, ()),
    "numbers and dates": (drafts.numbers, ()),
    "citations": (drafts.citations, ()),
    "JSON and YAML drafts": (drafts.structured_data, ()),
    "expected answers": (drafts.expected_answer, (UsageError,)),
    "guardrails": (drafts.guardrails, ()),
    "diffs": (drafts.diff, ()),
    "tables": (files.table, (UsageError,)),
    "nested records": (files.nested_records, (UsageError,)),
    "workbooks": (files.workbook, (UsageError,)),
    "HTML": (files.html, (UsageError,)),
    "passages": (files.passages, ()),
    "search terms": (files.search_terms, ()),
    "chat messages": (chats.chat_messages, _BAD_REQUEST),
    "Responses items": (chats.response_items, _BAD_REQUEST),
}


def parses(parser: str, seed: int, number: int, size: int) -> bool:
    """Return whether the input parses, or False if it is properly refused. Raising is a failure."""
    attempt, refusals = PARSERS[parser]
    try:
        attempt(Random(f"{parser} {seed} {number}"), size)
    except refusals as refusal:
        # A reader that catches everything would report the memory limit as a damaged file.
        if isinstance(refusal.__context__, MemoryError):
            raise refusal.__context__ from None
        return False
    return True
