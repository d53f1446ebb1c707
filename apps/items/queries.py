from apps.items.models import Field


def shown_fields(project_id: int, *, adjudicator: bool = False) -> list[Field]:
    fields = Field.objects.filter(project=project_id)
    return list(fields if adjudicator else fields.filter(audience=Field.Audience.READER))
