"""One round at one moment, and how a release shows it."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import Field, StrictBool

from apps.core.shapes import Name, Shape
from apps.guidelines.models import GuidelineVersion
from apps.items.fields import Field as Shown
from apps.items.queries import shown_fields
from apps.projects.models import Member, Project
from apps.reads.visibility import Sight
from apps.releases.pages import guideline_of
from apps.releases.statements import Statements, statements
from apps.tasks.models import Round


class Options(Shape):
    name_people: StrictBool = Field(False, description="Give the experts' names and addresses, not pseudonyms.")
    hidden_fields: list[Name] = Field([], max_length=1000, description="Fields that readers did not see, to include.")


@dataclass
class Snapshot:
    project: Project
    round: Round
    sight: Sight
    options: Options

    @cached_property
    def guideline(self) -> GuidelineVersion:
        return guideline_of(self.sight, self.round)

    @cached_property
    def statements(self) -> Statements:
        return statements(self.project.pk)

    @cached_property
    def fields(self) -> list[Shown]:
        return shown_fields(self.project.pk, adjudicator=False)

    @cached_property
    def team(self) -> list[Member]:
        return list(self.project.members.select_related("user").order_by("pk"))

    @cached_property
    def people(self) -> dict[int, str]:
        """By member. Nobody ever leaves that list, so a pseudonym is the same in every release."""
        named = self.options.name_people
        return {one.pk: one.user.email if named else f"Person {number}" for number, one in enumerate(self.team, 1)}
