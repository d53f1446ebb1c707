from django.db.models import QuerySet

from apps.core.errors import Invalid, NotFound
from apps.core.prepared import prepared
from apps.guidelines.models import Draft, GuidelineVersion


@prepared
def _newest(project_id: int) -> QuerySet[GuidelineVersion]:
    return GuidelineVersion.objects.filter(project=project_id).defer("text").order_by("-number")[:1]


def current_version(project_id: int) -> GuidelineVersion:
    for newest in _newest(project_id):
        return newest
    raise NotFound("The guideline is published when the first round opens.")


def latest_wording(project_id: int) -> GuidelineVersion | Draft:
    """The current version or, until there is one, the draft."""
    return _newest.first(project_id) or Draft.objects.get(project=project_id)


def version(project_id: int, number: int) -> GuidelineVersion:
    try:
        return GuidelineVersion.objects.get(project=project_id, number=number)
    except GuidelineVersion.DoesNotExist:
        raise Invalid("invalid", f"guideline_version: this project has no version {number}.") from None
