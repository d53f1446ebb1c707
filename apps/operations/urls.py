from django.urls import path

from apps.operations import endpoints, health, views

pages = [
    path("healthz", health.health, name="health"),
    path("readyz", health.ready),
    path("admin/", views.people_page, name="admin-people"),
    path("admin/jobs/", views.jobs_page, name="admin-jobs"),
    path("admin/endpoints/", endpoints.endpoints_page, name="admin-endpoints"),
    path("admin/log/", views.log_page, name="admin-log"),
]
api = [
    path("people/", views.people_call),
    path("jobs/", views.jobs_call),
    path("jobs/<int:job_id>/retry/", views.retry_call),
    path("endpoints/", endpoints.endpoints_call),
    path("endpoints/<int:endpoint_id>/", endpoints.endpoint_call),
    path("log/", views.log_call),
]
