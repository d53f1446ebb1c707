from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password

from apps.accounts.actions import MOST_TOKEN_DAYS, TOKEN_DAYS
from apps.accounts.models import User
from apps.accounts.tries import is_password


def new_password() -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        strip=False, widget=widget, validators=[validate_password], help_text="10 characters or more."
    )


class SignInForm(forms.Form):
    username = forms.CharField(
        label="E-mail address",
        max_length=254,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "username", "inputmode": "email"}),
    )
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"}))


class ResetForm(forms.Form):
    email = forms.EmailField(label="Your e-mail address", max_length=254, widget=forms.EmailInput({"autofocus": True}))


class FirstAdminForm(forms.Form):
    email = forms.EmailField(max_length=200, widget=forms.EmailInput({"autofocus": True, "autocomplete": "username"}))
    name = forms.CharField(max_length=200, required=False)
    password = new_password()


class PasswordForm(forms.Form):
    """A password signs releases, so a login that was left open must not be enough to change it."""

    current = forms.CharField(
        label="Your password now", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    password = new_password()

    def __init__(self, user: User, data: Any, *, vouched: bool) -> None:
        super().__init__(data)
        self.user = user
        if vouched or not user.has_usable_password():
            del self.fields["current"]

    def clean_current(self) -> None:
        if not is_password(self.user, self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your password. If you have lost it, ask for a sign-in link.")


class TokenForm(forms.Form):
    name = forms.CharField(max_length=200, label="What it is for")
    days = forms.IntegerField(min_value=1, max_value=MOST_TOKEN_DAYS, initial=TOKEN_DAYS, label="Days until it expires")
