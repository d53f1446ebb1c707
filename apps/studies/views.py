from math import ceil
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.queries import caller
from apps.adjudication.queries import readers_meet
from apps.core.errors import Invalid
from apps.guidelines.queries import current_version
from apps.metrics.display import version_panel
from apps.metrics.queries import latest
from apps.projects.models import Member
from apps.projects.queries import membership, memberships
from apps.reads import visibility
from apps.studies import queries
from apps.studies.actions import load_uploaded_study


def project_page(request: HttpRequest, member: Member, template: str, **context: Any) -> HttpResponse:
    return render(request, f"studies/{template}.html", {"member": member, "project": member.project, **context})


def home(request: HttpRequest) -> HttpResponse:
    user = caller(request)
    mine = list(memberships(user.pk).order_by("project__name"))
    if len(mine) == 1 and not user.is_admin:
        return redirect("overview", mine[0].project.slug)
    return render(request, "studies/home.html", {"memberships": mine})


def new_project(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "studies/new_project.html")
    try:
        return redirect("overview", load_uploaded_study(caller(request), request.FILES.getlist("files")).slug)
    except Invalid as fault:
        return render(request, "studies/new_project.html", {"error": fault.detail}, status=400)


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug)
    sight = queries.sight_if_any(member)
    rounds = queries.progress(member.project, sight)
    context: dict[str, Any] = {"sight": sight, "rounds": rounds, "count_up_to": queries.COUNT_UP_TO}
    if sight:
        summary, versions = latest(sight), member.project.guidelines.all()
        panels = [version_panel(one, versions.get(number=one["version"])) for one in reversed(summary["versions"])]
        context["meet"] = readers_meet(member.project)
        conflicts = sum(round["conflicts"] for round in rounds)
        pace = panels[0]["seconds"]["ruling"]["median"]["value"] if panels else None
        context |= {"computed_at": summary["computed_at"], "versions": panels, "conflicts": conflicts}
        context["minutes_to_rule"] = pace and ceil(conflicts * pace / 60)
    if member.coordinator:
        context["gaps"] = queries.gaps(member.project)
        context["flags"] = visibility.flags(member).filter(closed_at=None).count()
    if request.headers.get("HX-Request"):
        return project_page(request, member, "figures", **context)
    context |= {"work": queries.own_work(member), "checkpoint": visibility.last_checkpoint(member)}
    return project_page(request, member, "overview", **context)


def guideline(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug)
    return project_page(request, member, "guideline", guideline=current_version(member.project_id))


def rounds(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug, "coordinator")
    return project_page(request, member, "rounds", rounds=member.project.rounds.all())


def exports(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug, "coordinator", "analyst")
    return project_page(request, member, "exports", checkpoint=visibility.last_checkpoint(member))
