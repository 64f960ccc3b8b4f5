"""Converts any exception into an API response: an HTTP status and a list of errors."""

import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja.errors import HttpError, ValidationError

from canvas.documents.deletion import DocumentInUse
from loopcraft.batches.review import RowChanged
from loopcraft.errors import LoopCraftError, NotCalibrated, StorageError
from loopcraft.production.feedback import NotEnded
from loopcraft.runs.governance.approvals import NotWaiting
from loopcraft.runs.launch.publishing import CannotRollBack

REST_PREFIX, OPENAI_PREFIX = "/api/v1/", "/v1/"
MAX_ERRORS = 100
# These refuse a valid request because of the present state of what it names.
_CONFLICTS = (CannotRollBack, DocumentInUse, NotCalibrated, NotEnded, NotWaiting, RowChanged)

log = logging.getLogger(__name__)


class ApiError(LoopCraftError):
    """An error with the HTTP status, code and headers to respond with."""

    def __init__(
        self, status: int, code: str, message: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers or {}


def is_api_path(path: str) -> bool:
    return path.startswith((REST_PREFIX, OPENAI_PREFIX)) and path != f"{REST_PREFIX}docs"


def error_response(request: HttpRequest, error: Any) -> JsonResponse:
    return error_response_for_path(request.path, error)


def error_response_for_path(path: str, error: Exception) -> JsonResponse:
    status, errors = _classify(error)
    headers = error.headers if isinstance(error, ApiError) else {}
    if status == 503:
        headers = {"Retry-After": "2", **headers}
    if path.startswith(OPENAI_PREFIX):
        status = 400 if status == 422 else status
        return JsonResponse(openai_error_body(status, errors), status=status, headers=headers)
    return JsonResponse({"errors": errors[:MAX_ERRORS]}, status=status, headers=headers)


def errors_of(error: Exception) -> list[dict[str, str]]:
    """Return the `errors` that REST would answer with."""
    return _classify(error)[1][:MAX_ERRORS]


def openai_error_body(status: int, errors: list[dict[str, str]]) -> dict[str, Any]:
    error = {
        "message": " ".join(map(_format_error, errors[:10])),
        "type": "server_error" if status >= 500 else "invalid_request_error",
        "param": errors[0]["where"] or None,
        "code": errors[0]["code"].lower(),
    }
    return {"error": error}


def _format_error(error: dict[str, str]) -> str:
    where = f"{error['where']}: " if error["where"] else ""
    return f"{where}{error['message']} {error['hint']}".strip()


def _classify(error: Exception) -> tuple[int, list[dict[str, str]]]:
    """Return an exception's HTTP status and list of errors, and log any server-side failure."""
    match error:
        case ApiError():
            return error.status, error.to_list()
        case LoopCraftError() if isinstance(error, _CONFLICTS):
            return 409, error.to_list()
        case StorageError() | OperationalError() | InterfaceError():
            log.error("%s", error)
            return _single_error(
                503, StorageError.code, "The database is unavailable or full. Try again."
            )
        case LoopCraftError():
            return 422, error.to_list()
        case ValidationError():
            return 422, [_field_error(**details) for details in error.errors]
        case Http404():
            return _single_error(404, "NOT_FOUND", "There is nothing at this address.")
        case RequestDataTooBig():
            limit_mb = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 1_000_000
            return _single_error(413, "TOO_LARGE", f"The body is larger than {limit_mb} MB.")
        case HttpError(__cause__=cause):
            return _single_error(400, "UNREADABLE", f"The body is not JSON: {cause or error}.")
        case SuspiciousOperation() | MultiPartParserError():
            return _single_error(400, "UNREADABLE", "The request could not be read.")
    log.error("A request to the API failed.", exc_info=error)
    return _single_error(
        500, "BUG", "LoopCraft itself failed, which is a bug. Its log has the details."
    )


def _single_error(status: int, code: str, message: str) -> tuple[int, list[dict[str, str]]]:
    return status, ApiError(status, code, message).to_list()


def _field_error(loc: tuple[Any, ...], msg: str, **others: Any) -> dict[str, str]:
    # `loc` starts with the part of the request and, for a body, the name of the view's parameter.
    where = ".".join(map(str, loc[2:] if loc[0] == "body" else loc[1:])) or loc[0]
    message, hint = f"{msg}.", ""
    if others.get("type") == "extra_forbidden":
        message = "The request has no such field."
        hint = "Check its spelling. A loop's inputs go in an object under “inputs”."
    return {"code": "INVALID_VALUE", "message": message, "where": where, "hint": hint}
