"""Publishing the next guideline version: what has changed, and what that costs."""

from hashlib import sha256
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.api import switch
from apps.core.errors import Refusal
from apps.core.paging import listing, matching, page
from apps.core.shapes import parse
from apps.guidelines.changes import ANY, differences
from apps.guidelines.diff import diff
from apps.guidelines.models import Draft, GuidelineVersion
from apps.guidelines.queries import current_version, draft_of
from apps.guidelines.questions.labels import Labelled
from apps.planning.planner import Inputs, Pace, saved_inputs
from apps.projects.models import Member
from apps.projects.queries import membership
from apps.studies.pages.guideline import summary_of
from apps.studies.queries import sight_if_any
from apps.studies.views import project_page
from apps.workflow.publishing import Publication, price, publish

REDO = "redo"
BECOMES = "becomes:"


def _priced(member: Member, given: Publication) -> dict[str, Any]:
    found, inputs = price(member, given), saved_inputs(member.project) or Inputs()
    pace = Pace(inputs, sight_if_any(member))
    hours = pace.hours(found.reads, paired=found.items if found.reads else 0, conflicts=found.rulings)
    priced = {name: getattr(found, name) for name in ("reads", "rulings", "items", "references", "worst_case")} | {
        "hours": hours
    }
    priced |= {"pace": pace.figures, "cost": None if inputs.hourly_rate is None else hours * inputs.hourly_rate}
    return priced | (found.effect.model_dump(include={"redo_all", "affects", "maps"}) if found.effect else {})


def _fates(current: GuidelineVersion, draft: Draft, form: QueryDict) -> list[dict[str, Any]]:
    """For each question that stays, each answer that its reads may have, and what can become of those reads."""
    questions, later = [], {question.key: question for question in draft.questions}
    for number, question in enumerate(current.questions):
        if question.compared and (now := later.get(question.key)):
            names, rows = now.names if isinstance(now, Labelled) else {}, []
            answers = question.names if isinstance(question, Labelled) else {ANY: "Any answer"}
            for place, (key, name) in enumerate(answers.items()):
                gone = key != ANY and key not in names
                choices = [] if gone else [("", "Its reads stand")]
                choices.append(
                    (REDO, "Split or dropped: read them again" if gone else "Items may leave it: read them again")
                )
                choices += [
                    (BECOMES + other, f"Renamed or merged: it becomes {names[other]}") for other in names if gone
                ]
                field = f"fate-{number}-{place}"
                rows.append(
                    {"key": key, "name": name, "field": field, "choices": choices, "chosen": form.get(field, "")}
                )
            questions.append({"key": question.key, "prompt": question.prompt or question.key, "rows": rows})
    return questions


def _publication(form: QueryDict, fates: list[dict[str, Any]]) -> Publication:
    said: dict[str, Any] = {"change": form.get("change"), "note": form.get("note", ""), "affects": {}, "maps": {}}
    for question in fates if said["change"] == "substantive" else []:
        chosen = {row["key"]: row["chosen"] for row in question["rows"]}
        said["affects"][question["key"]] = [key for key, fate in chosen.items() if fate == REDO]
        said["maps"][question["key"]] = {
            key: fate.removeprefix(BECOMES) for key, fate in chosen.items() if fate.startswith(BECOMES)
        }
    revision = form.get("revision", "")
    return parse(Publication, said | {"revision": int(revision) if revision.isdecimal() else revision})


def publish_page(request: HttpRequest, slug: str) -> HttpResponse:
    member, form = membership(caller(request), slug, "coordinator"), request.POST
    current, draft = current_version(member.project_id), draft_of(member.project_id)
    fates, beyond_wording = _fates(current, draft, form), differences(current.questions, draft.questions)
    context: dict[str, Any] = {"current": current, "draft": draft, "diff": diff(current, draft), "fates": fates}
    if "revision" in form:
        try:
            given = _publication(form, fates)
            # What is published is what was priced: a form that has changed since is priced again.
            context["token"] = token = sha256(given.model_dump_json(exclude={"note"}).encode()).hexdigest()
            if form.get("confirm") == token:
                publish(member, given)
                return redirect("guideline-history", slug)
            context["price"] = _priced(member, given)
        except Refusal as refusal:
            context["error"] = refusal.detail.removeprefix("affects: ")
    change = form.get("change") or ("substantive" if beyond_wording else "")
    return project_page(request, member, "publish", beyond_wording=beyond_wording, change=change, **context)


@listing(None, "change")
@extend_schema(
    methods=["POST"],
    parameters=[
        OpenApiParameter("preview", bool, description="Give the reads and hours that it costs, and publish nothing.")
    ],
    request=Publication,
    responses={200: dict, 201: dict},
)
@api_view(["GET", "POST"])
def guidelines_call(request: Request, slug: str) -> Response:
    """The versions. A POST publishes the next: reads that used an affected label are done again."""
    if request.method == "GET":
        versions = membership(caller(request), slug).project.guidelines.defer("text", "worked").order_by("number")
        return page(request, matching(request, [summary_of(version) for version in versions], "change"))
    member = membership(caller(request), slug, "coordinator")
    given = parse(Publication, request.body)
    if switch(request, "preview"):
        return Response(_priced(member, given))
    return Response(summary_of(publish(member, given)), status=201)
