import secrets
from datetime import datetime, timedelta
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.urls import reverse
from django.utils import timezone
from pydantic import AfterValidator, Field, StrictInt

from apps.accounts.models import Link, Token, User
from apps.accounts.queries import digest, has_admin, is_new, unspent_links
from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import NotFound, Refusal
from apps.core.shapes import Name, Shape

LINK_LIFE = timedelta(days=7)
TOKEN_DAYS, MOST_TOKEN_DAYS = 90, 366


def _address(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise ValueError(f"{text!r} is not an e-mail address") from None
    return text.lower()


@cache
def time_zones() -> list[str]:
    return sorted(name for name in available_timezones() if name == "UTC" or "/" in name)


def _time_zone(name: str) -> str:
    if name not in time_zones():
        raise ValueError(f"{name!r} is not a time zone, such as Europe/Paris")
    return name


Email = Annotated[Name, AfterValidator(_address)]
TimeZone = Annotated[Name, AfterValidator(_time_zone)]


class NewToken(Shape):
    name: Name
    days: Annotated[StrictInt, Field(ge=1, le=MOST_TOKEN_DAYS)] = TOKEN_DAYS


class SpentLink(Refusal):
    status = 410

    def __init__(self) -> None:
        super().__init__("spent_link", "This link has been used or has expired. Ask for a new one, or sign in.")


@write()
def ensure_account(email: str, name: str = "", *, actor_id: int | None) -> User:
    """The person with this address. A new one has no password."""
    defaults = {"name": name, "password": make_password(None)}
    user, created = User.objects.get_or_create(email=email.lower(), defaults=defaults)
    if created:
        record("account.created", actor_id, user=user.pk)
    return user


@write()
def issue_link(user: User | None, *, invited_by: User | None = None, mailed_from: str = "") -> str:
    """The path of a one-time link: for `user`, or for whoever becomes the first administrator."""
    secret = secrets.token_urlsafe(32)
    link = Link.objects.create(
        user=user,
        invited_by=invited_by,
        mailed_from=mailed_from,
        digest=digest(secret),
        expires_at=timezone.now() + LINK_LIFE,
    )
    record("link.issued", link.invited_by_id, link=link.pk, user=link.user_id)
    return reverse("link", args=[secret])


def find_link(secret: str) -> Link:
    link = unspent_links().select_related("user").filter(digest=digest(secret)).first()
    if link is None:
        raise SpentLink
    if link.user is None:
        works = not has_admin()
    else:
        # An inviter holds a copy of the link, so it must die once the account is in use.
        works = link.user.is_active and (link.invited_by_id is None or (is_new(link.user) and not settings.SSO_ONLY))
    if not works:
        raise SpentLink
    return link


@write()
def spend_link(link: Link) -> None:
    if not unspent_links().filter(pk=link.pk).update(used_at=timezone.now()):
        raise SpentLink
    record("link.used", link.user_id, link=link.pk)


@write()
def cancel_invitations(user: User, *, actor_id: int | None) -> None:
    if unspent_links().filter(user=user).exclude(invited_by=None).update(expires_at=timezone.now()):
        record("link.cancelled", actor_id, user=user.pk)


def create_first_admin(link: Link, email: str, name: str, password: str) -> User:
    hashed = make_password(password)  # slow on purpose, so not while holding the database
    with write():
        spend_link(link)
        user = ensure_account(email, actor_id=None)
        user.name, user.password, user.is_admin, user.is_active = name or user.name, hashed, True, True
        user.save()
        record("account.made_admin", user.pk, user=user.pk)
    return user


def set_password(user: User, password: str) -> None:
    user.set_password(password)
    with write():
        user.save(update_fields=["password"])
        unspent_links().filter(user=user).exclude(mailed_from="").update(expires_at=timezone.now())
        record("account.password_set", user.pk, user=user.pk)


@write()
def set_time_zone(user: User, name: str) -> None:
    user.time_zone = name
    user.save(update_fields=["time_zone"])
    record("account.time_zone_set", user.pk, user=user.pk)


def adopt_zone(user: User, browser_zone: str) -> None:
    if not user.time_zone and browser_zone in time_zones():
        set_time_zone(user, browser_zone)


@write()
def issue_token(
    user: User, name: str, days: int = TOKEN_DAYS, *, latest: datetime | None = None, actor_id: int | None
) -> str:
    secret, expires_at = f"dr_{secrets.token_urlsafe(32)}", timezone.now() + timedelta(days=days)
    token = Token.objects.create(
        user=user, name=name, digest=digest(secret), expires_at=min(expires_at, latest or expires_at)
    )
    record("token.issued", actor_id, token=token.pk, user=user.pk)
    return secret


@write()
def revoke_token(user: User, token_id: int) -> None:
    if not user.tokens.filter(pk=token_id, revoked_at=None).update(revoked_at=timezone.now()):
        raise NotFound
    record("token.revoked", user.pk, token=token_id)
