"""A lost password: a sign-in link by e-mail."""

import secrets
from datetime import timedelta

from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import Link, User
from apps.accounts.queries import digest, unspent_links
from apps.audit.actions import record
from apps.core.db import write
from apps.jobs.actions import enqueue

LIFE = timedelta(hours=1)


@write()
def ask(email: str, site: str) -> None:
    """Whether the address has an account, the caller is not told."""
    for user in User.objects.filter(email=email.lower(), is_active=True):
        link = user.links.create(digest=secrets.token_hex(32), mailed_from=site, expires_at=timezone.now() + LIFE)
        record("link.asked_for", None, link=link.pk, user=user.pk)
        enqueue(send, link.pk)


def send(link_id: int) -> None:
    """A job. The secret is made here, so that it is never stored."""
    for link in unspent_links().filter(pk=link_id).select_related("user"):
        assert link.user
        secret = secrets.token_urlsafe(32)
        Link.objects.filter(pk=link_id).update(digest=digest(secret))
        address = f"{link.mailed_from}{reverse('link', args=[secret])}?next={reverse('account')}"
        text = render_to_string("accounts/reset.txt", {"address": address})
        send_mail("Choose a new Doubleread password", text, None, [link.user.email])
