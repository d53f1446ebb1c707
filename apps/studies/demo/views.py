"""Trying each role in one browser. Outside `doubleread demo` there is nobody to switch to."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from apps.accounts.doors import onward
from apps.accounts.models import User


def _personas() -> QuerySet[User]:
    people = User.objects.filter(memberships__project__simulated=True).order_by("pk").distinct()
    return people if settings.DEMO else people.none()


def personas(request: HttpRequest) -> dict[str, Any]:
    return {"personas": _personas()}


@require_POST
def switch(request: HttpRequest) -> HttpResponse:
    login(request, get_object_or_404(_personas(), email=request.POST.get("email", "")))
    return redirect(onward(request))
