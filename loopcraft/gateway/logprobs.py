"""Find the likeliest tokens at the first word of a reply's answer."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from judges.llm.probability import Alternative
from judges.llm.thinking import split_thinking
from loopcraft.base.secrets import scrub_output

# The most that Azure and Fireworks allow.
TOP_LOGPROBS = 5
_BEFORE_THE_ANSWER = re.compile(r"[\W_]*(?:answer\b[\W_]*)?", re.IGNORECASE)


class _Candidate(BaseModel):
    token: str
    # llama.cpp sends null for a probability of 0.
    logprob: float | None = None


class TokenLogprobs(_Candidate):
    top_logprobs: list[_Candidate] | None = None


class _Logprobs(BaseModel):
    content: list[TokenLogprobs] = Field(default_factory=list)


def parse_logprobs(logprobs: Any) -> tuple[TokenLogprobs, ...]:
    """Parse a choice's `logprobs` in OpenAI's protocol. Any other form counts as none."""
    with suppress(ValidationError):
        if logprobs:
            return tuple(_Logprobs.model_validate(logprobs, from_attributes=True).content)
    return ()


def answer_alternatives(
    tokens: Sequence[TokenLogprobs], text: str, *, has_thought: bool
) -> tuple[Alternative, ...]:
    """Return the alternatives at the answer's first word, or none if they cannot be known.

    Some servers list the tokens of the model's thinking too, so the answer is found from the end.
    """
    thinking, answer = split_thinking(text)
    written = "".join(token.token for token in tokens)
    start = written.rfind(answer.strip())
    if not answer.strip() or (start < 0 and (has_thought or thinking)):
        return ()
    skipped = _BEFORE_THE_ANSWER.match(written, max(start, 0))
    remaining = min(skipped.end() if skipped else 0, len(written) - 1)
    for token in tokens:
        remaining -= len(token.token)
        if remaining < 0:
            return _alternatives(token)
    return ()


def _alternatives(token: TokenLogprobs) -> tuple[Alternative, ...]:
    """Return the listed alternatives. The written token alone says nothing of its rivals."""
    listed = list(token.top_logprobs or ())
    if listed and all(candidate.token != token.token for candidate in listed):
        listed.append(token)
    return tuple(
        Alternative(scrub_output(c.token), c.logprob)
        for c in listed
        if c.logprob is not None and math.isfinite(c.logprob)
    )
