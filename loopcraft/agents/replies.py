"""Read the output, the cost and the sources from an agent's reply."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from jsonpath import JSONPathError

from judges.checks.json_paths import select_values
from judges.rubric.sources import MAX_LABEL_BYTES, Passage
from judges.text.regexes import SlowRegex
from judges.text.surrogates import replace_surrogates
from loopcraft.agents.agent import ReplyPaths
from loopcraft.agents.body_template import as_text
from loopcraft.agents.calls import MAX_SOURCES, AgentReply
from loopcraft.base.money import round_up
from loopcraft.base.secrets import scrub_error, scrub_output
from loopcraft.gateway.calls import Cause

_MAX_COST_USD = 1_000_000
# The keys that may hold a source's text and its name. The last of each is LangChain's.
_TEXT_KEYS, _NAME_KEYS = ("text", "content", "page_content"), ("title", "name", "url", "source")


class UnusableReply(Exception):
    """The message continues a sentence that starts with the agent's name."""

    def __init__(self, message: str, cause: Cause = "protocol") -> None:
        super().__init__(message)
        self.cause = cause


def read_reply(name: str, reply: Any, paths: ReplyPaths, max_bytes: int) -> AgentReply:
    """Read a reply that has been parsed from JSON. Raises UnusableReply."""
    output = scrub_output(reply if isinstance(reply, str) else _read_output(reply, paths.output))
    if (size := len(output.encode())) > max_bytes:
        message = f"wrote {size:,} bytes, and its size limit is {max_bytes:,}"
        raise UnusableReply(message, "too_large")
    sources, is_cut = None, False
    if found := _select(paths.sources, reply):
        items = [
            item for value in found for item in (value if isinstance(value, list) else [value])
        ]
        sources, is_cut = _read_sources(name, items, max_bytes)
    cost = _read_cost(reply, paths.cost)
    return AgentReply(output, False, None, cost_usd=cost, sources=sources, has_cut_sources=is_cut)


def excerpt(text: str) -> str:
    """Return the start of what an agent said, on one line and without secrets."""
    line = " ".join(scrub_error(replace_surrogates(text[:20_000])).split())
    return line[:300].rstrip(". ") or "nothing"


def _select(path: str, reply: Any) -> list[Any]:
    try:
        return [value for value in select_values(path, reply).values() if value is not None]
    except (JSONPathError, RecursionError, SlowRegex):
        raise UnusableReply(f"sent a reply that is too deep or slow to search for {path}") from None


def _read_output(reply: Any, path: str) -> str:
    found = _select(path, reply)
    if len(found) > 1:
        raise UnusableReply(f"replied with {len(found)} values at {path}, and not with one")
    if not found:
        raise UnusableReply(f"replied with nothing at {path} (it sent {excerpt(as_text(reply))})")
    return as_text(found[0])


def _read_cost(reply: Any, path: str) -> Decimal | None:
    """Return the sum of the costs at the path, or None if there are none."""
    if not (found := _select(path, reply)):
        return None
    with suppress(ArithmeticError):
        costs = [Decimal(str(value)) for value in found]
        if all(0 <= cost <= _MAX_COST_USD for cost in costs):
            return round_up(sum(costs, Decimal(0)))
    sent = excerpt(as_text(found[0] if len(found) == 1 else found))
    raise UnusableReply(f"replied with a cost that is not a number of dollars (it sent {sent})")


def _read_sources(name: str, items: list[Any], max_bytes: int) -> tuple[tuple[Passage, ...], bool]:
    """Return the sources that fit the limits, and whether any text was left out."""
    passages: list[Passage] = []
    remaining = max_bytes
    for item in items:
        title, text = _title_and_text(item)
        if not text.strip():
            continue
        if len(passages) == MAX_SOURCES:
            return tuple(passages), True
        encoded = scrub_output(text).encode()
        if kept := encoded[:remaining].decode(errors="ignore"):
            passages.append(Passage(name, kept, scrub_output(title)[:MAX_LABEL_BYTES]))
        if (remaining := remaining - len(encoded)) < 0:
            return tuple(passages), True
    return tuple(passages), False


def _title_and_text(item: Any) -> tuple[str, str]:
    """Return a source's title and text. An object with no known text key is all text."""
    if not isinstance(item, dict):
        return "", as_text(item)
    metadata = item.get("metadata")
    fields = (metadata if isinstance(metadata, dict) else {}) | item
    title = next((fields[key] for key in _NAME_KEYS if fields.get(key)), "")
    return as_text(title), as_text(next((item[key] for key in _TEXT_KEYS if key in item), item))
