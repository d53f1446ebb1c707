"""Who is shown a suggestion. The screen, the API and the stamp on a read all ask here."""

import random
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q

from apps.guidelines.models import GuidelineVersion
from apps.suggestions.models import Arm, Assistance, Mode, Prediction
from apps.tasks.models import Assignment, Kind, Round, State

_chance = random.SystemRandom()


def draw_arms(ids: Sequence[UUID], guideline: GuidelineVersion) -> None:
    """For assignments that are sent for the first time."""
    reads = Assignment.objects.filter(pk__in=ids, kind__in=[Kind.READ, Kind.TIE_BREAK])
    assisted = reads.filter(task__round__assistance__mode__in=Mode.values, task__round__purpose=Round.Purpose.TRAINING)
    for pk, item, round in assisted.values_list("pk", "task__item", "task__round"):
        use = Assistance.objects.get(round=round)
        for prediction in Prediction.objects.filter(predictor=use.predictor_id, item=item):
            if use.mode and guideline.carry(prediction.answers, prediction.guideline_id):
                lot = {"control": _chance.random() < use.control, "share": use.control}
                Arm.objects.create(assignment_id=pk, prediction=prediction, mode=use.mode, **lot)


def suggestion_for(assignment: Assignment, guideline: GuidelineVersion) -> tuple[dict[str, Any] | None, bool]:
    """What it shows now, and whether one will follow its answer."""
    arm = Arm.objects.filter(assignment=assignment, control=False).select_related("prediction__predictor").first()
    answers = arm and guideline.carry(arm.prediction.answers, arm.prediction.guideline_id)
    if not (arm and answers):
        return None, False
    if arm.mode == Mode.AFTER and assignment.state not in (State.DONE, State.SPARE):
        return None, True
    model = {"model": arm.prediction.predictor.name, "version": arm.prediction.predictor.version}
    return {"answers": answers, "confidence": arm.prediction.confidence, **model}, False


def is_assisted(assignment: Assignment, *, correction: bool) -> bool:
    """Whether its reader could have seen a suggestion for the item by now, here or in an earlier assignment."""
    seen = Arm.objects.filter(
        assignment__task=assignment.task_id, assignment__member=assignment.member_id, control=False
    )
    return (seen if correction else seen.filter(Q(mode=Mode.SHOWN) | ~Q(assignment=assignment))).exists()
