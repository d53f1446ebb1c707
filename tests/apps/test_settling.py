from itertools import groupby

import pytest

from doubleread.errors import InputError
from doubleread.stats import share
from tests.support.studies import TEAM, run_jobs

THREE = TEAM | {"cy": ["reader"]}
EVERY_ROLE = ["coordinator", "reader", "adjudicator", "analyst"]


def outcomes(person):
    return [(row["label"], row["method"]) for row in person.export("labels")]


def figures(person):
    run_jobs()
    return person.get("agreement/").json()["versions"][0]


def number(offer):
    return int(offer["fields"]["clause"].split()[1])


def disagree(team):
    team.ana.read_all("mutual", rationale="ana's reason")
    team.ben.read_all("none", rationale="ben's reason")


def test_blind_first_shows_the_reads_only_after_an_answer_and_keeps_both(study):
    team = study(3, round={"settle": "blind_first"})
    disagree(team)
    cards = team.judy.sync("adjudication").text
    assert "'s reason" not in cards.replace("&#x27;", "'")
    assert "data-topic" not in cards
    look = team.judy.decide("one-way", kind="adjudication")
    assert (look["kind"], "reads" in look) == ("first_look", False)
    assert team.judy.answer(look, "none", supersedes=look["id"]).json()["code"] == "final"

    team.judy.post("stop/")
    again = team.judy.decide("mutual", kind="adjudication", cause="carelessness")
    assert (again["kind"], again["fields"], len(again["reads"])) == ("ruling", look["fields"], 2)
    assert [earlier["answers"] for earlier in again["earlier"]] == [{"label": "one-way"}]
    rulings = [(row["kind"], row["label"], row["current"]) for row in team.cora.export("rulings", history=True)]
    assert rulings == [("first_look", "one-way", False), ("ruling", "mutual", True)]
    assert outcomes(team.cora).count(("mutual", "adjudicated")) == 1


def test_a_third_read_looks_like_any_other_and_changes_no_agreement(study):
    team = study(4, team=THREE, round={"settle": "third_read"})
    ordinary = team.ana.read_all("mutual")[0]
    team.ben.read_all(lambda offer: "none" if number(offer) < 2 else "mutual")
    before, progress = figures(team.cora)["questions"], team.ana.get().json()["rounds"]
    assert team.judy.next("adjudication") is None
    assert (progress[0]["fully_read"], progress[0]["reads"]) == (4, 8)

    tie_breaks = team.cy.read_all(lambda offer: ["none", "one-way"][number(offer)])
    different = {name for name in ordinary if ordinary[name] != tie_breaks[0][name]}
    assert set(tie_breaks[0]) == set(ordinary)
    assert different <= {"assignment", "fields", "id", "deadline"}
    assert outcomes(team.cora) == [("none", "majority"), (None, "open"), *[("mutual", "unanimous")] * 2]
    assert len(team.judy.rule_all()[0]["reads"]) == 3
    assert figures(team.cora)["questions"] == before
    assert team.ana.get().json()["rounds"] == progress


def test_a_correction_that_ends_the_conflict_calls_off_its_third_read(study):
    team = study(1, team=THREE, round={"settle": "third_read"})
    read = team.ana.decide("mutual")
    team.ben.decide("none")
    tie_break = team.cy.next()
    team.ana.answer(read, "none", supersedes=read["id"])
    assert team.cy.next() is None
    assert team.cy.answer(tie_break).json()["status"] == "late", "surplus would tell Cy that the others agree"
    assert team.cora.export("reads", history=True)[-1]["status"] == "surplus"
    assert outcomes(team.cora) == [("none", "unanimous")]


def test_with_nobody_left_for_a_third_read_an_adjudicator_rules(study):
    team = study(1, round={"settle": "third_read"})
    disagree(team)
    assert len(team.judy.rule_all()) == 1


def test_nobody_takes_a_checkpoint_over_an_item_that_they_owe_a_tie_break(study):
    team = study(1, team=THREE | {"cy": ["reader", "coordinator"]}, round={"settle": "third_read"})
    disagree(team)
    assert team.cy.post("checkpoint/").json()["code"] == "reads_owed"
    team.cy.next()
    assert team.cy.post("checkpoint/").json()["code"] == "reads_owed"
    team.cy.decide()
    assert team.cy.post("checkpoint/").status_code == 201


