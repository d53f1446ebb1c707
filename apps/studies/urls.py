from django.urls import URLPattern, URLResolver, include, path

from apps.studies import api as calls
from apps.studies import views
from apps.studies.demo.views import switch
from apps.studies.pages import (
    flags,
    guideline,
    identifiers,
    imports,
    items,
    log,
    new_round,
    people,
    planner,
    rounds,
    start,
)

project_pages = [
    path("", views.overview, name="overview"),
    path("about/", start.about, name="about"),
    path("items/", items.items_page, name="items"),
    path("items/<int:number>/", items.item_page, name="item"),
    path("items/remove/", items.remove_page, name="remove-items"),
    path("identifiers/", identifiers.identifiers_page, name="identifiers"),
    path("imports/", imports.upload_page, name="upload"),
    path("imports/<int:import_id>/", imports.import_page, name="import"),
    path("guideline/", guideline.guideline_page, name="guideline"),
    path("people/", people.people, name="people"),
    path("people/<int:member_id>/invitation/", people.invitation, name="invitation"),
    path("plan/", planner.plan_page, name="plan"),
    path("new-round/", new_round.new_round, name="new-round"),
    path("rounds/", rounds.rounds_page, name="rounds"),
    path("rounds/<slug:round_slug>/closing/", rounds.closing_page, name="closing"),
    path("rounds/<slug:round_slug>/<str:verb>/", rounds.change_page, name="change-round"),
    path("flags/", flags.flags_page, name="flags"),
    path("flags/<int:flag_id>/", flags.decide_page, name="flag"),
    path("exports/", views.exports, name="exports"),
    path("study/<str:name>", start.study_download, name="study-download"),
    path("audit/", log.audit_log, name="audit-log"),
]
project_calls = [
    path("", calls.project),
    path("items/", items.items_call),
    path("items/<int:number>/", items.item_call),
    path("identifiers/", identifiers.identifiers_call),
    path("imports/", imports.imports_call),
    path("imports/<int:import_id>/", imports.import_call),
    path("imports/<int:import_id>/switch/", imports.switch_call),
    path("guideline/", guideline.guideline_call),
    path("draft/", guideline.draft_call),
    path("members/", people.team_call),
    path("members/<int:member_id>/invitation/", people.invitation_call),
    path("plan/", planner.plan_call),
    path("rounds/", rounds.rounds_call),
    path("rounds/<slug:round_slug>/closing/", rounds.closing_call),
    path("rounds/<slug:round_slug>/<str:verb>/", rounds.change_call),
    path("flags/", flags.flags_call),
    path("flags/<int:flag_id>/", flags.decide_call),
    path("study/<str:name>", start.StudyDownload.as_view()),
    path("audit/", log.audit_log_call),
]

pages: list[URLPattern | URLResolver] = [
    path("", views.home, name="home"),
    path("new/", start.new_project, name="new-project"),
    path("demo/switch/", switch, name="demo-switch"),
    path("projects/<slug:slug>/", include(project_pages)),
]
api: list[URLPattern | URLResolver] = [
    path("projects/", calls.projects),
    path("templates/", calls.templates),
    path("projects/<slug:slug>/", include(project_calls)),
]
