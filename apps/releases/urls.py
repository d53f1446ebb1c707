from django.urls import path

from apps.releases import views
from apps.releases.actions import TABLES

EXPORT = "projects/<slug:slug>/export/<slug:table>.<slug:suffix>"

pages = [path(EXPORT, views.download, name="export")]
api = [
    path(EXPORT, views.Export.as_view(), name="export"),
    *(path(f"projects/<slug:slug>/{table}/", views.part_call, {"table": table}) for table in TABLES),
]
