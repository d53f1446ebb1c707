"""Bringing a member to the site: by a link to copy, or by e-mail."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from apps.accounts.actions import issue_link
from apps.accounts.models import Link
from apps.accounts.queries import is_new
from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import Refusal
from apps.jobs.actions import enqueue
from apps.projects.models import Invitation, Member, Project
from apps.projects.queries import require


def is_loopback(site: str) -> bool:
    """Such an address opens only on the machine that runs the server."""
    host = urlsplit(site).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _may_hold_link(coordinator: Member, member: Member) -> bool:
    """Whoever holds a link can be that person, so it is only for an account with nothing in it."""
    coordinated = Project.objects.filter(members__user=coordinator.user_id, members__coordinator=True)
    return (
        not settings.SSO_ONLY
        and member.user.is_active
        and is_new(member.user)
        and not member.user.memberships.exclude(project__in=coordinated)  # former ones too: a role can come back
    )


def opened_by_outsiders(project: Project) -> dict[int | None, str]:
    """By person: who held the link that first signed them in, if an outsider to this project, who may have used it."""
    links = Link.objects.filter(user__memberships__project=project, mailed_from="", used_at__isnull=False)
    held = links.exclude(invited_by=None).exclude(
        invited_by__in=project.members.filter(coordinator=True).values("user")
    )
    return dict(held.values_list("user", "invited_by__email"))


@write()
def invite(coordinator: Member, member: Member, mailed_from: str = "") -> str:
    """The path of a first sign-in link."""
    require(coordinator, "coordinator")
    if settings.SSO_ONLY:
        raise Refusal("sso_only", f"Everyone signs in with {settings.OIDC_NAME}, so send them the site's address.")
    if not _may_hold_link(coordinator, member):
        raise Refusal(
            "account_in_use",
            f"{member.user.email} has an account of their own. If they cannot sign in, "
            "whoever runs the server can make them a link with `doubleread link`.",
        )
    record("member.invited", coordinator.user_id, member.project_id, user=member.user_id)
    return issue_link(member.user, invited_by=coordinator.user, mailed_from=mailed_from)


@write()
def invite_by_mail(coordinator: Member, member: Member, site: str) -> None:
    require(coordinator, "coordinator")
    if not settings.SENDS_MAIL:
        raise Refusal("no_mail_server", "This site has no mail server. Get a link, and send it yourself.")
    invitation = Invitation.objects.create(member=member, sender=coordinator, site=site)
    record("member.mail_queued", coordinator.user_id, member.project_id, user=member.user_id)
    enqueue(send_invitation, invitation.pk)


def letter(coordinator: Member, member: Member, site: str, path: str | None) -> tuple[str, str]:
    """A subject and a text. Without a link of their own, the member signs in as usual."""
    project = member.project
    address = site + (path or reverse("overview", args=[project.slug]))
    context = {"sender": coordinator.user, "member": member, "address": address, "once": path is not None}
    text = render_to_string("projects/invitation.txt", context | {"loopback": is_loopback(site)})
    return " ".join(f"Join {project.name} on Doubleread".split()), text


def send_invitation(invitation_id: int) -> None:
    """A job. It fails while the mail server does, and is then tried again."""
    unsent = Invitation.objects.filter(pk=invitation_id, sent_at=None)
    for invitation in unsent:
        member, sender = invitation.member, invitation.sender
        if not (member.roles and sender.coordinator):
            unsent.update(error="The team changed before it could be sent.")
            return
        path = invite(sender, member, invitation.site) if _may_hold_link(sender, member) else None
        try:
            send_mail(*letter(sender, member, invitation.site, path), None, [member.user.email])
        except OSError as error:
            unsent.update(error=f"The mail server did not take it: {error}"[:300])
            raise
        unsent.update(sent_at=timezone.now(), error="")
