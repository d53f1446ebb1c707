"""The decision screen, and the one call through which it saves decisions and fetches what comes next."""

from typing import Annotated, Any, Literal
from uuid import UUID

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST
from pydantic import Field

from apps.accounts.queries import caller
from apps.adjudication.models import Ruling
from apps.core.errors import Forbidden, Refusal
from apps.core.shapes import Shape, parse
from apps.guidelines.queries import current_version
from apps.items.actions import as_text
from apps.projects.models import Member
from apps.projects.queries import membership
from apps.reads.actions import IDLE_SECONDS, MAX_RATIONALE, Answer
from apps.reads.models import Channel
from apps.tasks.models import Kind
from apps.tasks.queries import ROLE_FOR
from apps.workflow import team, work

PREFETCH = 5
# Named up front, so that the browser fetches them together and not one import after another.
MODULES = sorted(path.name for path in (settings.BASE_DIR / "static/js/screen").glob("*.js"))


@ensure_csrf_cookie
def screen(request: HttpRequest, slug: str, kind: str) -> HttpResponse:
    """The page holds no item, so opening it starts nothing and exposes nobody."""
    member = membership(caller(request), slug, ROLE_FOR[work.KINDS[kind]])
    context = {"project": member.project, "kind": kind, "idle_seconds": IDLE_SECONDS, "modules": MODULES}
    return render(request, "workflow/screen.html", {**context, "guideline": current_version(member.project_id)})


class Decided(Shape):
    assignment: UUID
    answer: dict[str, Any]  # checked apart, so that one bad decision does not hold up the others


class Sync(Shape):
    person: UUID
    kind: Literal["read", "adjudication"]
    then: Literal["work", "wait", "stop"]
    decisions: Annotated[list[Decided], Field(max_length=100)]
    have: Annotated[list[UUID], Field(max_length=100)]


@login_not_required  # a redirect to the sign-in page would look like success
@require_POST
def sync(request: HttpRequest, slug: str) -> HttpResponse:
    wanted = parse(Sync, request.body)
    if not request.user.is_authenticated or caller(request).public_id != wanted.person:
        raise Forbidden("signed_out", "Sign in again to go on. Nothing is lost.")
    member = membership(caller(request), slug)
    reply: dict[str, Any] = {"results": [_save(member, decided) for decided in wanted.decisions]}
    if wanted.then == "stop":
        work.stop(member)
    elif wanted.then == "work":
        reply |= _more(member, work.KINDS[wanted.kind], wanted.have)
    return JsonResponse(reply)


def _save(member: Member, decided: Decided) -> dict[str, Any]:
    try:
        stored = work.answer(member, decided.assignment, parse(Answer, decided.answer), Channel.BROWSER)
    except Refusal as refusal:
        return {"refused": refusal.as_json()}
    return {"id": stored.decision.pk}


def _more(member: Member, kind: Kind, have: list[UUID]) -> dict[str, Any]:
    try:
        taken = work.take(member, kind, PREFETCH, have=have)
    except Refusal as refusal:
        return {"refused": refusal.as_json()}
    reply: dict[str, Any] = {"hand": taken.assignments, "cards": [_card(offer, kind) for offer in taken.offers]}
    if session := taken.session:
        reply["session"] = {
            "decided": session.decisions,
            "seconds": (session.deadline - session.started_at).total_seconds(),
            "seconds_left": (session.deadline - timezone.now()).total_seconds(),
        }
    return reply


def _card(offer: work.Offer, kind: Kind) -> str:
    reads = [
        {"answers": [(q, q.display(read.answers[q.key])) for q in offer.questions], "read": read}
        for read in offer.reads
    ]
    context = {
        "offer": offer,
        "evidence": [(field, text) for field, value in offer.evidence if (text := as_text(value)).strip()],
        "ruling": kind == Kind.RULING,
        "reads": reads,
        "causes": Ruling.Cause,
        "max_rationale": MAX_RATIONALE,
    }
    return render_to_string("workflow/card.html", context)


@require_POST
def checkpoint(request: HttpRequest, slug: str) -> HttpResponse:
    team.take_checkpoint(membership(caller(request), slug))
    return redirect("overview", slug)
