from django.urls import path

from apps.studies import api as calls
from apps.studies import flags, log, people, views
from apps.studies.demo.views import switch

pages = [
    path("", views.home, name="home"),
    path("new/", views.new_project, name="new-project"),
    path("demo/switch/", switch, name="demo-switch"),
    path("projects/<slug:slug>/", views.overview, name="overview"),
    path("projects/<slug:slug>/guideline/", views.guideline, name="guideline"),
    path("projects/<slug:slug>/rounds/", views.rounds, name="rounds"),
    path("projects/<slug:slug>/exports/", views.exports, name="exports"),
    path("projects/<slug:slug>/people/", people.people, name="people"),
    path("projects/<slug:slug>/people/<int:member_id>/invitation/", people.invitation, name="invitation"),
    path("projects/<slug:slug>/flags/", flags.flags_page, name="flags"),
    path("projects/<slug:slug>/flags/<int:flag_id>/", flags.decide_page, name="flag"),
    path("projects/<slug:slug>/audit/", log.audit_log, name="audit-log"),
]
api = [
    path("projects/", calls.projects, name="projects"),
    path("projects/<slug:slug>/", calls.project, name="project"),
    path("projects/<slug:slug>/guideline/", calls.guideline, name="guideline"),
    path("projects/<slug:slug>/rounds/", calls.rounds, name="rounds"),
    path("projects/<slug:slug>/members/", people.team_call, name="members"),
    path("projects/<slug:slug>/members/<int:member_id>/invitation/", people.invitation_call, name="invitation"),
    path("projects/<slug:slug>/flags/", flags.flags_call, name="flags"),
    path("projects/<slug:slug>/flags/<int:flag_id>/", flags.decide_call, name="flag-verdict"),
    path("projects/<slug:slug>/audit/", log.audit_log_call, name="audit-log"),
]