@pytest.mark.parametrize("roles", [EVERY_ROLE, ["reader"]])
def test_two_colleagues_settle_by_consensus_while_they_go_on_reading(study, roles):
    team = study(3, team={"cora": ["coordinator"], "ana": roles, "ben": roles})
    team.ana.read_all("mutual", rationale="ana's reason")
    first = team.ben.decide("none")
    assert team.ana.next("consensus") is None, "not before a checkpoint"
    for person in (team.ana, team.ben):
        assert person.post("checkpoint/").status_code == 201
    team.ben.decide("none")
    before = figures(team.cora)["questions"]

    def propose(person, label):
        return person.decide(label, kind="consensus", cause="guideline")

    proposal = propose(team.ana, "mutual")
    assert (proposal["fields"], len(proposal["reads"])) == (first["fields"], 2)
    assert team.ana.next("consensus") is None, "the second conflict came after the checkpoint"
    assert propose(team.ben, "one-way")["earlier"][0]["answers"] == {"label": "mutual"}
    assert set(outcomes(team.cora)) == {(None, "open")}
    assert propose(team.ana, "one-way")["earlier"][0]["answers"] == {"label": "one-way"}

    (settled,) = [row for row in team.cora.export("labels") if row["method"] == "adjudicated"]
    confirmed = team.cora.export("rulings")
    assert (settled["label"], settled["rulings"]) == ("one-way", [row["id"] for row in confirmed])
    assert {(row["adjudicator"], row["kind"]) for row in confirmed} == {
        ("ana@example.org", "consensus"),
        ("ben@example.org", "consensus"),
    }
    assert figures(team.cora)["questions"] == before
    assert len(team.ben.read_all()) == 1


def test_by_default_readers_meet_only_until_someone_is_free_to_rule(study):
    team = study(1, team={"cora": ["coordinator"], "ana": ["reader"], "ben": ["reader"]})
    disagree(team)
    team.ana.post("checkpoint/")
    assert "Open the meeting" in team.ana.page().text
    team.cora.set_roles("judy", "adjudicator")
    assert team.ana.next("consensus") is None
    assert len(team.judy.rule_all()) == 1


def test_an_adjudicator_settles_a_consensus_round_only_when_one_of_its_readers_has_left(study):
    team = study(1, round={"settle": "consensus"})
    disagree(team)
    assert team.judy.next("adjudication") is None
    team.cora.set_roles("ben")
    assert len(team.judy.rule_all()) == 1


@pytest.mark.parametrize(("majority", "method"), [("2/3", "majority"), (0.67, "majority"), (0.75, "open"), (1, "open")])
def test_a_round_sets_the_vote_share_below_which_an_item_is_adjudicated(study, majority, method):
    team = study(1, team=THREE, round={"reads": 3, "majority": majority})
    disagree(team)
    team.cy.decide("none")
    (row,) = team.cora.export("labels")
    assert (row["method"], row["votes"]) == (method, {"mutual": 1, "none": 2})


@pytest.mark.parametrize(
    ("rulings", "outcome"),
    [(["none", "mutual", "none"], ("none", "adjudicated")), (["none", "mutual", "one-way"], (None, "unresolved"))],
)
def test_a_panel_decides_apart_and_by_majority(study, rulings, outcome):
    panel = {name: ["adjudicator"] for name in ("judy", "jo", "jan", "jed")}
    team = study(1, team=TEAM | panel, round={"panel": 3})
    disagree(team)
    for name, label in zip(panel, rulings, strict=False):
        assert outcomes(team.cora) == [(None, "open")]
        (offer,) = getattr(team, name).rule_all(label, rationale="panel reason")
        assert "panel reason" not in str(offer)
    assert team.jed.next("adjudication") is None
    assert outcomes(team.cora) == [outcome]


