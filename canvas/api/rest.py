"""Assembles the REST API from its routers, and builds its OpenAPI document."""

import json
import re
from functools import cache
from typing import Any

from canvas.api import (
    alignments,
    approvals,
    batch_rows,
    batches,
    calibrations,
    datasets,
    documents,
    experiments,
    feedback,
    loop_drafts,
    loops,
    optimizations,
    production,
    publishing,
    run_traces,
    runs,
    webhooks,
)
from canvas.api.errors import REST_PREFIX
from canvas.api.rate_limit import DEFAULT_REQUESTS_PER_MINUTE
from canvas.api.schemas import MAX_PAGE_SIZE, Errors, new_api
from loopcraft.auth.accounts import ROLES

DESCRIPTION = (
    "Send a token as `Authorization: Bearer TOKEN`. A body is JSON of up to 20 MB. A list has up "
    f"to {MAX_PAGE_SIZE} `items` a page, and their `count`. By default a token may make "
    f"{DEFAULT_REQUESTS_PER_MINUTE:,} requests a minute. Every error is a list of `errors`, "
    "each with its `code`, `message`, `where` and `hint`."
)

api = new_api("rest", title="LoopCraft", version="1", description=DESCRIPTION, openapi_url=None)
_MODULES = (
    loops,
    publishing,
    loop_drafts,
    runs,
    run_traces,
    production,
    feedback,
    approvals,
    batches,
    batch_rows,
    calibrations,
    alignments,
    datasets,
    documents,
    experiments,
    optimizations,
    webhooks,
)
for _module in _MODULES:
    api.add_router("", _module.router)


@cache
def openapi() -> dict[str, Any]:
    # Generated clients name their classes after the schemas.
    text = json.dumps(api.get_openapi_schema(path_prefix=REST_PREFIX))
    document: dict[str, Any] = json.loads(re.sub(r"\bPage_(\w+)_\b", r"\1Page", text))
    errors = Errors.model_json_schema(ref_template="#/components/schemas/{model}")
    document["components"]["schemas"] |= {**errors.pop("$defs"), "Errors": errors}
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Errors"}}}
    rights = {
        api.get_openapi_operation_id(operation): operation.auth_param.right
        for module in _MODULES
        for view in module.router.path_operations.values()
        for operation in view.operations
    }
    for operation in (op for path in document["paths"].values() for op in path.values()):
        right = rights[operation["operationId"]]
        operation["x-roles"] = [role for role, role_rights in ROLES.items() if right in role_rights]
        operation["summary"] = operation["summary"].capitalize()
        operation["security"] = [{"token": []}]
        operation["responses"]["default"] = {"description": "An error", "content": content}
    _remove_unused_schemas(document)
    return document


def _remove_unused_schemas(document: dict[str, Any]) -> None:
    """Remove the classes that only group query parameters. `Paging` is in released documents."""
    used = {"Paging", *re.findall(r'"#/components/schemas/(\w+)"', json.dumps(document))}
    schemas = document["components"]["schemas"]
    document["components"]["schemas"] = {name: schemas[name] for name in schemas if name in used}
