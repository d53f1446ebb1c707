"""Logins: Django's store and backend, with prepared queries since every decision runs them; the idle time-out."""

from collections.abc import Callable
from time import time
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session as Login
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.core.db import write
from apps.core.prepared import prepared

RENEW_AFTER, LONGEST = 60, 14 * 24 * 3600  # seconds


@prepared
def _login(key: str) -> QuerySet[Login]:
    return Login.objects.filter(pk=key)


@prepared
def _active_user(user_id: int) -> QuerySet[User]:
    return User.objects.filter(pk=user_id, is_active=True)


class SessionStore(db.SessionStore):
    age = 0.0  # seconds since it was last renewed

    def load(self) -> dict[str, Any]:
        login = _login.first(self.session_key)
        if login is None or login.expire_date <= timezone.now():
            return super().load()  # which also forgets the key
        self.age = settings.SESSION_COOKIE_AGE - (login.expire_date - timezone.now()).total_seconds()
        data: dict[str, Any] = self.decode(login.session_data)
        return data if time() - data.get("signed_in_at", time()) < LONGEST else {}

    def save(self, must_create: bool = False) -> None:
        with write():
            super().save(must_create)


class Backend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        user = _active_user.first(user_id)
        return user if user and (user.totp_secret or not settings.REQUIRE_TOTP) else None


def renewing(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware. What a person does keeps their login alive; a page that refreshes itself does not."""

    def renew(request: HttpRequest) -> HttpResponse:
        response, login = get_response(request), request.session
        assert isinstance(login, SessionStore)
        by_itself = request.method == "GET" and "HX-Request" in request.headers
        if abs(login.age) > RENEW_AFTER and SESSION_KEY in login and not by_itself:
            login.modified = True
        if by_itself and response.get("Location", "").startswith(reverse("sign-in")):
            return HttpResponse(headers={"HX-Refresh": "true"})  # so that the figures leave an unattended screen
        return response

    return renew
