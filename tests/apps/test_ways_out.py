import pytest

from tests.support.invariants import check_tasks
from tests.support.studies import TEAM, clauses, run_jobs

ABSTAIN = {"answers": {}, "abstain": ["label"]}
THREE = TEAM | {"cy": ["reader"]}


def test_cannot_assess_against_a_label_is_a_conflict_and_against_itself_is_unresolved(study):
    team = study(2, round={"rationale": "hard"})
    assert team.ana.answer(team.ana.next(), **ABSTAIN, rationale="").json()["code"] == "rationale_required"
    assert team.ana.answer(team.ana.next(), abstain=["label"]).status_code == 400
    team.ana.read_all(**ABSTAIN)
    for _ in range(2):
        offer = team.ben.next()
        team.ben.answer(offer, **(ABSTAIN if "0" in offer["fields"]["clause"] else {}))
    assert [(row["method"], row["votes"]) for row in team.cora.export("labels")] == [
        ("unresolved", {"(cannot assess)": 2}),
        ("open", {"(cannot assess)": 1, "mutual": 1}),
    ]
    assert "Cannot assess" in team.judy.sync("adjudication").text
    run_jobs()
    assert team.cora.get("agreement/").json()["versions"][0]["abstentions"] == {"label": 3}


def test_an_item_put_off_comes_back_after_the_block(study):
    ana = study(40).ana
    offer = ana.next()
    assert ana.act(offer, "later").status_code == 204
    assert [read["assignment"] for read in ana.read_all()].index(offer["assignment"]) == 19


def test_a_flag_takes_the_item_from_everyone_until_the_coordinator_puts_it_back(study):
    team = study(1)
    offer = team.ana.next()
    team.ben.next()
    statuses = [team.ana.act(offer, "flag", reason="identifiers", note="a name").status_code for _ in range(2)]
    assert statuses == [201, 200]
    assert team.ana.next() is team.ben.next() is None
    assert "1 flag is waiting" in team.cora.page().text
    (flag,) = team.cora.get("flags/").json()["results"]
    assert (flag["reason"], flag["note"], flag["raised_by"], flag["item_id"]) == (
        "identifiers",
        "a name",
        "ana@example.org",
        "id-0",
    )

    assert team.ana.post(f"flags/{flag['id']}/", exclude=False).status_code == 403
    team.cora.browser.post(f"/projects/study/flags/{flag['id']}/")
    assert len(team.ana.read_all() + team.ben.read_all()) == 2
    check_tasks()


def test_an_excluded_item_leaves_the_figures_and_says_why(study):
    team = study(3, round={"purpose": "training"})
    team.ana.read_all()
    team.ben.act(team.ben.next(), "flag", reason="wrong")
    verdict = f"flags/{team.cora.get('flags/').json()['results'][0]['id']}/"
    assert team.cora.post(verdict, exclude=True).status_code == 400
    assert team.cora.post(verdict, exclude=True, reason="not a contract").status_code == 204
    assert len(team.ben.read_all()) == 2
    run_jobs()
    progress = team.cora.get().json()["rounds"][0]
    assert [progress[name] for name in ("tasks", "excluded", "resolved", "reads", "reads_wanted")] == [2, 1, 2, 4, 4]
    excluded = [row for row in team.cora.export("labels") if row["method"] == "excluded"]
    assert [(row["label"], row["excluded_because"]) for row in excluded] == [(None, "not a contract")]
    assert (len(team.cora.export("reads")), len(team.cora.export("reads", history=True))) == (4, 5)
    assert len(team.lyn.export("training")) == 2
    assert "Excluded: not a contract" in team.cora.page("flags/").text


def test_a_coordinator_who_reads_learns_no_read_or_conflict_from_flags(study):
    team = study(2, team=TEAM | {"ana": ["reader", "coordinator"]})
    team.ana.read_all("mutual")
    team.ben.decide("none")
    team.ben.act(team.ben.next(), "flag", reason="unreadable", note="surely none")
    team.judy.act(team.judy.next("adjudication"), "flag", reason="wrong")
    assert [(flag["reason"], flag["note"], flag["raised_by"]) for flag in team.ana.get("flags/").json()["results"]] == [
        ("unreadable", None, None)
    ]
    assert "1 flag is waiting" in team.ana.page().text
    team.ana.post("checkpoint/")
    assert len(team.ana.get("flags/").json()["results"]) == 2


