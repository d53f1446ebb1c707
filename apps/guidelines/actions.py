from apps.audit.actions import record
from apps.core.db import write
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import QUESTIONS, Question
from apps.projects.actions import lock_project
from apps.projects.models import Project


@write()
def publish(project: Project, text: str, questions: list[Question], *, actor_id: int | None) -> GuidelineVersion:
    lock_project(project.pk)
    published = project.guidelines.create(
        number=project.guidelines.count() + 1, text=text, questions_json=QUESTIONS.dump_json(questions).decode()
    )
    record("guideline.published", actor_id, project.pk, version=published.number)
    return published
