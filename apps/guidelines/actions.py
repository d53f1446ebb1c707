from typing import Annotated, Any, Self

from django.db.models import F
from pydantic import Field, StrictInt, StringConstraints, model_validator

from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import Refusal
from apps.core.shapes import Shape, Text
from apps.guidelines.changes import Effect
from apps.guidelines.examples import WITH_A_LABEL, Example
from apps.guidelines.models import EFFECTS, Draft, FaqEntry, GuidelineVersion, Wording
from apps.guidelines.queries import current_version, draft_of, published
from apps.guidelines.questions import QUESTIONS, Questions
from apps.guidelines.questions.labels import Labelled
from apps.projects.actions import lock_project
from apps.projects.models import Member, Project
from apps.projects.queries import require

MAX_TEXT = 5_000_000
MAX_EXAMPLES = 500


class Content(Shape):
    text: Annotated[Text, StringConstraints(max_length=MAX_TEXT)] = ""
    questions: Questions
    examples: list[Example] = Field([], max_length=MAX_EXAMPLES)

    @model_validator(mode="after")
    def _examples_fit(self) -> Self:
        labelled = [question for question in self.questions if isinstance(question, Labelled)]
        for number, example in enumerate(self.examples, 1):
            if example.kind not in WITH_A_LABEL:
                example.question = example.label = None
            elif labelled or example.label:
                keys = [q.key for q in labelled if example.label in q.names and example.question in (None, q.key)]
                if len(keys) != 1:
                    raise ValueError(f"example {number} needs one of the labels; it has {example.label or 'none'}")
                example.question = keys[0]
        return self

    @property
    def content(self) -> dict[str, Any]:
        worked = [example.model_dump(exclude_defaults=True) for example in self.examples]
        return {"text": self.text, "questions_json": QUESTIONS.dump_json(self.questions).decode(), "worked": worked}

    @classmethod
    def of(cls, wording: Wording) -> "Content":
        return Content(text=wording.text, questions=wording.questions, examples=wording.examples)


class Edit(Content):
    revision: StrictInt | None = Field(None, description="The one that was edited.")


class EditedMeanwhile(Refusal):
    def __init__(self) -> None:
        super().__init__("edited_meanwhile", "Someone else has changed the draft since you opened it.")


@write()
def begin_draft(project: Project, content: Content) -> None:
    Draft.objects.create(project=project, **content.content)


@write()
def store_draft(coordinator: Member, edit: Edit) -> Draft:
    require(coordinator, "coordinator")
    lock_project(coordinator.project_id)
    draft = draft_of(coordinator.project_id)
    if edit.revision not in (None, draft.revision):
        raise EditedMeanwhile
    Draft.objects.filter(pk=draft.pk).update(**edit.content, revision=draft.revision + 1)
    record("guideline.drafted", coordinator.user_id, coordinator.project_id, revision=draft.revision + 1)
    return draft_of(coordinator.project_id)


def next_version(project: Project, content: Content, note: str = "", effect: Effect | None = None) -> GuidelineVersion:
    """Not yet stored. It is editorial unless it is the first, or has an effect."""
    last, version = published(project.pk), GuidelineVersion(project=project, note=note, **content.content)
    version.number = version.meaning = last.number + 1 if last else 1
    if last:
        effects = [*last.effects, effect.model_copy(update={"after": last.pk})] if effect else last.effects
        version.meaning, version.effects_json = (
            version.number if effect else last.meaning,
            EFFECTS.dump_json(effects).decode(),
        )
    return version


@write()
def publish(version: GuidelineVersion, *, actor_id: int | None) -> GuidelineVersion:
    """Hold the project's lock and, after the first version, every member's. `workflow` applies it to earlier reads."""
    project, last = version.project, published(version.project_id)
    version.save()
    draft, _ = Draft.objects.get_or_create(project=project, defaults=version.content)
    if last and draft.content == last.content:  # a draft with edits of its own is left alone
        Draft.objects.filter(pk=draft.pk).update(**version.content, revision=F("revision") + 1)
    if last:
        project.members.filter(behind_since=None).update(behind_since=last.number)
    change = "substantive" if version.meaning == version.number else "editorial"
    record("guideline.published", actor_id, project.pk, version=version.number, change=change if last else None)
    return version


@write()
def publish_first(project: Project, *, actor_id: int | None) -> GuidelineVersion:
    """The current version. The draft becomes the first when a round needs one."""
    lock_project(project.pk)
    return published(project.pk) or publish(next_version(project, Content.of(draft_of(project.pk))), actor_id=actor_id)


@write()
def add_to_faq(coordinator: Member, question: str, answer: str, supersedes: FaqEntry | None) -> FaqEntry:
    require(coordinator, "coordinator")
    lock_project(coordinator.project_id)
    if supersedes and hasattr(supersedes, "correction"):
        raise Refusal("corrected", "That entry has been corrected already.")
    entry = coordinator.project.faq.create(
        guideline=current_version(coordinator.project_id), question=question, answer=answer, supersedes=supersedes
    )
    Project.objects.filter(pk=coordinator.project_id).update(faq_entries=F("faq_entries") + 1)
    record("guideline.faq_answered", coordinator.user_id, coordinator.project_id, entry=entry.pk)
    return entry
