"""Find a `$ref` that leads nowhere, in a generator's output contract or in a `json` check."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from loopcraft.spec.problems import Problem
from loopcraft.spec.validation.outline import Outline

_HINT = "Define it under “$defs”, or correct the “$ref”. No other file is fetched."


def contract_reference_problems(outline: Outline, node: str) -> Iterator[Problem]:
    if message := _describe_broken_reference(outline.output_schema(node)):
        yield Problem("INVALID_VALUE", message, _HINT, ("nodes", node, "output_schema"))


def check_reference_warnings(outline: Outline, node: str) -> Iterator[Problem]:
    """Only warn, since released loop files may have one, and run until a draft reaches it."""
    for place, schema in outline.check_schemas(node):
        if message := _describe_broken_reference(schema):
            yield Problem("BROKEN_SCHEMA_REFERENCE", message, _HINT, place)


def _describe_broken_reference(schema: dict[str, Any] | None) -> str | None:
    with suppress(RecursionError):
        if schema and "$ref" in str(schema):
            # Imported here, since most loops have no schema and the import is slow.
            from judges.checks.json_schema import find_broken_reference, find_schema_error

            # Stage one reports a schema that is invalid or too deep.
            return None if find_schema_error(schema) else find_broken_reference(schema)
    return None
