from django.db.models import QuerySet

from apps.core.prepared import prepared
from apps.items.models import Field


@prepared
def _fields(project_id: int) -> QuerySet[Field]:
    return Field.objects.filter(project=project_id)


def shown_fields(project_id: int, *, adjudicator: bool) -> list[Field]:
    return [field for field in _fields(project_id) if adjudicator or field.audience == Field.Audience.READER]
