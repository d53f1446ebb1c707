"""Administration: people, jobs and the accounts' log, as pages and in the API."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import User
from apps.accounts.queries import caller, require_admin
from apps.audit.actions import record
from apps.audit.models import Event
from apps.core.api import asked, query_parameters
from apps.core.db import write
from apps.core.errors import Refusal
from apps.core.paging import listing, page
from apps.core.shapes import Name, Shape, parse
from apps.jobs import pulses
from apps.jobs.actions import retry
from apps.jobs.models import Job
from apps.operations import health, people

SHOWN = 100
BUTTONS = {
    "deactivate": {"is_active": False},
    "reactivate": {"is_active": True},
    "promote": {"is_admin": True},
    "demote": {"is_admin": False},
    **{name: {name: True} for name in ("reset_second_step", "unlink_sso", "revoke_tokens")},
}


class Search(Shape):
    q: Name | None = Field(None, description="Part of an address or a name.")


class WhichJobs(Shape):
    state: Job.State | None = None


def _admin(request: HttpRequest | Request) -> User:
    require_admin(user := caller(request))
    return user


def _found(request: HttpRequest | Request) -> QuerySet[User]:
    return people.everyone(_admin(request), parse(Search, asked(request, Search)).q or "")


def people_page(request: HttpRequest) -> HttpResponse:
    found, form, error = _found(request), request.POST, None
    if "email" in form:
        try:
            said = {"email": form["email"], "name": form.get("name") or None, **BUTTONS.get(form.get("do", ""), {})}
            people.change(caller(request), parse(people.Change, said))
            return redirect(request.get_full_path())
        except Refusal as refusal:
            error = refusal.detail
    context = {"people": Paginator(found, SHOWN).get_page(request.GET.get("page")), "error": error}
    return render(
        request, "operations/people.html", context | {"sso": settings.OIDC_ISSUER, "mail": settings.SENDS_MAIL}
    )


@write()
def _retry(admin: User, job_id: int) -> None:
    retry(job_id)
    record("job.retried", admin.pk, job=job_id)


def jobs_page(request: HttpRequest) -> HttpResponse:
    admin = _admin(request)
    if (job := request.POST.get("retry", "")).isdecimal():
        _retry(admin, int(job[:18]))
        return redirect("admin-jobs")
    unfinished = Job.objects.exclude(state=Job.State.DONE)
    context = {
        "checks": health.checks(),
        "pulses": pulses.alive().order_by("role", "host", "pid"),
        "counts": dict(Job.objects.values_list("state").annotate(Count("pk"))),
        "troubled": unfinished.exclude(error="").order_by("-pk")[:SHOWN],
        "coming": unfinished.filter(error="").order_by("due_at")[:20],
    }
    return render(request, "operations/jobs.html", context)


def _events(request: HttpRequest | Request) -> QuerySet[Event]:
    """Those of no project."""
    _admin(request)
    return Event.objects.filter(project_id=None).order_by("-at")


def _named(events: list[Event]) -> list[dict[str, Any]]:
    ids = {pk for event in events for pk in (event.actor_id, event.data.get("user"))}
    emails = dict(User.objects.filter(pk__in=ids - {None}).values_list("pk", "email"))
    return [
        {"at": one.at, "action": one.action, "actor": emails.get(one.actor_id or 0)}
        | {"about": emails.get(one.data.pop("user", 0)), "data": one.data}
        for one in events
    ]


def log_page(request: HttpRequest) -> HttpResponse:
    shown = Paginator(_events(request), SHOWN).get_page(request.GET.get("page"))
    return render(request, "operations/log.html", {"page": shown, "events": _named(list(shown))})


class Account(BaseModel):
    email: str
    name: str
    is_admin: bool
    is_active: bool
    last_login: datetime | None
    second_step: bool


class JobRow(BaseModel):
    id: int
    function: str
    subject: int
    state: Job.State
    due_at: datetime
    attempts: int
    error: str


def _account(user: User) -> dict[str, Any]:
    return {name: getattr(user, name, None) for name in Account.model_fields} | {"second_step": bool(user.totp_secret)}


@listing(Account, parameters=query_parameters(Search))
@extend_schema(methods=["POST"], request=people.Change, responses={200: Account})
@api_view(["GET", "POST"])
def people_call(request: Request) -> Response:
    """For an administrator: everyone. A POST adds or changes a person."""
    if request.method == "POST":
        return Response(_account(people.change(_admin(request), parse(people.Change, request.body))))
    return page(request, _found(request), lambda found: list(map(_account, found)))


@listing(JobRow, parameters=[OpenApiParameter("state", enum=Job.State.values)])
@api_view(["GET"])
def jobs_call(request: Request) -> Response:
    """For an administrator: the jobs, newest first. Finished ones are kept for an hour."""
    _admin(request)
    wanted = parse(WhichJobs, asked(request, WhichJobs)).model_dump(exclude_none=True)
    return page(request, Job.objects.filter(**wanted).order_by("-pk").values(*JobRow.model_fields))


@extend_schema(request=None, responses={202: None})
@api_view(["POST"])
def retry_call(request: Request, job_id: int) -> Response:
    """For an administrator: run a failed job again."""
    _retry(_admin(request), job_id)
    return Response(status=202)


@listing(None)
@api_view(["GET"])
def log_call(request: Request) -> Response:
    """For an administrator: sign-ins and changes to accounts, newest first."""
    return page(request, _events(request), _named)
