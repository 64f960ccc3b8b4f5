"""Schemas and setup that all API endpoints share: request bodies, pagination and errors."""

import json
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.urls import register_converter
from django.urls.converters import IntConverter
from ninja import NinjaAPI, Schema
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation
from ninja.params.functions import Header
from ninja.parser import Parser
from pydantic import BaseModel, ConfigDict, Field

from canvas.api.errors import error_response

T = TypeVar("T")

MAX_PAGE_SIZE = 200
MAX_ID = 2**31 - 1

Id = Annotated[int, Field(ge=0, le=MAX_ID)]
IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key", max_length=255)]


class _IdConverter(IntConverter):
    """Limits an id to nine digits, since a database rejects a lookup of an out-of-range number."""

    regex = "[0-9]{1,9}"


register_converter(_IdConverter, "id")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Budgets(Body):
    budget_usd: float | None = Field(None, description="For all the rows together.")
    max_tokens: int | None = Field(None, description="For all the rows together.")

    def overrides(self) -> dict[str, str | None]:
        values = self.model_dump(include=set(Budgets.model_fields), exclude_unset=True)
        return {key: None if value is None else str(value) for key, value in values.items()}


class Paging(Schema):
    limit: int = Field(50, ge=1, le=MAX_PAGE_SIZE, description="How many to list.")
    offset: int = Field(0, ge=0, le=MAX_ID, description="How many to skip.")

    def paginate(
        self, rows: QuerySet[Any], serialise: Callable[[Any], Iterable[T]]
    ) -> dict[str, Any]:
        """Return one page of `rows` and the total count. `serialise` receives the page's rows."""
        items = serialise(rows[self.offset : self.offset + self.limit])
        return {"items": list(items), "count": rows.count()}


class Page(BaseModel, Generic[T]):
    items: list[T]
    count: int = Field(description="The number of items on all pages.")


# One error or warning. The class name is part of the published OpenAPI document.
class Fault(BaseModel):
    code: str
    message: str
    where: str
    hint: str


class Errors(BaseModel):
    errors: list[Fault]


class _StrictJsonParser(Parser):
    """Parses JSON, and rejects NaN, infinity and unpaired surrogates."""

    def parse_body(self, request: HttpRequest) -> Any:
        body = json.loads(request.body)
        try:
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        except UnicodeError:
            raise ValueError("it contains an unpaired Unicode surrogate") from None
        return body


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Name an operation after its function, so that moving the function changes nothing."""
        return str(operation.view_func.__name__)


def new_api(namespace: str, **options: Any) -> NinjaAPI:
    api = _Api(urls_namespace=namespace, parser=_StrictJsonParser(), docs_url=None, **options)
    for exception_class in (Exception, HttpError, ValidationError, Http404):
        api.add_exception_handler(exception_class, error_response)
    return api
