from django.urls import path

from apps.releases import views

EXPORT = "projects/<slug:slug>/export/<slug:table>.<slug:suffix>"

pages = [path(EXPORT, views.download, name="export")]
api = [path(EXPORT, views.Export.as_view(), name="export")]
