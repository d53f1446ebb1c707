import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.reads.models import Read
from tests.support.invariants import check_tasks
from tests.support.studies import QUESTION, TEAM

BAD = [
    {"answers": {}},
    {"answers": []},
    {"answers": {"label": "Mutual "}},
    {"answers": {"label": None}},
    {"answers": {"label": ["mutual"]}},
    {"answers": {"label": "mutual", "other": "none"}},
    {"rationale": ""},
    {"rationale": None},
    {"rationale": " \t\u200b\u00a0"},
    {"rationale": "nul \0"},
    {"rationale": "half \ud83d"},
    {"rationale": "x" * 5001},
    {"rationale": 7},
    {"seconds": -1},
    {"seconds": "soon"},
    {"seconds": 1e300},
    {"supersedes": 1},
    {"guideline_version": 2**70},
    {"cause": "ambiguity"},
    {"reader": "ben@example.org"},
]


def outcomes(team):
    return [(row["question"], row["label"], row["method"]) for row in team.cora.export("labels")]


def test_an_invalid_answer_is_refused_and_stores_nothing(study):
    ana = study().ana
    offer = ana.next()
    for change in BAD:
        response = ana.answer(offer, **change)
        assert (response.status_code, set(response.json())) == (400, {"code", "detail"}), change
    for body in ("{", "[]", "null", b"\xff", "[" * 100_000):
        response = ana.api.post(f"/api/v1/assignments/{offer['assignment']}/answer/", body, "application/json")
        assert (response.status_code, set(response.json())) == (400, {"code", "detail"})
    chunked = ana.api.generic("POST", "/api/v1/projects/study/next/", headers={"Transfer-Encoding": "chunked"})
    assert chunked.json()["code"] == "length_required"
    assert ana.ask("something").status_code == 400
    assert not Read.objects.exists()
    assert ana.next() == offer


def test_nobody_answers_anothers_assignment(study):
    team = study()
    offer = team.ana.next()
    assert team.ben.answer(offer).status_code == team.cora.answer(offer).status_code == 404
    decision = {"assignment": offer["assignment"], "answer": {"answers": {"label": "none"}, "rationale": "x"}}
    assert team.ben.sync(decisions=[decision]).json()["results"][0]["refused"]["code"] == "not_found"
    assert team.ben.answer({"assignment": "not-an-id"}).json()["code"] == "not_found"
    assert not Read.objects.exists()


@pytest.mark.parametrize(("rule", "sure", "unsure"), [("always", 400, 400), ("hard", 201, 400), ("optional", 201, 201)])
def test_a_round_says_when_a_rationale_is_required(study, rule, sure, unsure):
    ana = study(round={"rationale": rule}).ana
    assert [ana.answer(ana.next(), rationale="", unsure=flag).status_code for flag in (False, True)] == [sure, unsure]


def test_matching_reads_resolve_and_only_conflicts_queue(study):
    team = study(3)
    team.ana.read_all("mutual")
    team.ben.read_all(lambda offer: "none" if "1" in offer["fields"]["clause"] else "mutual")
    offer = team.judy.next("adjudication")
    assert team.judy.answer(offer, "one-way").status_code == 400, "a ruling needs a cause"
    assert len(team.judy.rule_all("one-way", cause="guideline")) == 1
    agreed = ("label", "mutual", "unanimous")
    assert outcomes(team) == [agreed, ("label", "one-way", "adjudicated"), agreed]
    (ruling,) = team.cora.export("rulings")
    assert (ruling["item_id"], ruling["adjudicator"], ruling["cause"]) == ("id-1", "judy@example.org", "guideline")


def test_no_single_right_answer_leaves_the_task_unresolved_and_out_of_training(study):
    team = study(1, round={"purpose": "training"})
    team.ana.decide("mutual")
    team.ben.decide("none")
    team.judy.rule_all(None)
    assert outcomes(team) == [("label", None, "unresolved")]
    assert team.lyn.export("training") == []


def test_one_read_resolves_as_single_and_three_must_all_agree(study):
    rounds = [{"slug": "one", "size": 1, "reads": 1}, {"slug": "three", "reads": 3}]
    team = study(2, team=TEAM | {"cy": ["reader"]}, rounds=rounds)
    for person, label in ((team.ana, "mutual"), (team.ben, "mutual"), (team.cy, "none")):
        person.read_all(label)
    assert outcomes(team) == [("label", "mutual", "single"), ("label", None, "open")]


def test_an_adjudicator_decides_only_the_questions_that_differ(study):
    team = study(1, questions=[QUESTION, {"key": "capped", "labels": ["yes", "no"]}])
    team.ana.decide(answers={"label": "mutual", "capped": "yes"})
    team.ben.decide(answers={"label": "mutual", "capped": "no"})
    offer = team.judy.next("adjudication")
    assert [question["key"] for question in offer["questions"]] == ["capped"]
    assert team.judy.answer(offer, answers={"label": "none", "capped": "no"}, cause="ambiguity").status_code == 400
    assert team.judy.answer(offer, answers={"label": "mutual", "capped": "no"}, cause="ambiguity").status_code == 201
    assert outcomes(team) == [("label", "mutual", "unanimous"), ("capped", "no", "adjudicated")]


def test_a_corrected_read_reopens_its_task_and_the_ruling_stays_in_history(study):
    team = study(1)
    read = team.ana.decide("mutual")
    team.ben.decide("none")
    (ruling,) = team.judy.rule_all("one-way")
    assert team.judy.answer(ruling, "mutual", cause="guideline", supersedes=ruling["id"]).status_code == 201
    team.ana.answer(read, "none", supersedes=read["id"])
    history = [(row["label"], row["method"], row["current"]) for row in team.cora.export("labels", history=True)]
    assert history == [
        (None, "open", False),
        ("one-way", "adjudicated", False),
        ("mutual", "adjudicated", False),
        ("none", "unanimous", True),
    ]
    assert (len(team.cora.export("rulings")), len(team.cora.export("rulings", history=True))) == (0, 2)
    check_tasks()


def test_pages_and_decisions_cost_the_same_queries_for_few_items_as_for_many(study):
    def queries(slug, items):
        team = study(items, slug=slug)
        team.ana.read_all()
        team.ben.decide()
        team.cora.page()
        with CaptureQueriesContext(connection) as captured:
            team.ben.decide()
            for page in ("", "people/", "audit/", "rounds/"):
                team.cora.page(page)
            team.cora.export("labels")
        return len(captured)

    assert queries("few", 8) == queries("many", 120)


def test_a_decision_on_the_screen_costs_a_fixed_number_of_statements(study):
    team = study(100)

    def statements(person):
        first, *rest = person.sync().json()["hand"]
        decision = {"assignment": first, "answer": {"answers": {"label": "none"}, "rationale": "x"}}
        with CaptureQueriesContext(connection) as captured:
            assert len(person.sync(decisions=[decision], have=rest).json()["cards"]) == 1
        return sum(query["sql"] not in ("BEGIN", "BEGIN IMMEDIATE", "COMMIT") for query in captured)

    assert statements(team.ana) == 22
    team.ana.read_all("none")
    assert statements(team.ben) == 24, "the read that resolves a task also writes its label and its state"
