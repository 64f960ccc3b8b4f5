"""Checks on a draft that is JSON."""

import json
from decimal import Decimal
from typing import Annotated, Any, NoReturn

from pydantic import BeforeValidator, Field, field_validator

from judges.checks.base import Check, Finding, Inputs, Phrase, shortened
from judges.checks.bounds import Range
from judges.checks.formats import strip_code_fence
from judges.fields import Text, validation_error


class WrittenFloat(float):
    """A JSON number that keeps its digits, because a float may round them."""

    def __init__(self, written: str) -> None:
        self.written = written

    def __repr__(self) -> str:
        return self.written


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _parse_json(draft: str, parse_float: type[float] = float) -> Any:
    """Return the draft's JSON value, or a failed Finding if it is not valid JSON."""
    try:
        return json.loads(
            strip_code_fence(draft), parse_float=parse_float, parse_constant=_refuse_constant
        )
    except (ValueError, RecursionError) as error:
        return Finding(False, f"Not valid JSON: {error}")


def _validate_schema(schema: Any) -> Any:
    # Imported here, since most loops have no schema and the import is slow.
    from judges.checks.json_schema import find_schema_error

    hint = 'Write a JSON Schema, such as {"type": "object"}.'
    try:
        schema = json.loads(schema) if isinstance(schema, str) else schema
        problem = isinstance(schema, dict) and find_schema_error(schema)
    except (ValueError, RecursionError) as error:
        raise validation_error(f"The schema is not JSON: {error}.", hint) from None
    if problem:
        raise validation_error(problem, hint)
    return schema


JsonSchema = Annotated[dict[str, Any], BeforeValidator(_validate_schema)]


class Json(Check):
    """The draft is JSON, and matches `schema` if one is given. One code fence is allowed. `format`
    is enforced, `multipleOf` is exact, and a remote `$ref` is never fetched.
    """

    name, title = "json", "Valid JSON"

    json_schema: JsonSchema | None = Field(None, alias="schema", title="JSON Schema")

    def describe(self) -> str:
        if self.json_schema is None:
            return "Is valid JSON"
        return f"Is JSON that fits the schema {json.dumps(self.json_schema, ensure_ascii=False)}"

    def examine(self, draft: str, inputs: Inputs) -> Finding:
        return examine_json(draft, self.json_schema)


def examine_json(draft: str, schema: dict[str, Any] | None) -> Finding:
    """Check that the draft is JSON matching the schema. May raise CheckError or SlowRegex."""
    value = _parse_json(draft, WrittenFloat)
    if isinstance(value, Finding):
        return value
    if schema is None:
        return Finding(True, "Valid JSON")
    from judges.checks.json_schema import find_violations

    if errors := find_violations(schema, value):
        return Finding(False, "; ".join(errors[:5]))
    return Finding(True, "Valid JSON that fits the schema")


class JsonPath(Range):
    """The draft is JSON with a value at `path` (RFC 9535, including filters). Every value there
    must match `equals` and be within the bounds, if those are set.
    """

    name, title = "json_path", "JSON path"
    needs_a_bound = False

    path: Text = Field(title="Path")
    equals: Phrase | None = Field(None, title="Equals")

    @field_validator("path")
    @classmethod
    def _check_path(cls, path: str) -> str:
        from judges.checks.json_paths import find_path_error

        if problem := find_path_error(path):
            raise validation_error(
                f"That is not a JSON path: {problem}.", "Write one such as $.items[*].price."
            )
        return path

    def _describe_expected(self) -> str:
        parts = [
            self.equals and f"“{self.equals}”",
            self.has_bounds and f"a number {self.describe_bounds()}",
        ]
        return " and ".join(part for part in parts if part) or "a value"

    def describe(self) -> str:
        return f"Is JSON with {self._describe_expected()} at {self.path}"

    def examine(self, draft: str, inputs: Inputs) -> Finding:
        from judges.checks.json_paths import select_values

        document = _parse_json(draft)
        if isinstance(document, Finding):
            return document
        values = select_values(self.path, document)
        if not values:
            return Finding(
                False, f"Nothing at {self.path}; it must hold {self._describe_expected()}"
            )
        mismatches = {path: value for path, value in values.items() if not self._accepts(value)}
        summary = "; ".join(
            f"{path} is {shortened(json.dumps(value, ensure_ascii=False))}"
            for path, value in list((mismatches or values).items())[:5]
        )
        return Finding(
            not mismatches,
            f"{summary}; it must be {self._describe_expected()}" if mismatches else summary,
        )

    def _accepts(self, value: Any) -> bool:
        is_number = type(value) in (int, float)
        if self.has_bounds and not (is_number and self.allows(Decimal(str(value)))):
            return False
        if self.equals is None or isinstance(value, str):
            return self.equals in (None, value)
        expected = _parse_json(self.equals)
        # In Python True equals 1.
        return bool(expected == value) and isinstance(expected, bool) == isinstance(value, bool)
