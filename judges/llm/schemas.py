"""Build JSON Schemas for model replies.

The exact form bounds lengths and numbers, which small models need. Hosted providers reject those
keywords, so they get the looser form.
"""

from collections.abc import Iterable
from typing import Any

from judges.text.passages import split_passages

Schema = dict[str, Any]

MAX_QUOTE_LENGTH = 120
MAX_QUOTE_CHOICES = 20


def object_schema(properties: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def string_schema(max_length: int, *, exact: bool, min_length: int = 1) -> Schema:
    return {"type": "string"} | (
        {"minLength": min_length, "maxLength": max_length} if exact else {}
    )


def enum_schema(choices: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(choices)}


def quote_schema(text: str, *, exact: bool) -> Schema:
    """Return a schema for a quote from the text, or "".

    Left free, a small model quotes the wrong text. So the exact form lists the opening words of
    each sentence, unless there are too many.
    """
    if not exact:
        return {"type": "string"}
    quotes = dict.fromkeys(map(_opening, split_passages(text)))
    if len(quotes) > MAX_QUOTE_CHOICES:
        return string_schema(MAX_QUOTE_LENGTH, exact=exact, min_length=0)
    return enum_schema(["", *quotes])


def _opening(passage: str) -> str:
    if len(passage) <= MAX_QUOTE_LENGTH:
        return passage
    return passage[:MAX_QUOTE_LENGTH].rsplit(maxsplit=1)[0]


def fraction_schema(*, exact: bool) -> Schema:
    """Return a schema for 0 to 1. llama.cpp cannot bound a number, so the exact form is an enum."""
    tenths = [0, *(n / 10 for n in range(1, 10)), 1]
    return {"type": "number"} | ({"enum": tenths} if exact else {})


def string_list_schema(max_items: int, *, exact: bool, min_items: int = 0) -> Schema:
    bounds = {"minItems": min_items, "maxItems": max_items} if exact else {}
    return {"type": "array", "items": string_schema(200, exact=exact)} | bounds
