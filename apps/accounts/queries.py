from hashlib import sha256

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.request import Request

from apps.accounts.models import Link, Token, User
from apps.core.errors import Forbidden, NotFound
from apps.core.prepared import prepared


def digest(secret: str) -> str:
    """Secrets are at least 80 random bits, so a fast hash is enough."""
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
def _tokens(token_digest: str) -> QuerySet[Token]:
    return Token.objects.filter(digest=token_digest, revoked_at=None, user__is_active=True).select_related("user")


def find_token(secret: str) -> Token | None:
    return _tokens.first(digest(secret))


def live_tokens(user: User) -> QuerySet[Token]:
    return user.tokens.filter(revoked_at=None, expires_at__gt=timezone.now()).order_by("-pk")


def unspent_links() -> QuerySet[Link]:
    return Link.objects.filter(used_at=None, expires_at__gt=timezone.now())


def has_admin() -> bool:
    return User.objects.filter(is_admin=True, is_active=True).exists()


def require_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("admin_required", "This needs an administrator.")


def is_new(user: User) -> bool:
    """Nobody has ever acted as this person."""
    return user.last_login is None and not user.is_admin and not user.tokens.exists()
