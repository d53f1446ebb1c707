from django.urls import path

from apps.workflow import api as calls
from apps.workflow import views

pages = [
    path("projects/<slug:slug>/read/", views.screen, {"kind": "read"}, name="read"),
    path("projects/<slug:slug>/adjudicate/", views.screen, {"kind": "adjudication"}, name="adjudicate"),
    path("projects/<slug:slug>/sync/", views.sync, name="sync"),
    path("projects/<slug:slug>/checkpoint/", views.checkpoint, name="checkpoint"),
]
api = [
    path("projects/<slug:slug>/next/", calls.next_assignment, name="next"),
    path("projects/<slug:slug>/stop/", calls.stop, name="stop"),
    path("projects/<slug:slug>/checkpoint/", calls.checkpoint, name="checkpoint"),
    path("assignments/<uuid:assignment_id>/answer/", calls.answer, name="answer"),
]
