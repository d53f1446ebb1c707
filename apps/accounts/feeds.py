"""The secret in the address of a person's calendar feed. It is signed, so that it can be shown again unstored."""

from django.core.signing import BadSignature, Signer

from apps.accounts.models import User
from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import NotFound

_signer = Signer(salt="calendar feed", sep=".")


def secret_of(user: User) -> str:
    return _signer.sign(f"{user.public_id.hex}-{user.feed_number}")


def holder(secret: str) -> User:
    try:
        public_id, _, number = _signer.unsign(secret).partition("-")
        return User.objects.get(public_id=public_id, feed_number=int(number), is_active=True)
    except (BadSignature, User.DoesNotExist):
        raise NotFound from None


@write()
def replace(user: User) -> None:
    user.feed_number += 1
    user.save(update_fields=["feed_number"])
    record("account.feed_replaced", user.pk, user=user.pk)
