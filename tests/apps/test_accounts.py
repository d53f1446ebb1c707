import re

from django.test import Client

from apps.accounts.actions import issue_link, issue_token
from apps.accounts.models import Link, Token, User

PASSWORD = "a long and unusual phrase"


def signed_in(client):
    return client.get("/account/").status_code == 200


def test_a_link_survives_being_opened_and_signs_in_once(study):
    path, first, second = issue_link(study().ana.user), Client(), Client()
    assert [first.get(path).status_code for _ in range(2)] == [200, 200]
    assert not signed_in(first)
    assert first.post(path, follow=True).redirect_chain[-1][0] == "/projects/study/"
    assert second.post(path).status_code == 410
    assert (signed_in(first), signed_in(second)) == (True, False)


def test_a_link_expires(study, clock):
    path = issue_link(study().ana.user)
    clock.shift(8 * 24 * 3600)
    assert Client().post(path).status_code == 410


def test_secrets_are_stored_only_as_digests(study):
    user = study().ana.user
    token, link = issue_token(user, "script", actor_id=None), issue_link(user).split("/")[2]
    stored = str([*Token.objects.values(), *Link.objects.values()])
    assert token not in stored
    assert link not in stored


def test_a_password_signs_in_whatever_the_case_of_the_address(study):
    ana, fresh = study().ana, Client()
    assert "too short" in ana.browser.post("/account/", {"password": "short"}).text
    assert "password is set" in ana.browser.post("/account/", {"password": PASSWORD}).text
    fresh.post("/sign-in/", {"username": " Ana@Example.org", "password": PASSWORD})
    assert signed_in(fresh)
    assert signed_in(ana.browser)


def test_a_token_made_in_the_browser_works_until_it_is_revoked(study):
    team = study()
    secret = re.search(r"dr_[\w-]+", team.ana.browser.post("/account/", {"name": "script", "days": 30}).text)[0]
    script, revoke = Client(headers={"Authorization": f"Bearer {secret}"}), Token.objects.get(name="script").pk
    assert team.ben.browser.post(f"/account/tokens/{revoke}/revoke/").status_code == 404
    assert script.get("/api/v1/projects/").json()["results"][0]["roles"] == ["reader"]
    team.ana.browser.post(f"/account/tokens/{revoke}/revoke/")
    response = script.get("/api/v1/projects/")
    assert (response.status_code, set(response.json())) == (401, {"code", "detail"})


def test_a_deactivated_person_has_no_way_in(study):
    ana = study().ana
    path = issue_link(ana.user)
    User.objects.filter(pk=ana.user.pk).update(is_active=False)
    assert (ana.ask().status_code, signed_in(ana.browser), Client().post(path).status_code) == (401, False, 410)


def test_only_one_first_administrator_can_be_made(real_db):
    first, second, client = issue_link(None), issue_link(None), Client()
    assert client.post(first, {"email": "root@example.org", "password": "weak"}).status_code == 200
    assert client.post(first, {"email": "Root@example.org", "password": PASSWORD}).status_code == 302
    assert "Start a study" in client.get("/").text
    assert Client().post(second, {"email": "late@example.org", "password": PASSWORD}).status_code == 410
    assert list(User.objects.values_list("email", "is_admin")) == [("root@example.org", True)]
