"""Codes from an authenticator app (TOTP), and the recovery codes that stand in for them."""

import secrets
import time
from base64 import b32encode

import pyotp
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from apps.accounts import tries
from apps.accounts.models import RecoveryCode, User
from apps.accounts.queries import digest
from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import Invalid

RECOVERY_CODES = 10


class WrongCode(Invalid):
    def __init__(self) -> None:
        super().__init__("wrong_code", "That code is wrong, or has been used. Try the next one.")


def _plain(code: str) -> str:
    return "".join(filter(str.isalnum, code)).lower()


def _step_of(secret: str, code: str) -> int | None:
    """One step either side allows for a phone's clock."""
    totp = pyotp.TOTP(secret)
    now = int(time.time()) // totp.interval
    return next(
        (step for step in (now, now - 1, now + 1) if constant_time_compare(totp.generate_otp(step), code)), None
    )


def check(user: User, typed: str) -> None:
    """Either kind of code works once."""
    spent, code = tries.spend(f"code {user.pk}"), _plain(typed)
    with write():
        step = _step_of(user.totp_secret, code) if user.totp_secret else None
        right = step and User.objects.filter(pk=user.pk, totp_step__lt=step).update(totp_step=step)
        if not right and (
            right := user.recovery_codes.filter(digest=digest(code), used_at=None).update(used_at=timezone.now())
        ):
            record("account.recovery_code_used", user.pk, user=user.pk)
        if not right:
            record("account.code_refused", None, user=user.pk)
    if not right:
        raise WrongCode
    tries.refund(spent)


@write()
def turn_on(user: User, secret: str, typed: str) -> list[str]:
    """The code shows that their app has the secret. Gives the recovery codes."""
    step = _step_of(secret, _plain(typed))
    if not (step and User.objects.filter(pk=user.pk, totp_secret="").update(totp_secret=secret, totp_step=step)):
        raise WrongCode
    user.totp_secret = secret
    record("account.second_step_on", user.pk, user=user.pk)
    return new_recovery_codes(user)


@write()
def new_recovery_codes(user: User) -> list[str]:
    codes = [b32encode(secrets.token_bytes(10)).decode().lower() for _ in range(RECOVERY_CODES)]
    user.recovery_codes.all().delete()
    RecoveryCode.objects.bulk_create(RecoveryCode(user=user, digest=digest(code)) for code in codes)
    record("account.recovery_codes_made", user.pk, user=user.pk)
    return ["-".join(code[start : start + 4] for start in range(0, len(code), 4)) for code in codes]


@write()
def turn_off(user: User, *, actor_id: int | None) -> None:
    user.totp_secret = ""
    user.save(update_fields=["totp_secret"])
    user.recovery_codes.all().delete()
    record("account.second_step_off", actor_id, user=user.pk)
