import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from apps.core.errors import Invalid, NotFound, Refusal, Unavailable, is_outage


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
    if is_outage(sys.exception()):
        response = refuse(request, Unavailable())
        response["Retry-After"] = "2"
        return response
    failure = Refusal("server_error", "The server could not complete the request. It is safe to try again.")
    failure.status = 500
    return refuse(request, failure)
