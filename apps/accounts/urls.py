from django.contrib.auth.views import LogoutView
from django.urls import path

from apps.accounts import doors, views

pages = [
    path("sign-in/", doors.sign_in, name="sign-in"),
    path("sign-in/code/", doors.code, name="second-step"),
    path("sign-in/reset/", doors.reset, name="reset"),
    path("sign-in/sso/", doors.sso_start, name="sso"),
    path("sign-in/sso/return/", doors.sso_return, name="sso-return"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("link/<str:secret>/", doors.link, name="link"),
    path("account/", views.account, name="account"),
    path("account/codes/", views.set_up_codes, name="set-up-codes"),
    path("account/time-zone/", views.time_zone, name="time-zone"),
    path("account/tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke-token"),
]
api = [path("tokens/", views.tokens_call), path("tokens/<int:token_id>/", views.token_call)]
