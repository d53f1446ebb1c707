import pytest

from apps.reads.models import Read
from tests.support.invariants import check_tasks
from tests.support.studies import TEAM

LAPSE = 31 * 60


def test_the_same_answer_again_stores_nothing(study):
    ana = study().ana
    offer = ana.next()
    assert ana.next() == offer
    first, again = ana.answer(offer, seconds=3), ana.answer(offer, seconds=4)
    assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
    assert Read.objects.count() == 1


@pytest.mark.parametrize("change", [{"label": "none"}, {"rationale": "another reason"}])
def test_a_different_answer_is_refused_unless_it_is_a_correction(study, change):
    team = study()
    read = team.ana.decide()
    assert team.ana.answer(read, **change).status_code == 409
    assert team.ana.answer(read, **change, supersedes=read["id"] + 1).status_code == 409
    assert [team.ana.answer(read, **change, supersedes=read["id"]).status_code for _ in range(2)] == [201, 200]
    assert team.ana.answer(read).status_code == 200, "a retry of the first request must not undo the correction"
    history = team.cora.export("reads", history=True)
    assert [(row["supersedes"], row["current"]) for row in history] == [(None, False), (read["id"], True)]
    assert team.cora.export("reads") == history[1:]


def test_a_key_cannot_be_reused_for_another_answer(study):
    ana = study().ana
    read = ana.decide(key="k1")
    assert ana.answer(read, key="k1").status_code == 200
    assert ana.answer(read, "none", key="k1", supersedes=read["id"]).json()["code"] == "key_reused"


def test_an_answer_after_another_has_filled_its_slot_is_kept_as_surplus(study, clock):
    team = study(1, team=TEAM | {"cy": ["reader"]})
    offer = team.ana.next()
    team.ben.decide()
    assert team.cy.next() is None
    clock.shift(LAPSE)
    team.cy.decide()

    response = team.ana.answer(offer, "none")
    assert (response.status_code, response.json()["status"]) == (201, "surplus")
    assert team.ana.next() is None
    assert sorted(row["reader"] for row in team.cora.export("reads")) == ["ben@example.org", "cy@example.org"]
    assert [row["status"] for row in team.cora.export("reads", history=True)] == ["on_time", "on_time", "surplus"]
    assert [(row["method"], row["votes"]) for row in team.cora.export("labels")] == [("unanimous", {"mutual": 2})]


def test_a_late_answer_goes_before_a_lease_with_no_answer_yet(study, clock):
    team = study(1, team=TEAM | {"cy": ["reader"]})
    offer = team.ana.next()
    team.ben.decide()
    clock.shift(LAPSE)
    team.cy.next()
    assert team.ana.answer(offer).json()["status"] == "late"
    assert team.cy.next() is None
    assert len(team.cora.export("reads")) == 2
    check_tasks()


def test_an_item_that_comes_back_to_its_reader_keeps_its_assignment(study, clock):
    ana = study(1).ana
    offer = ana.next()
    clock.shift(LAPSE)
    assert ana.next()["assignment"] == offer["assignment"]
    assert ana.answer(offer).status_code == 201


def test_a_ruling_on_reads_that_have_since_changed_is_kept_as_stale(study):
    team = study(1)
    read = team.ana.decide("mutual")
    team.ben.decide("none")
    conflict = team.judy.next("adjudication")
    team.ana.answer(read, "one-way", supersedes=read["id"])
    assert team.judy.answer(conflict, "mutual", cause="guideline").json()["status"] == "stale"
    assert team.cora.export("labels")[0]["method"] == "open"
    (again,) = team.judy.rule_all("none")
    assert {shown["answers"]["label"] for shown in again["reads"]} == {"one-way", "none"}
    check_tasks()


def test_one_refused_decision_does_not_hold_up_the_rest_of_an_outbox(study):
    ana = study(20).ana
    labels = dict(zip(ana.sync().json()["hand"], ["mutual", "no such label", "none"], strict=False))
    decisions = [{"assignment": pk, "answer": {"answers": {"label": labels[pk]}, "rationale": "x"}} for pk in labels]
    assert [set(result) for result in ana.sync(decisions=decisions).json()["results"]] == [{"id"}, {"refused"}, {"id"}]
    assert Read.objects.count() == 2


def test_an_outbox_is_not_accepted_under_another_login(study):
    team = study()
    team.ana.browser = team.ben.browser
    assert (team.ana.sync().status_code, team.ana.sync().json()["code"]) == (403, "signed_out")
