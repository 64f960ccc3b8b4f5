"""Parse `nodes.ID.output.FIELD`, and find that field's type in the node's output schema."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from judges.fields import as_list, list_or_empty, suggest
from loopcraft.spec.variables import output_variable

Schema = dict[str, Any]

_FIELD = re.compile(r"nodes\.([\w-]+)\.output\.(.+)")
_INDEX = re.compile(r"[0-9]{1,9}")
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_MAX_LISTED_FIELDS, _MAX_LISTED_DEPTH = 40, 3


class FieldName(NamedTuple):
    node: str
    # Property names and list indexes.
    path: tuple[str, ...]

    @property
    def variable(self) -> str:
        return ".".join([output_variable(self.node), *self.path])


def parse_field(variable: str) -> FieldName | None:
    match = _FIELD.fullmatch(variable)
    return FieldName(match[1], tuple(match[2].split("."))) if match else None


class UnknownField(Exception):
    def __init__(self, message: str, hint: str) -> None:
        self.message, self.hint = message, hint


@dataclass(frozen=True)
class FieldType:
    """What a schema allows in one field."""

    # JSON Schema's names, without "null". It is empty if the schema does not say.
    types: frozenset[str]
    # The only texts that it can equal in a condition, if there is such a list.
    choices: tuple[str, ...]
    # Whether it can be absent or null.
    is_optional: bool

    @property
    def may_be_a_number(self) -> bool:
        return not self.types or not self.types.isdisjoint({"number", "integer"})

    @property
    def may_be_a_word(self) -> bool:
        return not self.types or not self.types.isdisjoint({"string", "boolean"})


def field_type(schema: Schema, path: Sequence[str]) -> FieldType:
    """Return the type of a field, or raise UnknownField if the schema does not declare it."""
    variants, is_optional = _variants([schema], schema), False
    for depth, step in enumerate(path):
        if not (children := _children(variants, step)):
            raise _unknown_field(variants, path[: depth + 1])
        is_optional |= not any(_requires(variant, step) for variant in variants)
        variants = _variants(children, schema)
        is_optional |= "null" in _types(variants)
    types, values = frozenset(_types(variants) - {"null"}), _listed_values(variants)
    is_open = any("string" in _types([v]) and not _listed_values([v]) for v in variants)
    choices = [] if is_open else [value.strip() for value in values if isinstance(value, str)]
    choices += ["true", "false"] if "boolean" in types and not is_open else []
    return FieldType(types, tuple(dict.fromkeys(choices)), is_optional)


def list_fields(node: str, schema: Schema) -> dict[str, FieldType]:
    """Return the variables that the editor offers for a node's fields."""

    def paths(variants: list[Schema], above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for name in _property_names(variants) if len(above) < _MAX_LISTED_DEPTH else ():
            if re.fullmatch(r"[\w-]+", name):
                yield (*above, name)
                yield from paths(_variants(_children(variants, name), schema), (*above, name))

    found = islice(paths(_variants([schema], schema), ()), _MAX_LISTED_FIELDS)
    return {FieldName(node, path).variable: field_type(schema, path) for path in found}


def _variants(schemas: Sequence[Any], root: Schema) -> list[Schema]:
    """Return the schemas, and all that they include by `$ref`, `allOf`, `anyOf` or `oneOf`."""
    found: dict[int, Schema] = {}
    pending = list(schemas)
    for schema in pending:
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            pending.append(_resolve(schema.get("$ref"), root))
            pending += (
                s for key in ("allOf", "anyOf", "oneOf") for s in list_or_empty(schema.get(key))
            )
    return list(found.values())


def _resolve(reference: Any, root: Schema) -> Any:
    if not isinstance(reference, str):
        return None
    # Imported here, since most loops have no schema and the import is slow.
    from judges.checks.json_schema import resolve_reference

    return resolve_reference(root, reference)


def _children(variants: list[Schema], step: str) -> list[Any]:
    children = [_properties(v)[step] for v in variants if step in _properties(v)]
    for variant in variants if _INDEX.fullmatch(step) else ():
        if "array" in _types([variant]) or "items" in variant:
            prefix = list_or_empty(variant.get("prefixItems"))
            children.append(prefix[int(step)] if int(step) < len(prefix) else variant.get("items"))
    return children


def _requires(schema: Schema, step: str) -> bool:
    count = schema.get("minItems")
    is_an_item = isinstance(count, int) and bool(_INDEX.fullmatch(step)) and int(step) < count
    return is_an_item or step in list_or_empty(schema.get("required"))


def _unknown_field(variants: list[Schema], path: Sequence[str]) -> UnknownField:
    hint = "Add it to the schema's “properties”."
    if names := _property_names(variants):
        hint = suggest(path[-1], names)
    elif "array" in _types(variants):
        hint = f"In a list, name an item by its number, as in {'.'.join([*path[:-1], '0'])}."
    return UnknownField(f"has no field “{'.'.join(path)}”", hint)


def _types(variants: list[Schema]) -> set[str]:
    declared = {str(name) for v in variants for name in list_or_empty(as_list(v.get("type")))}
    return declared or {_JSON_TYPES.get(type(v), "object") for v in _listed_values(variants)}


def _listed_values(variants: list[Schema]) -> list[Any]:
    constants = [variant["const"] for variant in variants if "const" in variant]
    return [
        *(value for variant in variants for value in list_or_empty(variant.get("enum"))),
        *constants,
    ]


def _property_names(variants: list[Schema]) -> list[str]:
    return list(dict.fromkeys(str(name) for v in variants for name in _properties(v)))


def _properties(schema: Schema) -> Schema:
    return properties if isinstance(properties := schema.get("properties"), dict) else {}
