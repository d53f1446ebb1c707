"""The team: its page and its API."""

import re
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, StrictBool
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.api import site_of
from apps.core.db import write
from apps.core.errors import Invalid, Refusal
from apps.core.paging import listing, matching, page
from apps.core.shapes import Shape, parse
from apps.mail.actions import by_hand
from apps.projects import invitations
from apps.projects.models import ROLES, Invitation, Member
from apps.projects.queries import members, membership
from apps.studies.views import project_page
from apps.workflow.staffing import gaps
from apps.workflow.team import Membership, as_membership, set_member

MOST_AT_ONCE = 500
SEPARATORS = ",; \t\r\n"
LOOPBACK = (
    "This address opens only on this computer. For a colleague to reach the site, put it behind HTTPS, or on a network "
    "that you trust start it with `doubleread serve --host NAME --allow-http`, where NAME is this computer's name. "
    "Then open the site under that name, and invite them from there."
)


def _team(member: Member) -> list[tuple[Member, Invitation | None]]:
    mailed = {one.member_id: one for one in Invitation.objects.filter(member__project=member.project).order_by("pk")}
    return [(one, mailed.get(one.pk)) for one in members(member.project)]


def _page(request: HttpRequest, member: Member, **context: Any) -> HttpResponse:
    context |= {"team": _team(member), "roles": ROLES, "gaps": gaps(member.project), "mail": settings.SENDS_MAIL}
    context["outsiders"] = invitations.opened_by_outsiders(member.project)
    context["loopback"] = invitations.is_loopback(site_of(request)) and LOOPBACK
    return project_page(request, member, "people", step="people", **context)


def _added(form: QueryDict) -> list[Membership]:
    """Addresses as a mail program or a spreadsheet gives them."""
    *parts, rest = re.split(r"<?([^\s,;<>]+@[^\s,;<>]+)>?", form.get("addresses", ""))
    names, emails = [name.lstrip(SEPARATORS).rstrip(" \t") for name in parts[::2]], parts[1::2]
    for stray in (*(name for name in names if name.endswith(tuple(SEPARATORS))), rest):
        if stray.strip(SEPARATORS):
            raise Invalid("invalid", f"{stray.strip(SEPARATORS)[:80]!r} is not an e-mail address.")
    if not 0 < len(emails) <= MOST_AT_ONCE:
        raise Invalid("invalid", f"Give from 1 to {MOST_AT_ONCE} e-mail addresses.")
    return [
        parse(Membership, {"email": email, "name": name.strip('"'), "roles": form.getlist("roles")})
        for name, email in zip(names, emails, strict=True)
    ]


def _edited(form: QueryDict) -> Membership:
    typed: dict[str, Any] = {"email": form.get("email", ""), "roles": []}
    if "remove" not in form:
        years = form.get("experience_years", "")
        typed |= {"roles": form.getlist("roles"), "qualifications": form.get("qualifications", "")}
        typed["non_expert"] = "non_expert" in form
        typed["experience_years"] = int(years) if years.isdecimal() and len(years) < 5 else years or None
    return parse(Membership, typed)


def people(request: HttpRequest, slug: str) -> HttpResponse:
    member, form = membership(caller(request), slug, "coordinator"), request.POST
    if request.method != "POST":
        return _page(request, member)
    try:
        if not form.getlist("roles") and "remove" not in form:
            raise Invalid("invalid", "Choose at least one role.")
        held = {one.user.email: one.roles for one in members(member.project)}
        with write():
            for wanted in _added(form) if "addresses" in form else [_edited(form)]:
                if "addresses" in form:  # adding someone again takes no role away
                    wanted.roles += held.get(wanted.email, [])
                changed = set_member(member.project, wanted, actor_id=member.user_id)
                if "mail" in form and changed != member:
                    invitations.invite_by_mail(member, changed, site_of(request))
    except Refusal as refusal:
        return _page(request, member, error=refusal.detail, typed=form.get("addresses"), held=form.getlist("roles"))
    return redirect("home") if changed == member and not changed.coordinator else redirect("people", slug)


@require_POST
def invitation(request: HttpRequest, slug: str, member_id: int) -> HttpResponse:
    member = membership(caller(request), slug, "coordinator")
    invited, site = get_object_or_404(members(member.project), pk=member_id), site_of(request)
    try:
        if "mail" in request.POST:
            invitations.invite_by_mail(member, invited, site)
            return redirect("people", slug)
        path = invitations.invite(member, invited)
    except Refusal as refusal:
        return _page(request, member, error=refusal.detail)
    draft = by_hand(invited.user, *invitations.letter(member, invited, site, path))
    return _page(request, member, invited=invited, link=site + path, draft=draft)


class Mailed(BaseModel):
    sent: bool
    error: str


class Teammate(Membership):
    id: int
    invitation: Mailed | None


class Inviting(Shape):
    mail: StrictBool = False


class Invited(BaseModel):
    path: str
    url: str
    warning: str | None


def _as_json(one: Member, mailed: Invitation | None) -> dict[str, Any]:
    invitation = mailed and {"sent": mailed.sent_at is not None, "error": mailed.error}
    return {"id": one.pk, **as_membership(one).model_dump(), "invitation": invitation}


@listing(Teammate, "email", "roles")
@extend_schema(methods=["POST"], request=Membership, responses={200: Teammate})
@api_view(["GET", "POST"])
def team_call(request: Request, slug: str) -> Response:
    """The members. A POST adds a person or sets their roles and qualifications; with no roles it removes them."""
    member = membership(caller(request), slug, "coordinator")
    if request.method == "POST":
        changed = set_member(member.project, parse(Membership, request.body), actor_id=member.user_id)
        return Response(_as_json(changed, changed.invitations.order_by("pk").last()))
    return page(request, matching(request, [_as_json(*one) for one in _team(member)], "email", "roles"))


@extend_schema(request=Inviting, responses={201: Invited, 202: None})
@api_view(["POST"])
def invitation_call(request: Request, slug: str, member_id: int) -> Response:
    """A first sign-in link, for a member whose account has never been used; or with `mail`, an e-mail to anyone."""
    member = membership(caller(request), slug, "coordinator")
    invited, site = get_object_or_404(members(member.project), pk=member_id), site_of(request)
    if parse(Inviting, request.body).mail:
        invitations.invite_by_mail(member, invited, site)
        return Response(status=202)
    path = invitations.invite(member, invited)
    return Response(
        {"path": path, "url": site + path, "warning": LOOPBACK if invitations.is_loopback(site) else None}, 201
    )
