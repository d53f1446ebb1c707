"""What the report states that the record cannot know."""

from pydantic import Field

from apps.audit.actions import record
from apps.core.db import write
from apps.core.shapes import Paragraph, Shape
from apps.projects.models import Project
from apps.releases.models import Statement


class Statements(Shape):
    unit: Paragraph = Field("", title="The unit", description="What one item is: a slide, a clause, an admission.")
    horizon: Paragraph = Field(
        "", title="The horizon", description="The time that a label speaks of: at the scan, or within a year."
    )
    validity: Paragraph = Field("", title="Why the label measures the concept")
    origin: Paragraph = Field(
        "", title="Where the cases came from", description="Sites, dates, and what made a case eligible."
    )
    deidentification: Paragraph = Field("", title="The de-identification route")
    responsible: Paragraph = Field("", title="Who is in responsible charge")
    framework: Paragraph = Field("", title="Any framework followed, with its version")
    departures: Paragraph = Field("", title="Departures from the protocol that the record does not show")
    permitted_uses: Paragraph = Field("", title="Permitted uses")
    licence: Paragraph = Field("", title="The licence", description="Its name or address.")


def statements(project_id: int) -> Statements:
    return Statements.model_validate(
        Statement.objects.filter(project=project_id).values_list("said", flat=True).first() or {}
    )


@write()
def store_statements(project: Project, said: Statements, *, actor_id: int | None) -> None:
    """A key that is left out stays as it is."""
    merged = statements(project.pk).model_dump() | said.model_dump(exclude_unset=True)
    Statement.objects.update_or_create(project=project, defaults={"said": merged})
    record("project.statements_set", actor_id, project.pk)
