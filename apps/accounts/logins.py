"""Django's own login store and backend, with prepared queries: both run for every decision."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session as Login
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.core.prepared import prepared


@prepared
def _login(key: str) -> QuerySet[Login]:
    return Login.objects.filter(pk=key)


@prepared
def _active_user(user_id: int) -> QuerySet[User]:
    return User.objects.filter(pk=user_id, is_active=True)


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        login = _login.first(self.session_key)
        if login is None or login.expire_date <= timezone.now():
            return super().load()  # which also forgets the key
        return self.decode(login.session_data)


class Backend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        return _active_user.first(user_id)
