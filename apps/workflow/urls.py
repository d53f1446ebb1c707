from django.urls import include, path

from apps.tasks.queries import Queue
from apps.workflow import api as calls
from apps.workflow import media, sync, views

SCREENS = {"read": Queue.READ, "adjudicate": Queue.ADJUDICATION, "meet": Queue.CONSENSUS, "practice": Queue.PRACTICE}

pages = [
    path("projects/<slug:slug>/sync/", sync.sync, name="sync"),
    path("projects/<slug:slug>/checkpoint/", views.checkpoint, name="checkpoint"),
    *(
        path(
            f"projects/<slug:slug>/{name}/",
            include(
                [
                    path("", views.screen, name=name),
                    path("recent/", views.recent),
                    path("faq/", views.faq),
                    path("rationales/", views.rationales),
                ]
            ),
            {"queue": queue},
        )
        for name, queue in SCREENS.items()
    ),
]
api = [
    path("projects/<slug:slug>/next/", calls.next_assignment, name="next"),
    path("assignments/<uuid:assignment_id>/answer/", calls.answer, name="answer"),
    path("assignments/<uuid:assignment_id>/later/", calls.later, name="later"),
    path("assignments/<uuid:assignment_id>/flag/", calls.flag, name="flag"),
    path("assignments/<uuid:assignment_id>/ask/", calls.ask),
    path("assignments/<uuid:assignment_id>/media/<int:place>/<str:part>", media.OfAssignment.as_view()),
    path("projects/<slug:slug>/acknowledge/", calls.acknowledge),
    path("projects/<slug:slug>/recent/", calls.recent, name="recent"),
    path("projects/<slug:slug>/pause/", calls.pause),
    path("projects/<slug:slug>/stop/", calls.stop, name="stop"),
    path("projects/<slug:slug>/checkpoint/", calls.checkpoint, name="checkpoint"),
]
