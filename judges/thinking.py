"""Reasoning models think aloud before they answer. Only the answer counts."""

import re

_THINKING = re.compile(r"\A(?:\s*<(think|thinking)>.*?(?:</\1>\s*|\Z))+", re.DOTALL | re.IGNORECASE)


def without_thinking(reply: str) -> str:
    """The reply after its leading <think> block. A block that never closes leaves nothing."""
    return _THINKING.sub("", reply, count=1)
