"""Warn of a `$ref` that leads nowhere, in a generator's output contract or in a `json` check.

It is not an error, since such a loop runs until a draft reaches that part of the schema.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from loopcraft.spec.problems import Problem
from loopcraft.spec.validation.outline import Outline


def reference_warnings(outline: Outline, node: str) -> Iterator[Problem]:
    for place, schema in outline.schemas(node):
        if message := _describe_broken_reference(schema):
            hint = "Define it under “$defs”, or correct the “$ref”. No other file is fetched."
            yield Problem("BROKEN_SCHEMA_REFERENCE", message, hint, place)


def _describe_broken_reference(schema: dict[str, Any]) -> str | None:
    with suppress(RecursionError):
        if "$ref" in str(schema):
            # Imported here, since most loops have no schema and the import is slow.
            from judges.checks.json_schema import find_broken_reference, find_schema_error

            # Validation reports a schema that is invalid or too deep.
            return None if find_schema_error(schema) else find_broken_reference(schema)
    return None
