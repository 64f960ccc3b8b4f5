"""Validate against a JSON Schema, without network access and with a timeout on regexes."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from judges.checks.base import CheckError
from judges.checks.json_keywords import VALUE_KEYWORDS
from judges.text.regexes import first_match

# A pointer into a list, a string or a number raises one of the built-in errors.
_BAD_REFERENCE = (Unresolvable, AttributeError, TypeError, ValueError)
# The validator has its own copies of the standard's schemas.
_META_SCHEMA_HOSTS = ("http://json-schema.org/", "https://json-schema.org/")


def find_schema_error(schema: dict[str, Any]) -> str | None:
    """Return why the schema itself is invalid, or None if it is valid."""
    try:
        _validator_class(schema).check_schema(schema)
    except SchemaError as error:
        return f"The schema is wrong at {error.json_path}: {error.message}."
    return None


def find_broken_reference(schema: dict[str, Any]) -> str | None:
    """Return a message about a `$ref` that leads nowhere in a valid schema, if it has one."""
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    pending = [(root, Registry().resolver_with_root(root))]
    while pending:
        resource, resolver = pending.pop()
        rules = resource.contents
        if isinstance(rules, dict) and isinstance(reference := rules.get("$ref"), str):
            try:
                is_a_schema = isinstance(resolver.lookup(reference).contents, dict | bool)
            except _BAD_REFERENCE:
                is_a_schema = reference.startswith(_META_SCHEMA_HOSTS)
            if not is_a_schema:
                place = _path_to(rules, schema)
                return f"At {place}, the schema refers to {reference}, which is not in it."
        pending += [(part, resolver.in_subresource(part)) for part in resource.subresources()]
    return None


def _path_to(part: object, schema: dict[str, Any]) -> str:
    """Return the JSON path of an object that is in the schema."""
    pending: list[tuple[str, Any]] = [("$", schema)]
    while True:
        path, value = pending.pop()
        if value is part:
            return path
        if isinstance(value, dict):
            pending += [(f"{path}.{key}", item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [(f"{path}[{index}]", item) for index, item in enumerate(value)]


def resolve_reference(schema: dict[str, Any], reference: str) -> Any:
    """Return the part of a schema that a `$ref` names, or None. The schema need not be valid."""
    with suppress(*_BAD_REFERENCE):
        resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(schema))
        return resolver.lookup(reference).contents
    return None


def find_violations(schema: dict[str, Any], value: Any) -> list[str]:
    """Return a message for each way in which the value violates the schema."""
    # With “$schema” left in, a $ref to the root would switch back to the library's validator, which
    # has no timeout.
    rules = {key: rule for key, rule in schema.items() if key != "$schema"}
    # An empty registry, so that a remote $ref is never fetched.
    validator = _with_our_keywords(_validator_class(schema))(rules, registry=Registry())
    try:
        errors = list(validator.iter_errors(value))
    except Unresolvable as error:
        raise CheckError(f"its schema refers to {error.ref}, which is not in it") from None
    except RecursionError:
        raise CheckError("its schema refers to itself without end") from None
    return [f"At {error.json_path}: {error.message[:200]}" for error in errors]


def _validator_class(schema: dict[str, Any]) -> Any:
    declared = {"$schema": str(schema.get("$schema"))}
    return validators.validator_for(declared, default=Draft202012Validator)


@cache
def _with_our_keywords(dialect: Any) -> Any:
    """Extend a validator class with exact value keywords, and with timeouts on its regexes."""

    def pattern(validator: Any, expression: str, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not first_match(expression, value):
            yield ValidationError(f"{value!r} does not match {expression!r}")

    def pattern_properties(validator: Any, rules: Any, value: Any, schema: Any) -> Iterator[Any]:
        for key in value if isinstance(value, dict) else ():
            for expression, rule in rules.items():
                if first_match(expression, key):
                    yield from validator.descend(value[key], rule, path=key)

    def additional_properties(validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, dict):
            patterns = schema.get("patternProperties", ())
            unmatched = {
                k: v for k, v in value.items() if not any(first_match(p, k) for p in patterns)
            }
            declared = {"properties": schema.get("properties", {})}
            yield from dialect.VALIDATORS["additionalProperties"](
                validator, rule, unmatched, declared
            )

    keywords = {
        "pattern": pattern,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
    }
    return validators.extend(dialect, VALUE_KEYWORDS | keywords)  # type: ignore[no-untyped-call]
