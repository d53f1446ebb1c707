from django.db.models import QuerySet

from apps.core.errors import Invalid, NotFound, Refusal
from apps.core.prepared import prepared
from apps.guidelines.models import Draft, FaqEntry, GuidelineVersion, Pending


@prepared
def _newest(project_id: int) -> QuerySet[GuidelineVersion]:
    return GuidelineVersion.objects.filter(project=project_id).defer("text", "worked", "note").order_by("-number")[:1]


def published(project_id: int) -> GuidelineVersion | None:
    return _newest.first(project_id)


def current_version(project_id: int) -> GuidelineVersion:
    if newest := published(project_id):
        return newest
    raise NotFound("The guideline is published when the first round opens.")


def draft_of(project_id: int) -> Draft:
    return Draft.objects.get(project=project_id)


def latest_wording(project_id: int) -> GuidelineVersion | Draft:
    """The current version or, until there is one, the draft."""
    return published(project_id) or draft_of(project_id)


def version(project_id: int, number: int) -> GuidelineVersion:
    try:
        return GuidelineVersion.objects.get(project=project_id, number=number)
    except GuidelineVersion.DoesNotExist:
        raise Invalid("invalid", f"guideline_version: this project has no version {number}.") from None


def refuse_while_pending(project_id: int) -> None:
    """Until then, a label that is stale could pass for a current one."""
    if Pending.objects.filter(project=project_id).exists():
        raise Refusal("busy", "A new guideline version is being applied to the earlier reads. Try again in a moment.")


def faq(project_id: int) -> QuerySet[FaqEntry]:
    return FaqEntry.objects.filter(project=project_id, correction=None).select_related("guideline").order_by("pk")
