from time import time

from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from apps.accounts import actions
from apps.accounts.forms import FirstAdminForm, PasswordForm, TokenForm
from apps.accounts.models import Link
from apps.accounts.queries import caller

JUST_LINKED_SECONDS = 900  # in which a sign-in link stands in for a lost password


def _adopt_browser_zone(request: HttpRequest) -> None:
    user, zone = caller(request), request.POST.get("browser_zone", "")
    if not user.time_zone and zone in actions.time_zones():
        actions.set_time_zone(user, zone)


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        _adopt_browser_zone(self.request)
        return response


@login_not_required
def link(request: HttpRequest, secret: str) -> HttpResponse:
    found = actions.find_link(secret)
    if found.user is None:
        return _first_admin(request, found)
    if request.method != "POST":  # mail scanners open links, so opening one spends nothing
        return render(request, "accounts/link.html", {"person": found.user})
    actions.spend_link(found)
    login(request, found.user)
    request.session["linked_at"] = time()
    _adopt_browser_zone(request)
    return redirect("home")


def _first_admin(request: HttpRequest, found: Link) -> HttpResponse:
    form = FirstAdminForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/first_admin.html", {"form": form})
    login(request, actions.create_first_admin(found, **form.cleaned_data))
    _adopt_browser_zone(request)
    return redirect("home")


def account(request: HttpRequest) -> HttpResponse:
    user, done = caller(request), {}
    just_linked = time() - request.session.get("linked_at", 0) < JUST_LINKED_SECONDS
    password_form = PasswordForm(user, request.POST if "password" in request.POST else None, just_linked=just_linked)
    token_form = TokenForm(request.POST if "name" in request.POST else None)
    if password_form.is_valid():
        actions.set_password(user, password_form.cleaned_data["password"])
        update_session_auth_hash(request, user)
        done = {"password_set": "yes"}
    if token_form.is_valid():
        done = {"secret": actions.issue_token(user, token_form.cleaned_data["name"], actor_id=user.pk)}
        token_form = TokenForm()
    tokens = user.tokens.filter(revoked_at=None).order_by("-created_at")
    context = {"password_form": password_form, "token_form": token_form, "tokens": tokens, **done}
    return render(request, "accounts/account.html", context | {"time_zones": actions.time_zones()})


@require_POST
def time_zone(request: HttpRequest) -> HttpResponse:
    _adopt_browser_zone(request)
    if (chosen := request.POST.get("time_zone", "")) in actions.time_zones():
        actions.set_time_zone(caller(request), chosen)
    onward = request.POST.get("next", "")
    return redirect(onward if onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None) else "account")


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    actions.revoke_token(caller(request), token_id)
    return redirect("account")
