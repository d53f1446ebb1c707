from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from apps.accounts import urls as accounts
from apps.core import views as core
from apps.metrics import urls as metrics
from apps.releases import urls as releases
from apps.studies import urls as studies
from apps.workflow import urls as workflow

api = [*metrics.api, *releases.api, *workflow.api, *studies.api]

urlpatterns = [
    path("healthz", core.health, name="health"),
    *accounts.pages,
    *releases.pages,
    *workflow.pages,
    *studies.pages,
    path("api/v1/", include(([path("schema/", SpectacularAPIView.as_view(), name="schema"), *api], "api"))),
]

handler400 = core.bad_request
handler404 = core.not_found
handler500 = core.server_error
