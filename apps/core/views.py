from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from apps.core.errors import Invalid, NotFound, Refusal


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


def refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if request.path.startswith("/api/") or request.content_type == "application/json":
        return JsonResponse(refusal.as_json(), status=refusal.status)
    # Without the request's context, which needs the database: that may be what failed.
    return HttpResponse(render_to_string("core/refusal.html", {"refusal": refusal}), status=refusal.status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, Invalid("bad_request", "The request is too large, or names a host that is not this site."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, NotFound())


def server_error(request: HttpRequest) -> HttpResponse:
    failure = Refusal("server_error", "The server could not complete the request. It is safe to try again.")
    failure.status = 500
    return refuse(request, failure)