@pytest.mark.parametrize(("reason", "left"), [("recused", 11), ("recused_group", 6)])
def test_a_recusal_passes_the_slot_to_someone_else(study, reason, left):
    team = study(clauses(12), team=THREE, columns={"group": "site"})
    recused = team.ana.next()
    team.ana.act(recused, "flag", reason=reason)
    assert len(team.ana.read_all()) == left
    assert team.ana.answer(recused).json()["status"] == "surplus"
    assert len(team.ben.read_all() + team.cy.read_all()) == 24 - left
    check_tasks()


def test_the_coordinator_hears_when_a_recusal_leaves_too_few_readers(study):
    team = study()
    team.ana.act(team.ana.next(), "flag", reason="recused")
    assert "Too few readers are free to read 1 of the items" in team.cora.page().text


def test_an_adjudicator_can_recuse_too(study):
    team = study(1, team=TEAM | {"jo": ["adjudicator"]})
    team.ana.decide("mutual")
    team.ben.decide("none")
    team.judy.act(team.judy.next("adjudication"), "flag", reason="recused")
    assert (len(team.judy.rule_all()), len(team.jo.rule_all())) == (0, 1)


def test_going_back_is_offered_alike_whatever_became_of_the_read(study):
    team = study(3)
    reads = team.ana.read_all("mutual", rationale="mine")
    before = team.ana.get("recent/").json()["results"]
    team.ben.decide("mutual", rationale="theirs")
    team.ben.decide("none", rationale="theirs")
    team.ben.decide("none", rationale="theirs")
    team.judy.act(team.judy.next("adjudication"), "flag", reason="wrong")
    team.judy.rule_all()
    assert team.ana.get("recent/").json()["results"] == before
    assert [entry["answer"]["supersedes"] for entry in before] == [read["id"] for read in reversed(reads)]
    assert team.ana.page("read/rationales/").json() == {"rationales": ["mine"]}
    assert team.ana.answer(before[0], **before[0]["answer"] | {"unsure": True}).status_code == 201


def test_nothing_is_reopened_past_the_cap_or_after_exposure(study):
    team = study(3, team={"ana": ["reader", "coordinator"], "ben": ["reader"]}, sessions={"max_decisions": 3})
    team.ben.decide()
    team.ben.post("stop/")
    for _ in range(3):
        team.ana.decide()
    assert team.ana.sync(reopen="last").json()["reopened"]["refused"]["code"] == "session_capped"
    assert team.ana.page("read/recent/").status_code == 409
    team.ana.post("checkpoint/")
    assert len(team.ana.get("recent/").json()["results"]) == 2


def test_a_corrected_rationale_leaves_the_ruling_standing_and_the_label_citing_current_reads(study):
    team = study(1)
    read = team.ana.decide("mutual")
    team.ben.decide("none")
    team.judy.rule_all()
    team.ana.answer(read, "mutual", rationale="better words", supersedes=read["id"])
    (label,) = team.cora.export("labels")
    assert (label["method"], set(label["reads"])) == ("adjudicated", {row["id"] for row in team.cora.export("reads")})


def test_taking_note_of_a_recusal_does_not_release_a_flagged_item(study):
    team = study(1, team=THREE)
    team.ana.act(team.ana.next(), "flag", reason="recused")
    team.ben.act(team.ben.next(), "flag", reason="identifiers")
    team.cora.post(f"flags/{team.cora.get('flags/').json()['results'][0]['id']}/", exclude=False)
    assert [flag["reason"] for flag in team.cora.get("flags/").json()["results"] if flag["open"]] == ["identifiers"]
    assert team.cy.next() is None


def test_a_recusal_ends_corrections_until_a_coordinator_lifts_it(study):
    team = study([item | {"site": "one"} for item in clauses(50)], columns={"group": "site"})
    read = team.ana.decide()
    team.ana.act(team.ana.next(), "flag", reason="recused_group")
    assert team.ana.next() is None
    assert team.ana.answer(read, "none", supersedes=read["id"]).json()["code"] == "recused"
    team.cora.browser.post(f"/projects/study/flags/{team.cora.get('flags/').json()['results'][0]['id']}/", {"lift": ""})
    assert len(team.ana.read_all()) == 49
