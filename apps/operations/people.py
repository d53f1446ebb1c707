"""What an administrator does to accounts. None of it lets them act as someone else, or see into a project."""

from typing import Annotated

from django.contrib.auth.hashers import make_password
from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import Field, StrictBool, StringConstraints

from apps.accounts import second_step
from apps.accounts.actions import Email, ensure_account
from apps.accounts.models import User
from apps.accounts.queries import live_tokens, require_admin, unspent_links
from apps.audit.actions import record
from apps.core.db import locked, write
from apps.core.errors import Refusal
from apps.core.shapes import Shape, Text
from apps.projects.queries import memberships
from apps.workflow.team import Membership, set_member


class Change(Shape):
    """A key that is left out stays as it is. An address that is new gets an account."""

    email: Email
    name: Annotated[Text, StringConstraints(max_length=200)] | None = None
    is_admin: StrictBool | None = None
    is_active: StrictBool | None = None
    reset_second_step: StrictBool = False
    unlink_sso: StrictBool = Field(False, description="Their next single sign-on is matched by address again.")
    revoke_tokens: StrictBool = False


def everyone(admin: User, words: str = "") -> QuerySet[User]:
    require_admin(admin)
    return User.objects.filter(Q(email__icontains=words) | Q(name__icontains=words)).order_by("email")


@write()
def change(admin: User, wanted: Change) -> User:
    admins = list(locked(User.objects.filter(is_admin=True, is_active=True)).order_by("pk"))
    require_admin(next((one for one in admins if one == admin), User()))
    user = ensure_account(wanted.email, wanted.name or "", actor_id=admin.pk)
    if admins == [user] and False in (wanted.is_admin, wanted.is_active):
        raise Refusal("last_administrator", "Make someone else an administrator first.")
    if wanted.reset_second_step and user == admin:
        raise Refusal("own_account", "Change your own second step on your account page, with a code.")
    changes = wanted.model_dump(include={"name", "is_admin", "is_active"}, exclude_none=True)
    changes |= {"sso_subject": None} if wanted.unlink_sso else {}
    if changes := {name: value for name, value in changes.items() if getattr(user, name) != value}:
        User.objects.filter(pk=user.pk).update(**changes)
        switched = {name: int(value) for name, value in changes.items() if isinstance(value, bool)}
        record("account.changed", admin.pk, user=user.pk, fields=sorted(changes), **switched)
    if wanted.reset_second_step:
        second_step.turn_off(user, actor_id=admin.pk)
    if (wanted.revoke_tokens or wanted.is_active is False) and live_tokens(user).update(revoked_at=timezone.now()):
        record("token.all_revoked", admin.pk, user=user.pk)
    if changes.get("is_active") is False:
        _shut_out(user, admin)
    return User.objects.get(pk=user.pk)


def _shut_out(user: User, admin: User) -> None:
    """Nothing that they held works again, even if they come back. Their open work passes to others."""
    User.objects.filter(pk=user.pk).update(password=make_password(None), feed_number=user.feed_number + 1)
    unspent_links().filter(Q(user=user) | Q(invited_by=user)).update(expires_at=timezone.now())
    for member in memberships(user.pk).order_by("pk"):
        others = member.project.members.filter(coordinator=True, user__is_active=True).exclude(pk=member.pk)
        kept = Membership(email=user.email, roles=["coordinator"] if member.coordinator and not others.exists() else [])
        set_member(member.project, kept, actor_id=admin.pk)
