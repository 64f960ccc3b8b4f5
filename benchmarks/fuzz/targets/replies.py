"""What a model or an agent answers."""

import asyncio
import json
from collections.abc import Iterator
from random import Random
from unittest.mock import patch

from benchmarks.fuzz.mutations import mutate, mutate_json, mutate_one_of, mutate_value
from judges.llm.claims import read_claims, split_claims
from judges.llm.probability import read_probability
from judges.llm.prompt import Material
from judges.llm.rating import BEST, WORST, read_rating
from judges.llm.replies import read_verdicts
from judges.rubric.criteria import Question, Support
from loopcraft.agents.agent import ReplyPaths
from loopcraft.agents.replies import read_reply
from loopcraft.errors import UsageError
from loopcraft.gateway.adapters import openai
from loopcraft.gateway.adapters.interface import Call
from loopcraft.gateway.adapters.raw_reply import parse_omitted_fields
from loopcraft.gateway.calls import Reply, Request
from loopcraft.gateway.connections.endpoints import Endpoint
from loopcraft.gateway.logprobs import answer_alternatives, parse_logprobs
from loopcraft.gateway.replies import ReplyBuilder
from loopcraft.sdk.loop_prompt import read_document

VERDICTS = (
    '{"verdicts": [{"id": "a", "reason": "It says \\"so\\".", "evidence": ["x"], "verdict": "pass",'
    ' "confidence": "90%"}, {"id": "tone", "verdict": 1, "section": 2.5}]}',
    "<think>Hm.</think>So a is met:\n```json\n{verdicts: {a: pass, // sure\n 'tone': 'good',}}```",
    '"[{\\"id\\": \\"A\\", \\"verdict\\": true}, {\\"id\\": \\"tone\\", \\"verdict\\": 0}]"',
)
RATINGS = (
    '{"reason": "Dry.", "suggestions": ["x"], "dimensions": {"tone": "7/10"}, "score": "8 / 10"}',
    'Mine: {"rating": {"score": 7.5, "out_of": 10, "dimensions": {"Tone": {"score": 3}}}}',
)
CLAIMED = ("# Hours\nDear Dr. Ng,\n\nIt opened in 1932. **It shuts** at 5 p.m.\n1. 月曜。休み",)
CLAIMS = {"verdicts": [{"id": "claim-1", "evidence": "opened … 1932", "verdict": "pass"}]}
DRAFTED_LOOP = {
    "name": "Reply",
    "inputs": [{"name": "The ticket", "description": "What they wrote"}],
    "prompt": "Answer {the_ticket} for {{ customer }}.",
    "checklist": ["Under 100 words", "- Does it apologise?"],
}
LOGPROBS = {
    "content": [
        {"token": "**", "logprob": -0.5},
        {
            "token": "Yes",
            "logprob": -0.1,
            "top_logprobs": [{"token": "Yes", "logprob": -0.1}, {"token": " no", "logprob": -3}],
        },
    ]
}
COMPLETION = {
    "choices": [
        {
            "delta": {
                "content": [{"type": "text", "text": "é"}, {"type": "thinking", "thinking": []}],
                "refusal": "",
                "reasoning": "Hm.",
                "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Hm."}],
                "tool_calls": [{"index": 0, "id": "a", "function": {"name": "f", "arguments": {}}}],
            },
            "finish_reason": "stop",
        }
    ],
    "usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {}},
}
AGENT_REPLY = {
    "output": "Café",
    "cost_usd": 0.01,
    "sources": ["a", {"page_content": "b", "metadata": {"source": "c.md"}}],
}
_QUESTIONS = (Question(id="a", ask="?"), Question(id="tone", ask="?", scale=("bad", "good")))


def _reply(choices: tuple[str, ...], random: Random, size: int) -> tuple[str, str]:
    """Return a mutated reply, and the text that it judges."""
    reply, judged = (mutate(random.choice(choices), random, size) for _ in range(2))
    return reply, random.choice(("", judged))


def verdicts(random: Random, size: int) -> None:
    reply, judged = _reply(VERDICTS, random, size)
    for verdict in read_verdicts(reply, _QUESTIONS, cut_off=False, judged=judged):
        assert 0 <= verdict.score <= 1 and 0 <= (verdict.confidence or 0) <= 1
        f"{verdict.reason}{verdict.evidence}{verdict.section}".encode()


def rating(random: Random, size: int) -> None:
    reply, judged = _reply(RATINGS, random, size)
    read = read_rating(reply, ["tone"], cut_off=False, judged=judged)
    assert all(WORST <= score <= BEST for score in (read.score, *read.dimensions.values()))
    "".join((read.reason, *read.suggestions)).encode()


def claims(random: Random, size: int) -> None:
    draft, source = (mutate_one_of(CLAIMED, random, size) for _ in range(2))
    found = split_claims(draft)
    assert all(claim in draft for claim in found)
    criterion, material = (
        Support(id="a", supported_by=("notes",)),
        Material(draft, {"notes": source}),
    )
    read_claims(mutate_json(CLAIMS, random, size), criterion, found[:1], material, cut_off=False)


def drafted_loop(random: Random, size: int) -> None:
    document = read_document(mutate_json(DRAFTED_LOOP, random, size), cut_off=False)
    json.dumps(document, ensure_ascii=False).encode()


def logprobs(random: Random, size: int) -> None:
    tokens = parse_logprobs(mutate_value(LOGPROBS, random, size))
    text = random.choice(("**Yes", mutate_one_of(["<think>a</think>**Yes"], random, size)))
    assert 0 <= read_probability(answer_alternatives(tokens, text, has_thought=False)) <= 1


class _Response:
    """A successful HTTP response whose body arrives in pieces."""

    is_success = True

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces

    async def read_piece(self) -> bytes:
        return next(self._pieces, b"")

    def close(self) -> None:
        pass


def event_stream(random: Random, size: int) -> None:
    events = (json.dumps(COMPLETION), mutate_json(COMPLETION, random, size), "[DONE]")
    body = "".join(f": ping\r\ndata: {event}\r\n\r\n" for event in events).encode()
    parse_omitted_fields(body)
    step = random.choice((7, 100, 2**16))
    response = _Response(body[start : start + step] for start in range(0, len(body), step))
    builder = ReplyBuilder(Request("openai/a", [], 100, tools=({},)))
    with patch.object(openai, "send", return_value=response):
        asyncio.run(_read_stream(builder))
    if isinstance(reply := builder.build(streamed=True), Reply):
        "".join([reply.text, *(call.arguments for call in reply.tool_calls)]).encode()


async def _read_stream(builder: ReplyBuilder) -> None:
    call = Call("openai/a", {}, Endpoint("openai", "", ""), 1, stream=True, max_reply_bytes=0)
    try:
        async for chunk in openai.complete(call):
            builder.add(chunk)
    except (ValueError, RecursionError) as error:
        # The client reports these as a reply that is not in the protocol.
        raise UsageError(str(error)) from None


def agent_reply(random: Random, size: int) -> None:
    reply = read_reply("a", mutate_value(AGENT_REPLY, random, size), ReplyPaths(), 100_000)
    assert reply.cost_usd is None or reply.cost_usd >= 0
    "".join([reply.text, *(p.text + p.label for p in reply.sources or ())]).encode()
