import pytest

from apps.adjudication.models import LabelOfRecord
from apps.reads.models import FreeText, Read
from doubleread.errors import InputError
from tests.support.studies import QUESTION, TEAM, run_jobs

MULTI = {"type": "multi", "labels": ["a", "b", "c"]}
NUMBER = {"type": "number", "min": 0, "max": 100, "tolerance": 0.1}
TEXT = {"type": "text"}
FOLLOW_UP = {"key": "who", "labels": ["buyer", "seller"], "when": {"question": "label", "answer": "one-way"}}


def outcomes(team):
    return {row["question"]: (row["label"], row["method"]) for row in team.cora.export("labels")}


@pytest.mark.parametrize(
    ("question", "first", "second", "outcome"),
    [
        (MULTI, ["c", "a"], ["a", "c", "a"], (["a", "c"], "unanimous")),
        (MULTI, [], [], ([], "unanimous")),
        (MULTI, ["a"], ["a", "b"], (None, "open")),
        (NUMBER, 1.1, 1.0, (1.05, "unanimous")),
        (NUMBER, 0, 0.0, (0, "unanimous")),
        (NUMBER, 1.0, 1.11, (None, "open")),
        (TEXT, "Aspirin  81mg", " aspirin 81MG", ("Aspirin  81mg", "unanimous")),
        (TEXT, "aspirin", "warfarin", (None, "open")),
    ],
)
def test_each_type_says_what_a_conflict_is(study, question, first, second, outcome):
    team = study(1, questions=[question])
    team.ana.decide(first)
    team.ben.decide(second)
    assert outcomes(team) == {"label": outcome}
    if outcome[1] == "open":
        assert team.judy.sync("adjudication").json()["cards"]
        team.judy.rule_all(second)
        assert outcomes(team) == {"label": (second, "adjudicated")}
    run_jobs()
    assert team.cora.page().status_code == 200


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        (MULTI, ["a", ["z"], None, [["a"]]]),
        (NUMBER, ["7", True, -1, 101, None, 10**400]),
        (TEXT, ["", " ", 7, "\0", None]),
    ],
)
def test_each_type_refuses_what_is_not_its_answer(study, question, answers):
    ana = study(questions=[question]).ana
    assert {ana.answer(ana.next(), answer).status_code for answer in answers} == {400}


def test_text_answers_can_be_erased_without_touching_history(study):
    team = study(1, questions=[TEXT, {"key": "remark", "type": "text", "remark": True}])
    team.ana.decide(answers={"label": "secret name", "remark": "secret remark"})
    team.ben.decide("Secret Name")
    assert [row["label"] for row in team.cora.export("reads")] == ["secret name", "secret remark", "Secret Name"]
    assert outcomes(team) == {"label": ("secret name", "unanimous")}
    assert "secret" not in str([*Read.objects.values(), *LabelOfRecord.objects.values()]).lower()
    FreeText.objects.update(answers={})
    assert "secret" not in str(team.cora.export("labels") + team.cora.export("reads")).lower()


def test_a_question_is_asked_only_after_its_answer(study):
    team = study(1, questions=[QUESTION, FOLLOW_UP])
    offer = team.ana.next()
    for answers in ({"label": "one-way"}, {"label": "mutual", "who": "buyer"}):
        assert team.ana.answer(offer, answers=answers).status_code == 400
    team.ana.decide("mutual")
    team.ben.decide("mutual")
    assert outcomes(team) == {"label": ("mutual", "unanimous")}


@pytest.mark.parametrize(
    ("second", "asked", "ruling"),
    [
        ({"label": "one-way", "who": "seller"}, ["who"], {"who": "seller"}),
        ({"label": "none"}, ["label", "who"], {"label": "one-way", "who": "seller"}),
        ({"label": "none"}, ["label", "who"], {"label": "mutual"}),
    ],
)
def test_a_ruling_follows_the_questions_that_depend_on_it(study, second, asked, ruling):
    team = study(1, questions=[QUESTION, FOLLOW_UP])
    team.ana.decide(answers={"label": "one-way", "who": "buyer"})
    team.ben.decide(answers=second)
    (offer,) = team.judy.rule_all(answers=ruling)
    assert [question["key"] for question in offer["questions"]] == asked
    assert outcomes(team) == {"label": ("one-way", "unanimous")} | {key: (ruling[key], "adjudicated") for key in ruling}


def test_numbers_that_agree_in_two_overlapping_ways_are_a_tie(study):
    team = study(1, team=TEAM | {"cy": ["reader"]}, questions=[NUMBER], round={"reads": 3, "majority": "2/3"})
    for person, number in ((team.ana, 1.0), (team.ben, 1.1), (team.cy, 1.2)):
        person.decide(number)
    assert outcomes(team) == {"label": (None, "open")}


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([FOLLOW_UP, QUESTION], "no earlier question with labels"),
        ([QUESTION, FOLLOW_UP | {"when": {"question": "label", "answer": "both"}}], "'both': no label of 'label'"),
        ([{"type": "polygons"}], "'polygons'"),
        ([NUMBER | {"min": 200}], r"questions\[1\]: min must not be above max"),
        ([TEXT | {"remark": True}], "more than a remark"),
    ],
)
def test_questions_that_cannot_work_are_refused(study, questions, message):
    with pytest.raises(InputError, match=message):
        study(questions=questions)


@pytest.mark.parametrize(("ruling", "follow_up"), [("mutual", {"who": ("buyer", "unanimous")}), ("none", {})])
def test_a_follow_up_on_which_readers_agree_is_not_ruled_on(study, ruling, follow_up):
    team = study(1, questions=[QUESTION, FOLLOW_UP | {"when": {"question": "label", "answer": ["mutual", "one-way"]}}])
    team.ana.decide(answers={"label": "one-way", "who": "buyer"})
    team.ben.decide(answers={"label": "mutual", "who": "buyer"})
    (offer,) = team.judy.rule_all(ruling)
    assert [question["key"] for question in offer["questions"]] == ["label"]
    assert outcomes(team) == {"label": (ruling, "adjudicated"), **follow_up}


def test_a_third_read_does_not_reopen_a_number_that_was_agreed(study):
    questions = [QUESTION, NUMBER | {"key": "size"}]
    team = study(1, team=TEAM | {"cy": ["reader"]}, questions=questions, round={"settle": "third_read"})
    for person, label, size in ((team.ana, "none", 1.0), (team.ben, "mutual", 1.1), (team.cy, "none", 1.2)):
        person.decide(answers={"label": label, "size": size})
    assert outcomes(team) == {"label": ("none", "majority"), "size": (1.05, "majority")}


@pytest.mark.parametrize(
    ("question", "reads", "recheck"), [(NUMBER, (1.0, 1.1), 1.14), (TEXT, ("Acme", "acme"), "ACME")]
)
def test_a_recheck_that_agrees_with_the_label_upholds_it(study, question, reads, recheck):
    team = study(1, questions=[question], round={"recheck": 1})
    team.ana.decide(reads[0])
    team.ben.decide(reads[1])
    before = outcomes(team)
    assert len(team.judy.rule_all(recheck)) == 1
    assert outcomes(team) == before


def test_a_corrected_remark_leaves_the_ruling_standing(study):
    team = study(1, questions=[QUESTION, TEXT | {"key": "remark", "remark": True}])
    read = team.ana.decide(answers={"label": "mutual", "remark": "teh"})
    team.ben.decide("none")
    team.judy.rule_all("none")
    assert team.ana.answer(read, answers={"label": "mutual", "remark": "the"}, supersedes=read["id"]).status_code == 201
    assert outcomes(team) == {"label": ("none", "adjudicated")}
