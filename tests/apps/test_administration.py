import json
import logging

import pytest
from django.core.management import call_command
from django.test import Client

from apps.accounts.actions import ensure_account, issue_link
from apps.accounts.models import User
from apps.core.logs import Lines
from apps.jobs.actions import enqueue
from apps.jobs.models import Job
from apps.jobs.runner import MAX_ATTEMPTS
from tests.support.invariants import check_tasks
from tests.support.studies import TEAM, Person, run_due

broken = []


def fragile(subject):
    if broken:
        raise ValueError("words that a user wrote")


@pytest.fixture
def admin(real_db):
    User.objects.filter(pk=ensure_account("root@example.org", actor_id=None).pk).update(is_admin=True)
    admin = Person("root")
    admin.change = lambda name, **body: admin.api.post(
        "/api/v1/people/", {"email": f"{name}@example.org", **body}, content_type="application/json"
    )
    return admin


def test_deactivating_ends_access_at_once_and_for_good_and_frees_their_work(study, admin):
    team = study(2, team=TEAM | {"cy": ["reader"]})
    team.ana.decide()
    offer, link, feed = team.ana.next(), issue_link(team.ana.user), team.ana.own().json()["feed"]
    team.ben.read_all()

    def ways_in():
        page, doors = team.ana.browser.get("/account/"), [Client().get(path) for path in (link, feed)]
        return [one.status_code for one in (team.ana.answer(offer), page, *doors)]

    admin.browser.post("/admin/", {"email": "ana@example.org", "do": "deactivate"})
    assert ways_in() == [401, 302, 410, 404]
    assert len(team.cy.read_all()) == 1
    assert admin.change("ana", is_active=True).json()["is_active"]
    assert ways_in() == [401, 302, 410, 404]
    assert len(team.cora.export("reads")) == 4
    check_tasks()


def test_deactivating_is_no_way_to_a_colleagues_first_link_and_strands_no_project(study, admin):
    team = study()
    team.cora.set_roles("new", "reader")
    admin.api.post("/api/v1/projects/", {"name": "Own", "template": "clauses"}, content_type="application/json")
    admin.change("new", is_active=False)
    assert team.cora.post("members/", email="new@example.org", roles=["coordinator"]).json()["code"] == "deactivated"
    admin.change("new", is_active=True)
    admin.slug = "own"
    added = admin.post("members/", email="new@example.org", roles=["reader"]).json()
    assert admin.post(f"members/{added['id']}/invitation/").status_code == 409

    admin.change("cora", is_active=False)
    call_command("coordinator", "study", "lyn@example.org")
    assert (team.cora.member.roles, team.lyn.member.roles) == ([], ["coordinator", "analyst"])


def test_there_is_always_an_administrator(admin):
    assert admin.change("root", is_admin=False).json()["code"] == "last_administrator"
    assert admin.change("second", is_admin=True).status_code == 200
    assert admin.change("root", is_admin=False).status_code == 200
    assert admin.change("root", is_admin=True).status_code == 403
    changes = Person("second").api.get("/api/v1/log/").json()["results"]
    assert [(one["actor"], one["about"]) for one in changes if one["action"] == "account.changed"] == [
        ("root@example.org", "root@example.org"),
        ("root@example.org", "second@example.org"),
    ]


def test_an_administrator_who_reads_is_as_blind_as_any_reader(study, admin):
    team = study(team=TEAM | {"root": ["reader", "coordinator"]})
    team.ana.read_all()
    assert [admin.get(path).json()["code"] for path in ("export/reads.csv", "reads/", "agreement/")] == ["blind"] * 3
    actions = {one["action"].partition(".")[0] for one in admin.api.get("/api/v1/log/").json()["results"]}
    assert actions <= {"account", "token", "link"}


def test_a_failed_job_is_shown_and_can_be_run_again(admin, clock, caplog):
    broken.append(True)
    enqueue(fragile, 1)
    for _ in range(MAX_ATTEMPTS + 1):
        run_due()
        clock.shift(600)
    (job,) = admin.api.get("/api/v1/jobs/?state=failed").json()["results"]
    assert f'name="retry" value="{job["id"]}"' in admin.browser.get("/admin/jobs/").text
    line = Lines().format(caplog.records[0])
    assert (json.loads(line)["error"]["type"], "user wrote" in line) == ("ValueError", False)
    broken.clear()
    assert [admin.api.post(f"/api/v1/jobs/{job['id']}/retry/").status_code for _ in range(2)] == [202, 404]
    run_due()
    assert list(Job.objects.values_list("state", flat=True)) == ["done"]


def test_the_request_log_names_routes_and_ids_and_nothing_else(study, caplog):
    team = study()
    caplog.set_level(logging.INFO, "apps")
    link = issue_link(team.ana.user)
    Client().post(link)
    team.cora.page("items/?q=Clause")
    team.ana.decide(rationale="my own words")
    text = "\n".join(map(Lines().format, caplog.records))
    assert [(line["route"], line["user"]) for line in map(json.loads, text.splitlines())][1:3] == [
        ("projects/<slug:slug>/items/", team.cora.user.pk),
        ("api/v1/projects/<slug:slug>/next/", team.ana.user.pk),
    ]
    assert not [secret for secret in (link.split("/")[2], "dr_", "Clause", "own words", "@") if secret in text]
