from django.contrib.auth.views import LogoutView
from django.urls import path

from apps.accounts import views

pages = [
    path("sign-in/", views.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("link/<str:secret>/", views.link, name="link"),
    path("account/", views.account, name="account"),
    path("account/time-zone/", views.time_zone, name="time-zone"),
    path("account/tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke-token"),
]
