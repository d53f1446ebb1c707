"""A new project, what it is about, and its download."""

from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request

from apps.accounts.queries import caller, require_admin
from apps.core.api import Download, attachment
from apps.core.errors import NotFound, Refusal
from apps.core.shapes import parse
from apps.projects.actions import About, describe_project
from apps.projects.queries import membership
from apps.studies import download, setup
from apps.studies.loading import load_uploaded_study
from apps.studies.views import onward, project_page

STUDY_FILE = "study.toml"


class AboutForm(forms.Form):
    name = forms.CharField(max_length=200, label="Name of the study")
    concept = forms.CharField(
        max_length=5000,
        label="What will the experts judge?",
        help_text="One concept, in a sentence. Everyone in the project sees it.",
        widget=forms.Textarea({"rows": 2, "autofocus": True}),
    )
    decision = forms.CharField(
        max_length=5000,
        label="What will the labels be used to decide?",
        help_text="This tells you how precise they need to be, and tells the experts why their hours matter.",
        widget=forms.Textarea({"rows": 2}),
    )


def new_project(request: HttpRequest) -> HttpResponse:
    user, context = caller(request), {"templates": setup.templates(), "typed": request.POST}
    if request.method == "POST":
        require_admin(user)
        try:
            if request.FILES:
                return redirect(
                    "overview", load_uploaded_study(user, request.FILES.getlist("files"), any_slug=True).slug
                )
            start = parse(setup.Start, {name: request.POST.get(name, "") for name in ("name", "template")})
            return redirect(reverse("about", args=[setup.start_project(user, start).slug]) + f"?from={start.template}")
        except Refusal as fault:
            context["file_error" if request.FILES else "error"] = fault.detail
    return render(request, "studies/new_project.html", context, status=400 if request.method == "POST" else 200)


def about(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug, "coordinator")
    suggested = setup.templates().get(request.GET.get("from", ""), {})
    initial = {name: getattr(member.project, name) or suggested.get(name) for name in About.model_fields}
    form = AboutForm(request.POST or None, initial=initial)
    if form.is_valid():
        describe_project(member, parse(About, form.cleaned_data))
        return onward(member, "about") if not member.project.rounds.exists() else redirect("overview", slug)
    return project_page(request, member, "about", step="about", form=form)


def study_download(request: HttpRequest | Request, slug: str, name: str) -> StreamingHttpResponse:
    member = membership(caller(request), slug, "coordinator")
    if name == STUDY_FILE:
        return attachment(name, [download.study_file(member)], "application/toml; charset=utf-8")
    if name == download.ITEMS_FILE:
        return attachment(name, download.items_file(member), "application/jsonl; charset=utf-8")
    raise NotFound


class StudyDownload(Download):
    @extend_schema(
        parameters=[OpenApiParameter("name", location="path", enum=[STUDY_FILE, download.ITEMS_FILE])],
        responses={(200, "application/toml"): str, (200, "application/jsonl"): str},
    )
    def get(self, request: Request, slug: str, name: str) -> StreamingHttpResponse:
        """The project as a study file, or the items file that it names."""
        return study_download(request, slug, name)
