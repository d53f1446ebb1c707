from django.db.models import QuerySet

from apps.core.errors import Invalid
from apps.core.prepared import prepared
from apps.guidelines.models import GuidelineVersion


@prepared
def _newest(project_id: int) -> QuerySet[GuidelineVersion]:
    return GuidelineVersion.objects.filter(project=project_id).defer("text").order_by("-number")[:1]


def current_version(project_id: int) -> GuidelineVersion:
    return _newest(project_id)[0]


def version(project_id: int, number: int) -> GuidelineVersion:
    try:
        return GuidelineVersion.objects.get(project=project_id, number=number)
    except GuidelineVersion.DoesNotExist:
        raise Invalid("invalid", f"guideline_version: this project has no version {number}.") from None
