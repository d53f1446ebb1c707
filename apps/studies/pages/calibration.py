"""Practice, qualification and the quiet checks: the coordinator's page and its API."""

from typing import Annotated, Any

from django import forms
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.calibration import queries, references
from apps.calibration.actions import Policy, set_policy, set_qualified
from apps.core.errors import Refusal
from apps.core.forms import Percent, given, options
from apps.core.shapes import Shape, Slug, parse
from apps.guidelines.queries import latest_wording
from apps.items.queries import item_set, shown_fields
from apps.projects.models import Member
from apps.projects.queries import members, membership
from apps.studies.queries import sight_if_any
from apps.studies.views import project_page
from apps.tasks.models import Round, Task
from apps.tasks.rounds import free_round_slug
from apps.workflow.opening import Opening, open_round


class FromRound(Shape):
    round: Slug
    gold: Annotated[float, Field(ge=0, le=1, description="The share of its cases to keep back as gold.")] = 0
    retire: bool = Field(False, description="Stop using this round's cases instead.")


class Qualified(Shape):
    qualified: bool


class PolicyForm(forms.Form):
    practice_cases = forms.IntegerField(
        label="Practice cases before reading",
        min_value=0,
        help_text="With 0, it is optional. Those who already read go on.",
    )
    pass_mark = Percent(label="Pass mark (%)", min_value=0, max_value=100, help_text="Also the mark for drift.")
    gold_rate = Percent(label="Gold items per 100 read", min_value=0, max_value=50)
    repeat_rate = Percent(label="Repeats per 100 read", min_value=0, max_value=50)
    washout_days = forms.IntegerField(label="Days before an item is repeated", min_value=0)


class PilotForm(forms.Form):
    round = forms.ChoiceField(label="Calibration round")
    gold = Percent(label="Kept back as gold (%)", min_value=0, max_value=100, initial=0.3)


class ColumnForm(forms.Form):
    explanation = forms.ChoiceField(label="Its explanation", required=False)
    size = forms.IntegerField(
        label="Cases", min_value=1, required=False, help_text="If empty, every item that has an answer."
    )
    gold = Percent(label="Kept back as gold (%)", min_value=0, max_value=100, initial=0.3)


def _forms(member: Member, post: QueryDict) -> dict[str, Any]:
    project, found = member.project, item_set(member.project_id)
    policy = Policy.model_validate(project, from_attributes=True).model_dump()
    made: dict[str, Any] = {
        name: form(post if post.get("form") == name else None, prefix=name, initial=policy)
        for name, form in {"policy": PolicyForm, "pilot": PilotForm, "column": ColumnForm}.items()
    }
    pilots = project.rounds.filter(purpose=Round.Purpose.CALIBRATION, reads__gt=0).values_list("slug", flat=True)
    made["pilot"].fields["round"].choices = options(list(pilots))
    shown = {field.name for field in shown_fields(project.pk, adjudicator=False)}
    hidden = [name for name in (found.names if found else []) if name not in shown]
    made["column"].fields["explanation"].choices = options(hidden, "No column")
    questions = [question for question in latest_wording(project.pk).questions if question.compared]
    for number, question in enumerate(questions):
        label = f"The answer to “{question.prompt or question.key}”"
        made["column"].fields[f"answer{number}"] = forms.ChoiceField(
            label=label, choices=options(hidden, "No column"), required=not number
        )
    made["column"].order_fields([f"answer{number}" for number in range(len(questions))])
    made["column"].questions = [question.key for question in questions]
    return made


def _use_round(member: Member, wanted: FromRound) -> None:
    round = get_object_or_404(member.project.rounds, slug=wanted.round)
    references.retire(member, round) if wanted.retire else references.from_labels(member, round, wanted.gold)


def _act(member: Member, post: QueryDict, made: dict[str, Any]) -> bool:
    if "retire" in post:
        _use_round(member, parse(FromRound, {"round": post["retire"], "retire": True}))
    elif post.get("member", "").isdecimal():
        reader = get_object_or_404(members(member.project), pk=post["member"][:18])
        set_qualified(member, reader, qualified="waive" in post)
    elif made["policy"].is_valid():
        set_policy(member.project, parse(Policy, given(made["policy"])), actor_id=member.user_id)
    elif made["pilot"].is_valid():
        _use_round(member, parse(FromRound, given(made["pilot"])))
    elif made["column"].is_valid():
        said = given(made["column"])
        columns = {
            key: said.pop(f"answer{n}") for n, key in enumerate(made["column"].questions) if f"answer{n}" in said
        }
        plan = {"slug": free_round_slug(member.project, "reference"), "purpose": "calibration", "reference": columns}
        open_round(member, parse(Opening, said | plan | {"despite_warnings": True}))
    else:
        return False
    return True


def _standing(member: Member) -> dict[str, Any]:
    # Which cases a guideline change has retired would tell someone who reads how they had been labelled.
    usable = Q(pk__isnull=False) if member.reader else Q(retired=False, task__aside=Task.Aside.NO)
    counts = {
        "practice": Count("pk", filter=usable & Q(gold=False)),
        "gold_cases": Count("pk", filter=usable & Q(gold=True)),
    }
    by_round = member.project.references.values("task__round__slug").annotate(
        **counts, retired_cases=Count("pk", filter=~usable)
    )
    return {
        "policy": Policy.model_validate(member.project, from_attributes=True).model_dump(),
        "references": [
            {
                "round": one["task__round__slug"],
                "practice": one["practice"],
                "gold": one["gold_cases"],
                "retired": one["retired_cases"],
            }
            for one in by_round.order_by("task__round__slug")
        ],
        "readers": queries.readers(member.project, sight_if_any(member)),
    }


def calibration_page(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug, "coordinator")
    context = _forms(member, request.POST)
    try:
        if _act(member, request.POST, context):
            return redirect("calibration", slug)
    except Refusal as refusal:
        context["error"] = refusal.detail.removeprefix("reference: ")
    return project_page(request, member, "calibration", standing=_standing(member), **context)


@extend_schema(methods=["GET"], responses=dict)
@extend_schema(methods=["POST"], request=Policy, responses={200: dict})
@api_view(["GET", "POST"])
def calibration_call(request: Request, slug: str) -> Response:
    """The policy, the reference cases, and each reader's practice and checks. A POST changes the keys that it names."""
    member = membership(caller(request), slug, "coordinator")
    if request.method == "POST":
        stated = parse(Policy, request.body).model_dump(exclude_unset=True)
        policy = Policy.model_validate(member.project, from_attributes=True).model_copy(update=stated)
        set_policy(member.project, policy, actor_id=member.user_id)
        member.project.refresh_from_db()
    return Response(_standing(member))


@extend_schema(request=FromRound, responses={200: dict})
@api_view(["POST"])
def references_call(request: Request, slug: str) -> Response:
    """Use a calibration round's labels of record as reference answers, or stop using a round's."""
    member = membership(caller(request), slug, "coordinator")
    _use_round(member, parse(FromRound, request.body))
    return Response(_standing(member))


@extend_schema(request=Qualified, responses={204: None})
@api_view(["POST"])
def qualified_call(request: Request, slug: str, member_id: int) -> Response:
    """Let a reader read without a pass, or have them qualify again."""
    member = membership(caller(request), slug, "coordinator")
    reader = get_object_or_404(members(member.project), pk=member_id)
    set_qualified(member, reader, qualified=parse(Qualified, request.body).qualified)
    return Response(status=204)
