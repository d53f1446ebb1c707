from hashlib import sha256

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.request import Request

from apps.accounts.models import Link, User
from apps.core.errors import NotFound
from apps.core.prepared import prepared


def digest(secret: str) -> str:
    """Secrets are 256 random bits, so a fast hash is enough."""
    return sha256(secret.encode()).hexdigest()


def caller(request: HttpRequest | Request) -> User:
    assert isinstance(request.user, User), "this view must require a login or a token"
    return request.user


def person(email: str) -> User:
    try:
        return User.objects.get_by_natural_key(email)
    except User.DoesNotExist:
        raise NotFound(f"Nobody has the address {email}. Add them to a project first.") from None


@prepared
def _token_holders(token_digest: str) -> QuerySet[User]:
    return User.objects.filter(tokens__digest=token_digest, tokens__revoked_at=None, is_active=True)


def token_holder(secret: str) -> User | None:
    return _token_holders.first(digest(secret))


def unspent_links() -> QuerySet[Link]:
    return Link.objects.filter(used_at=None, expires_at__gt=timezone.now())


def has_admin() -> bool:
    return User.objects.filter(is_admin=True).exists()


def is_new(user: User) -> bool:
    """Nobody has ever acted as this person."""
    return user.last_login is None and not user.is_admin and not user.tokens.exists()
