"""`/healthz` says that this process can serve readers, and `/readyz` that jobs run too."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse

from apps.jobs import pulses
from apps.jobs.models import Pulse


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


def checks() -> dict[str, bool]:
    try:
        alive = list(pulses.alive().values_list("role", "cut_off"))
    except DatabaseError:
        return {"database": False}
    roles = {role for role, _ in alive}
    found = {"database": True, "scheduler": Pulse.Role.SCHEDULER in roles}
    if not settings.REDIS_URL:  # the scheduler is the worker
        return found | {"workers": found["scheduler"]}
    connected = {role for role, cut_off in alive if not cut_off}
    return found | {"workers": Pulse.Role.WORKER in roles, "redis": bool(roles) and connected == roles}


@login_not_required
def ready(request: HttpRequest) -> HttpResponse:
    found = checks()
    return JsonResponse(found, status=200 if all(found.values()) else 503)
