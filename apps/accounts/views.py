"""A person's own account: its page and its API."""

from datetime import datetime
from time import time
from typing import Any

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts import actions, doors, second_step
from apps.accounts.forms import PasswordForm, TokenForm
from apps.accounts.models import Token
from apps.accounts.queries import caller, live_tokens
from apps.core.errors import Refusal
from apps.core.paging import listing, matching, page
from apps.core.shapes import parse

JUST_ARRIVED_SECONDS = 900  # in which a sign-in link, or single sign-on, stands in for a lost password


def _just_arrived(request: HttpRequest) -> bool:
    """A login that was left open must not be enough to make a lasting way in."""
    return bool(time() - request.session.get("signed_in_at", time()) < JUST_ARRIVED_SECONDS)


def account(request: HttpRequest) -> HttpResponse:
    user, login, done = caller(request), request.session, dict[str, Any]()
    vouched = login.get("how") in ("link", "sso") and _just_arrived(request)
    password_form = PasswordForm(user, request.POST if "password" in request.POST else None, vouched=vouched)
    token_form = TokenForm(request.POST if "name" in request.POST else None)
    if password_form.is_valid():
        actions.set_password(user, password_form.cleaned_data["password"])
        update_session_auth_hash(request, user)
        done = {"password_set": "yes"}
    if token_form.is_valid():
        if not _just_arrived(request):
            return redirect_to_login(f"{request.path}?again")
        done = {"secret": actions.issue_token(user, **token_form.cleaned_data, actor_id=user.pk)}
        token_form = TokenForm()
    if "code" in request.POST:
        try:
            second_step.check(user, request.POST["code"])
            if "turn_off" not in request.POST or settings.REQUIRE_TOTP:
                return render(
                    request,
                    "accounts/recovery_codes.html",
                    {"codes": second_step.new_recovery_codes(user), "next": request.path},
                )
            second_step.turn_off(user, actor_id=user.pk)
            update_session_auth_hash(request, user)
        except Refusal as refusal:
            done = {"code_error": refusal.detail}
    context = {
        "password_form": password_form,
        "token_form": token_form,
        "tokens": live_tokens(user),
        "time_zones": actions.time_zones(),
        "codes_left": user.recovery_codes.filter(used_at=None).count(),
        "required": settings.REQUIRE_TOTP,
    }
    return render(request, "accounts/account.html", context | done)


def set_up_codes(request: HttpRequest) -> HttpResponse:
    user = caller(request)
    if user.totp_secret:
        return redirect("account")
    if not _just_arrived(request):
        return redirect_to_login(f"{request.path}?again")
    response = doors.set_up_codes(request, user, "/account/")
    if user.totp_secret:
        update_session_auth_hash(request, user)
    return response


@require_POST
def time_zone(request: HttpRequest) -> HttpResponse:
    actions.adopt_zone(caller(request), request.POST.get("browser_zone", ""))
    if (chosen := request.POST.get("time_zone", "")) in actions.time_zones():
        actions.set_time_zone(caller(request), chosen)
    return redirect(doors.onward(request, "/account/"))


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    actions.revoke_token(caller(request), token_id)
    return redirect("account")


class HeldToken(BaseModel):
    id: int
    name: str
    created_at: datetime
    expires_at: datetime


class Secret(BaseModel):
    token: str


@listing(HeldToken, "name")
@extend_schema(methods=["POST"], request=actions.NewToken, responses={201: Secret})
@api_view(["GET", "POST"])
def tokens_call(request: Request) -> Response:
    """The caller's tokens. A POST makes one, which cannot outlive the one that asks for it."""
    user = caller(request)
    if request.method == "GET":
        return page(request, matching(request, list(live_tokens(user).values(*HeldToken.model_fields)), "name"))
    assert isinstance(request.auth, Token)
    wanted = parse(actions.NewToken, request.body)
    secret = actions.issue_token(user, wanted.name, wanted.days, latest=request.auth.expires_at, actor_id=user.pk)
    return Response({"token": secret}, status=201)


@extend_schema(responses={204: None})
@api_view(["DELETE"])
def token_call(request: Request, token_id: int) -> Response:
    """Revoke one of the caller's tokens."""
    actions.revoke_token(caller(request), token_id)
    return Response(status=204)
