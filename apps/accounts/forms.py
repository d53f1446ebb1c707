from django import forms
from django.contrib.auth.password_validation import validate_password


def new_password() -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        strip=False, widget=widget, validators=[validate_password], help_text="10 characters or more."
    )


class FirstAdminForm(forms.Form):
    email = forms.EmailField(max_length=200, widget=forms.EmailInput({"autofocus": True, "autocomplete": "username"}))
    name = forms.CharField(max_length=200, required=False)
    password = new_password()


class PasswordForm(forms.Form):
    password = new_password()


class TokenForm(forms.Form):
    name = forms.CharField(max_length=200, label="What it is for")