def test_conflicts_come_grouped_by_label_pair(study):
    team = study(60)
    team.ana.read_all("mutual")
    team.ben.read_all(lambda offer: ["none", "one-way"][number(offer) % 2])
    assert "mutual or " in team.judy.sync("adjudication").text
    pairs = [{read["answers"]["label"] for read in offer["reads"]} for offer in team.judy.rule_all()]
    assert [len(list(run)) for _, run in groupby(pairs)] == [30, 30]


def test_a_random_share_of_agreed_items_is_rechecked_and_the_overturned_are_reported(study):
    team = study(80, round={"recheck": 0.25, "seed": 1})
    team.ana.read_all()
    team.ben.read_all()
    before = figures(team.cora)["questions"]
    checked = team.judy.rule_all(lambda offer: "none" if number(offer) % 3 == 0 else "mutual", cause=None)
    overturned = sum(number(offer) % 3 == 0 for offer in checked)
    assert 10 <= len(checked) <= 30
    assert 0 < overturned < len(checked)
    assert all("outcome" in offer["fields"] for offer in checked)
    after = figures(team.cora)
    assert after["rechecks"] == {
        "items": len(checked),
        "overturned": overturned,
        "share": share(overturned, len(checked)),
    }
    assert (after["questions"], after["causes"]) == (before, {})
    assert (
        sorted(outcomes(team.cora))
        == [("mutual", "unanimous")] * (80 - overturned) + [("none", "adjudicated")] * overturned
    )
    assert f"{overturned} of {len(checked)}" in team.cora.page().text


def test_wilsons_interval():
    assert share(90, 100) == pytest.approx({"value": 0.9, "low": 0.8256, "high": 0.9448}, abs=5e-5)
    assert share(0, 300) == pytest.approx({"value": 0, "low": 0, "high": 0.01264}, abs=5e-6)


@pytest.mark.parametrize(
    "protocol",
    [
        {"majority": 0.5},
        {"majority": "most"},
        {"settle": "third_read", "reads": 3},
        {"settle": "consensus", "panel": 2},
    ],
)
def test_a_protocol_that_cannot_work_is_refused(study, protocol):
    with pytest.raises(InputError, match=r"rounds\[1\]"):
        study(round=protocol)


@pytest.mark.parametrize("loss", ["recusal", "removal", "checkpoint"])
def test_a_third_read_that_loses_its_last_reader_goes_to_an_adjudicator(study, loss):
    team = study(1, team=THREE | {"cy": ["reader", "coordinator"]}, round={"settle": "third_read"})
    disagree(team)
    tie_break = team.cy.next()
    if loss == "removal":
        team.cora.set_roles("cy")
    else:
        team.cy.act(tie_break, "flag", reason="recused" if loss == "recusal" else "wrong")
    if loss == "checkpoint":
        assert team.cy.post("checkpoint/").status_code == 201
        team.cy.post(f"flags/{team.cy.get('flags/').json()['results'][0]['id']}/")
    assert len(team.judy.rule_all()) == 1


def test_readers_meet_over_a_conflict_from_which_the_only_adjudicator_recused(study):
    team = study(1)
    disagree(team)
    team.judy.act(team.judy.next("adjudication"), "flag", reason="recused")
    team.ana.post("checkpoint/")
    assert team.ana.next("consensus")


def test_an_adjudicator_takes_over_a_meeting_from_which_a_reader_recused_and_its_proposal_lapses(study):
    items = [{"item_id": n, "clause": f"Clause {n}", "contract": "one"} for n in range(2)]
    team = study(items, columns={"group": "contract"}, round={"settle": "consensus"})
    team.ben.read_all("none")
    team.ana.decide("mutual")
    team.ben.post("checkpoint/")
    team.ben.decide("none", kind="consensus", cause="guideline")
    team.ana.act(team.ana.next(), "flag", reason="recused_group")
    assert len(team.judy.rule_all("mutual")) == 1
    assert [row["kind"] for row in team.cora.export("rulings")] == ["ruling"]


def test_a_majority_is_rechecked_too(study):
    team = study(2, team=THREE, round={"reads": 3, "majority": "2/3", "recheck": 1})
    disagree(team)
    team.cy.read_all("none")
    team.judy.rule_all(lambda offer: ["none", "mutual"][number(offer)])
    assert outcomes(team.cora) == [("none", "majority"), ("mutual", "adjudicated")]
