"""Checks on the shape of a draft: a pattern, or JSON."""

import json
from collections.abc import Mapping
from typing import Any, NoReturn

import regex
from pydantic import Field, field_validator, model_validator

from judges.checks.base import Check, CheckError, Finding
from judges.checks.counts import Count
from judges.fields import fault

REGEX_SECONDS = 2
_FENCED = regex.compile(r"(`{3,}+)[\w-]*+[ \t]*+\r?\n?(.*?)\1", regex.DOTALL)


class Regex(Count):
    name, title = "regex", "Matches a pattern"
    unit, units = "match", "matches"

    pattern: str = Field(min_length=1, title="Pattern")
    min: int | None = Field(1, ge=0, title="At least")

    @model_validator(mode="before")
    @classmethod
    def _none_means_none(cls, data: Any) -> Any:
        # “max: 0” forbids the pattern, which the default “min: 1” would contradict.
        if isinstance(data, Mapping) and str(data.get("max")) == "0":
            return {"min": 0, **data}
        return data

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            regex.compile(pattern)
        except (regex.error, RecursionError, OverflowError, ValueError) as error:
            raise fault(
                f"The pattern is not a regular expression: {error}.",
                "Put a backslash before a bracket or a sign that you mean literally.",
            ) from None
        return pattern

    def describe(self) -> str:
        return f"{super().describe()} of the pattern {self.pattern}"

    def count(self, draft: str) -> int:
        try:
            return len(regex.findall(self.pattern, draft, timeout=REGEX_SECONDS))
        except TimeoutError:
            raise CheckError(
                f"its pattern ran for more than {REGEX_SECONDS} seconds; simplify it"
            ) from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _validator(schema: dict[str, Any]) -> Any:
    # Imported here, since most loops have no schema and the import is slow.
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    kind = validators.validator_for(schema, default=Draft202012Validator)
    # An empty registry, so that a remote $ref is never fetched.
    return kind(schema, registry=Registry())


class Json(Check):
    name, title = "json", "Valid JSON"

    json_schema: dict[str, Any] | None = Field(None, alias="schema", title="JSON Schema")

    @field_validator("json_schema", mode="before")
    @classmethod
    def _is_a_schema(cls, schema: Any) -> Any:
        from jsonschema import SchemaError

        hint = 'Write a JSON Schema, such as {"type": "object"}.'
        try:
            schema = json.loads(schema) if isinstance(schema, str) else schema
            if isinstance(schema, dict):
                _validator({"$schema": str(schema.get("$schema"))}).check_schema(schema)
        except (ValueError, RecursionError) as error:
            raise fault(f"The schema is not JSON: {error}.", hint) from None
        except SchemaError as error:
            raise fault(
                f"The schema is wrong at {error.json_path}: {error.message}.", hint
            ) from None
        return schema

    def describe(self) -> str:
        if self.json_schema is None:
            return "Is valid JSON"
        return f"Is JSON that fits the schema {json.dumps(self.json_schema, ensure_ascii=False)}"

    def examine(self, draft: str) -> Finding:
        fenced = _FENCED.fullmatch(draft.strip())
        try:
            value = json.loads(fenced[2] if fenced else draft, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            return Finding(False, f"Not valid JSON: {error}")
        if self.json_schema is None:
            return Finding(True, "Valid JSON")
        if misfits := self._misfits(self.json_schema, value):
            return Finding(False, "; ".join(misfits[:5]))
        return Finding(True, "Valid JSON that fits the schema")

    @staticmethod
    def _misfits(schema: dict[str, Any], value: Any) -> list[str]:
        from referencing.exceptions import Unresolvable

        try:
            errors = list(_validator(schema).iter_errors(value))
        except Unresolvable as error:
            raise CheckError(f"its schema refers to {error.ref}, which is not in it") from None
        except RecursionError:
            raise CheckError("its schema refers to itself without end") from None
        return [f"At {error.json_path}: {error.message[:200]}" for error in errors]
