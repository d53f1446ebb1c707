from django.urls import path

from apps.metrics import api as calls

api = [path("projects/<slug:slug>/agreement/", calls.agreement, name="agreement")]
