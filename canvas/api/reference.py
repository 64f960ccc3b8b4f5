"""Views for the OpenAPI document, and for the API reference page that is built from it."""

from collections import defaultdict
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from canvas.api.rest import openapi

Json = dict[str, Any]


class FieldType(NamedTuple):
    label: str
    # The name of the schema to link to, if any.
    schema_name: str = ""


class Field(NamedTuple):
    name: str
    kind: FieldType
    is_required: bool
    description: str


@require_safe
def document(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi(), json_dumps_params={"indent": 2})


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    schemas, sections = openapi()["components"]["schemas"], defaultdict(list)
    for path, methods in openapi()["paths"].items():
        for method, operation in methods.items():
            sections[operation["tags"][0]].append(
                _describe_operation(path, method, operation, schemas)
            )
    schema_rows = [
        (name, schema.get("description", ""), _describe_fields(schema), schema.get("enum"))
        for name, schema in sorted(schemas.items())
        if name != "Paging"
    ]
    context = {
        "about": openapi()["info"],
        "sections": list(sections.items()),
        "schemas": schema_rows,
    }
    return render(request, "api/reference.html", context)


def _describe_operation(path: str, method: str, operation: Json, schemas: Json) -> Json:
    fields = [
        Field(
            parameter["name"],
            FieldType(f"{_describe_type(parameter['schema']).label}, in the {parameter['in']}"),
            parameter["required"],
            parameter.get("description", ""),
        )
        for parameter in operation["parameters"]
        if parameter["in"] != "path"
    ]
    for body in operation.get("requestBody", {}).get("content", {}).values():
        fields += _describe_fields(
            schemas.get(_describe_type(body["schema"]).schema_name, body["schema"])
        )
    responses = [
        (
            status,
            _describe_type(schema)
            if (schema := _response_schema(response))
            else FieldType(response["description"]),
        )
        for status, response in operation["responses"].items()
        if status != "default"
    ]
    details = {"path": path, "method": method.upper(), "roles": operation["x-roles"]}
    return operation | details | {"fields": fields, "response_types": responses}


def _response_schema(response: Json) -> Any:
    return response.get("content", {}).get("application/json", {}).get("schema")


def _describe_fields(schema: Json) -> list[Field]:
    return [
        Field(
            name,
            _describe_type(details),
            name in schema.get("required", ()),
            details.get("description", ""),
        )
        for name, details in schema.get("properties", {}).items()
    ]


def _describe_type(schema: Json) -> FieldType:
    if schema_name := schema.get("$ref", "").rpartition("/")[2]:
        return FieldType(schema_name, schema_name)
    if choices := [_describe_type(choice) for choice in schema.get("anyOf", ())]:
        return FieldType(" or ".join(kind.label for kind in choices), choices[0].schema_name)
    for key, word in (("items", "list"), ("additionalProperties", "map")):
        if isinstance(schema.get(key), dict):
            inner = _describe_type(schema[key])
            return FieldType(f"{word} of {inner.label}", inner.schema_name)
    if "enum" in schema:
        return FieldType(", ".join(map(str, schema["enum"])))
    return FieldType(schema.get("format") or schema.get("type", "any"))
