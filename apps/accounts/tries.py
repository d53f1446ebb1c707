"""Limits on guessing. They are kept in the database, so that they hold across processes and without Redis."""

from datetime import timedelta
from ipaddress import ip_network

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.accounts.models import Try, User
from apps.core.db import write
from apps.core.errors import Refusal

WINDOW = timedelta(minutes=15)
FOR_AN_ACCOUNT, FROM_AN_ADDRESS = 10, 100


class TooMany(Refusal):
    status = 429

    def __init__(self) -> None:
        super().__init__("too_many_tries", "There have been too many tries. Wait 15 minutes, and try again.")


def _address(request: HttpRequest) -> str:
    """A proxy appends the one that it saw. An IPv6 customer holds a whole /64."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.PROXIED_HOST else ""
    address = forwarded.rpartition(",")[2].strip() or request.META["REMOTE_ADDR"]
    try:
        return str(ip_network(f"{address}/64", strict=False)) if ":" in address and "." not in address else address
    except ValueError:
        return address


def spend(subject: str, request: HttpRequest | None = None, *, most: int = FOR_AN_ACCOUNT) -> list[int]:
    """Count a try before it is judged, so that tries in parallel count too."""
    limits = {subject: most} | ({f"from {_address(request)}": FROM_AN_ADDRESS} if request else {})
    keys = {salted_hmac("tries", name, algorithm="sha256").hexdigest(): limit for name, limit in limits.items()}
    with write():
        spent = [Try.objects.create(key=key).pk for key in keys]
    recent = Try.objects.filter(at__gt=timezone.now() - WINDOW)
    if any(recent.filter(key=key).count() > limit for key, limit in keys.items()):
        refund(spent)
        raise TooMany
    return spent


@write()
def refund(spent: list[int]) -> None:
    Try.objects.filter(pk__in=spent).delete()


def is_password(user: User, password: str) -> bool:
    """For someone who is signed in, and asked for it again."""
    spent = spend(f"password again {user.pk}")
    if right := user.check_password(password):
        refund(spent)
    return right
