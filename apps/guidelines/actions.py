from typing import Annotated

from pydantic import StrictInt, StringConstraints

from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import Refusal
from apps.core.shapes import Shape, Text
from apps.guidelines.models import Draft, GuidelineVersion
from apps.guidelines.questions import QUESTIONS, Question, Questions
from apps.projects.actions import lock_project
from apps.projects.models import Member, Project
from apps.projects.queries import require

MAX_TEXT = 1_000_000


class Edit(Shape):
    text: Annotated[Text, StringConstraints(max_length=MAX_TEXT)] = ""
    questions: Questions
    revision: StrictInt | None = None  # the one that was edited


@write()
def publish(project: Project, text: str, questions: list[Question], *, actor_id: int | None) -> GuidelineVersion:
    lock_project(project.pk)
    published = project.guidelines.create(
        number=project.guidelines.count() + 1, text=text, questions_json=QUESTIONS.dump_json(questions).decode()
    )
    record("guideline.published", actor_id, project.pk, version=published.number)
    return published


@write()
def begin_draft(project: Project, edit: Edit) -> None:
    Draft.objects.create(project=project, text=edit.text, questions_json=QUESTIONS.dump_json(edit.questions).decode())


@write()
def save_draft(coordinator: Member, edit: Edit) -> Draft:
    require(coordinator, "coordinator")
    lock_project(coordinator.project_id)
    draft = Draft.objects.filter(project=coordinator.project_id).first()
    if draft is None:
        raise Refusal("published", "The guideline has been published, and a published version never changes.")
    if edit.revision not in (None, draft.revision):
        raise Refusal("edited_meanwhile", "Someone else has saved the draft since you opened it.")
    draft.text, draft.questions_json = edit.text, QUESTIONS.dump_json(edit.questions).decode()
    draft.revision += 1
    draft.save()
    record("guideline.drafted", coordinator.user_id, coordinator.project_id, revision=draft.revision)
    return draft


@write()
def publish_first(project: Project, *, actor_id: int | None) -> GuidelineVersion:
    """The current version. The draft becomes the first when a round needs one."""
    lock_project(project.pk)
    if current := project.guidelines.order_by("number").last():
        return current
    draft = Draft.objects.get(project=project)
    draft.delete()
    return publish(project, draft.text, draft.questions, actor_id=actor_id)
