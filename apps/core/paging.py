"""Every list in the API is `{"next": ADDRESS or null, "results": [...]}`."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field, create_model
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from apps.core.api import asked, query_parameters
from apps.core.shapes import Shape, parse

View = TypeVar("View", bound=Callable[..., Any])


class Window(Shape):
    limit: Annotated[int, Field(ge=1, le=1000)] = Field(200, description="Up to 1,000; by default 200.")
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0


class Page(BaseModel):
    next: str | None
    results: list[dict[str, Any]]


def following(request: Request, name: str, value: object) -> str:
    return replace_query_param(request.build_absolute_uri(), name, str(value))


def page(request: Request, rows: Any, shown: Callable[[list[Any]], list[Any]] = list, **more: Any) -> Response:
    """`rows` is a list or a query. Only those on the page are `shown`."""
    window = parse(Window, asked(request, Window))
    end = window.offset + window.limit
    found = list(rows[window.offset : end + 1])
    onward = following(request, "offset", end) if len(found) > window.limit else None
    return Response({**more, "next": onward, "results": shown(found[: window.limit])})


def matching(request: Request, rows: list[Any], *keys: str) -> list[Any]:
    """Those whose value of each key, or one of whose values, is the one in the query string."""

    def spelt(value: Any) -> list[str]:
        return [str(one).lower() for one in (value if isinstance(value, list) else [value])]

    wanted = {key: request.GET[key].lower() for key in keys if request.GET.get(key)}
    return [row for row in rows if all(text in spelt(row.get(key)) for key, text in wanted.items())]


@cache
def page_of(row: type[BaseModel] | None) -> type[BaseModel]:
    if row is None:
        return Page
    return create_model(f"{row.__name__}Page", __base__=Page, __module__=row.__module__, results=(list[row], ...))  # type: ignore[valid-type]


def listing(row: type[BaseModel] | None, *keys: str, parameters: Any = ()) -> Callable[[View], View]:
    """Describes a GET that answers with `page`, and is filtered by these keys."""
    filters = [OpenApiParameter(key, description=f"Only those with this `{key}`.") for key in keys]
    return extend_schema(
        methods=["GET"], parameters=[*parameters, *filters, *query_parameters(Window)], responses={200: page_of(row)}
    )
