"""An expert gets an item's media only through an assignment that has been sent to them."""

from datetime import timedelta
from uuid import UUID

from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request

from apps.accounts.authentication import BearerToken
from apps.core.api import Download
from apps.core.errors import NotFound
from apps.items.queries import shown_fields
from apps.items.serving import part_of
from apps.projects.queries import require
from apps.tasks.models import Assignment, State, Task
from apps.tasks.queries import QUEUE_OF, ROLE_FOR, Queue, recused
from apps.workflow import going_back
from apps.workflow.api import holder

STILL_IN_HAND = timedelta(hours=12)  # a card stays on the screen after its lease, and a practice case after its answer


class Medium(Download):
    authentication_classes = [BearerToken, SessionAuthentication]
    answers = extend_schema(responses={(status, "*/*"): bytes for status in (200, 206)})


class OfAssignment(Medium):
    @Medium.answers
    def get(self, request: Request, assignment_id: UUID, place: int, part: str) -> HttpResponse:
        """A part of a medium. `next` gives the address of the first."""
        member = holder(request, assignment_id)
        assignment = Assignment.objects.select_related("task__item").get(pk=assignment_id)
        queue, task = QUEUE_OF[assignment.kind], assignment.task
        require(member, ROLE_FOR[queue])
        if not assignment.sent_at or task.aside not in (Task.Aside.NO, Task.Aside.EXAMPLE):
            raise NotFound
        if assignment.state != State.SENT:
            lately = timezone.now() - assignment.sent_at < STILL_IN_HAND
            open_again = going_back.correctable(member, queue).filter(task=task, assignment=assignment)
            if Task.objects.filter(recused(member), pk=task.pk).exists() or not (lately or open_again.exists()):
                raise NotFound
        fields = shown_fields(member.project_id, adjudicator=queue == Queue.ADJUDICATION)
        return part_of(fields, task.item.content, place, part, request.headers.get("Range", ""))
