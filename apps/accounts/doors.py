"""The ways in. Each proves who someone is, and then goes through `_enter`."""

from time import time

import pyotp
from django.conf import settings
from django.contrib.auth import authenticate, login, logout
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from apps.accounts import actions, resets, second_step, sso, tries
from apps.accounts.forms import FirstAdminForm, ResetForm, SignInForm
from apps.accounts.models import Link, User
from apps.audit.actions import record
from apps.core.api import site_of
from apps.core.db import write
from apps.core.errors import NotFound, Refusal

TO_GIVE_A_CODE = 600  # seconds


def onward(request: HttpRequest, default: str = "/") -> str:
    path = request.POST.get("next") or request.GET.get("next", "")
    return path if path.startswith("/") and url_has_allowed_host_and_scheme(path, None) else default


def _enter(request: HttpRequest, user: User, how: str, path: str) -> HttpResponse:
    arrival = {"how": how, "next": path, "zone": request.POST.get("browser_zone", "")}
    if not (user.totp_secret or settings.REQUIRE_TOTP):
        _log_in(request, user, arrival)
        return redirect(path)
    logout(request)
    request.session["arriving"] = arrival | {"user": user.pk, "hash": user.get_session_auth_hash(), "at": time()}
    return redirect("second-step")


def _log_in(request: HttpRequest, user: User, arrival: dict[str, str]) -> None:
    with write():
        login(request, user)
        record("account.signed_in", user.pk, user=user.pk, how=arrival["how"])
    request.session.pop("arriving", None)
    request.session.update({"how": arrival["how"], "signed_in_at": time()})
    actions.adopt_zone(user, arrival["zone"])


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    form, status = SignInForm(None if settings.SSO_ONLY else request.POST or None), 200
    if form.is_valid():
        try:
            spent = tries.spend(f"password {form.cleaned_data['username'].lower()}", request)
            if isinstance(user := authenticate(request, **form.cleaned_data), User):
                tries.refund(spent)
                return _enter(request, user, "password", onward(request))
            with write():
                for known in User.objects.filter(email=form.cleaned_data["username"].lower()):
                    record("account.password_refused", None, user=known.pk)
            form.add_error(None, "That address and password do not match.")
        except tries.TooMany as refusal:
            form.add_error(None, refusal.detail)
            status = refusal.status
    context = {"form": form, "next": onward(request), "mail": settings.SENDS_MAIL, "sso_only": settings.SSO_ONLY}
    return render(
        request, "accounts/sign_in.html", context | {"sso": settings.OIDC_ISSUER and settings.OIDC_NAME}, status=status
    )


@login_not_required
def link(request: HttpRequest, secret: str) -> HttpResponse:
    found = actions.find_link(secret)
    if found.user is None:
        return _first_admin(request, found)
    if request.method != "POST":  # mail scanners open links, so opening one spends nothing
        return render(request, "accounts/link.html", {"person": found.user})
    actions.spend_link(found)
    return _enter(request, found.user, "link", onward(request))


def _first_admin(request: HttpRequest, found: Link) -> HttpResponse:
    form = FirstAdminForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/first_admin.html", {"form": form})
    return _enter(request, actions.create_first_admin(found, **form.cleaned_data), "link", "/")


@login_not_required
def sso_start(request: HttpRequest) -> HttpResponse:
    request.session["after_sso"] = onward(request)
    return sso.begin(request)


@login_not_required
def sso_return(request: HttpRequest) -> HttpResponse:
    user = sso.finish(request)
    return _enter(request, user, "sso", request.session.pop("after_sso", "/"))


@login_not_required
def reset(request: HttpRequest) -> HttpResponse:
    if not settings.SENDS_MAIL or settings.SSO_ONLY:
        raise NotFound("This site sends no links for lost passwords. Ask whoever runs it.")
    form = ResetForm(request.POST or None)
    if form.is_valid():
        tries.spend(f"reset {form.cleaned_data['email'].lower()}", request, most=3)
        resets.ask(form.cleaned_data["email"], site_of(request))
    return render(request, "accounts/reset.html", {"form": form, "sent": form.is_valid()})


@login_not_required
def code(request: HttpRequest) -> HttpResponse:
    """Asks for a code or, where the site requires one and they have no app yet, sets that up."""
    arrival, error = request.session.get("arriving", {}), None
    user = User.objects.filter(pk=arrival.get("user"), is_active=True).first()
    if not user or time() - arrival["at"] > TO_GIVE_A_CODE or arrival["hash"] != user.get_session_auth_hash():
        return redirect("sign-in")
    if not user.totp_secret:
        response = set_up_codes(request, user, arrival["next"])
        if user.totp_secret:
            _log_in(request, user, arrival)
        return response
    if "code" in request.POST:
        try:
            second_step.check(user, request.POST["code"])
            _log_in(request, user, arrival)
            return redirect(arrival["next"])
        except Refusal as refusal:
            error = refusal.detail
    return render(request, "accounts/code.html", {"error": error})


def set_up_codes(request: HttpRequest, user: User, then: str) -> HttpResponse:
    import segno

    secret, error = request.session.setdefault("new_totp_secret", pyotp.random_base32()), None
    if "code" in request.POST:
        try:
            codes = second_step.turn_on(user, secret, request.POST["code"])
            del request.session["new_totp_secret"]
            return render(request, "accounts/recovery_codes.html", {"codes": codes, "next": then})
        except Refusal as refusal:
            error = refusal.detail
    picture = segno.make(pyotp.TOTP(secret).provisioning_uri(user.email, issuer_name="Doubleread")).svg_inline(
        scale=4, light="#fff", title="The key, as a QR code"
    )
    context = {"picture": picture, "secret": secret, "error": error, "required": settings.REQUIRE_TOTP}
    return render(request, "accounts/set_up_codes.html", context)
