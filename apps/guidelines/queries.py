from apps.core.errors import Invalid
from apps.guidelines.models import GuidelineVersion


def current_version(project_id: int) -> GuidelineVersion:
    return GuidelineVersion.objects.filter(project=project_id).latest("number")


def version(project_id: int, number: int) -> GuidelineVersion:
    try:
        return GuidelineVersion.objects.get(project=project_id, number=number)
    except GuidelineVersion.DoesNotExist:
        raise Invalid("invalid", f"guideline_version: this project has no version {number}.") from None
