from typing import Any

from django.http import Http404, HttpRequest
from pydantic import BaseModel, TypeAdapter, ValidationError
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import exception_handler

from apps.core.errors import Invalid, NotFound, Refusal

_BOOLEAN = TypeAdapter(bool)


class Error(BaseModel):
    code: str
    detail: str


def handle_error(error: Exception, context: dict[str, Any]) -> Response | None:
    """Give every error the one shape, `Error`."""
    if isinstance(error, Http404):
        error = NotFound()
    if isinstance(error, Refusal):
        return Response(error.as_json(), status=error.status)
    response = exception_handler(error, context)
    if response is not None and isinstance(error, APIException):
        response.data = {"code": error.default_code, "detail": str(error.detail)}
    return response


def switch(request: HttpRequest | Request, name: str) -> bool:
    """An option in the query string. Its name alone turns it on."""
    try:
        return _BOOLEAN.validate_python(request.GET.get(name, False) if request.GET.get(name) != "" else True)
    except ValidationError:
        raise Invalid("invalid", f"{name}: give true or false.") from None
