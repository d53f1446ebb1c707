import csv
import json
from uuid import uuid4

import pytest

from apps.audit.models import Event
from tests.support.routes import every_path, visit
from tests.support.studies import QUESTION, clauses, run_jobs, text_of

LABELS = ["ALPHA", "BETA"]


def number(offer):
    return int(offer["fields"]["clause"].split()[1])


def truth(n):
    return LABELS[n % 4 == 0]


def model(wrong=(), count=40):
    return [{"item_id": f"id-{n}", "label": LABELS[(n % 4 == 0) != (n in wrong)].lower()} for n in range(count)]


def score(person, rows, **fields):
    return person.send_table("rounds/eval/scores/", rows, **fields).json()


@pytest.fixture
def released(study):
    """Items 1 to 3 were conflicts; 3 has no single right answer; 39 is excluded."""
    team = study(40, questions=[QUESTION | {"labels": LABELS}])
    team.ana.read_all(lambda offer: truth(number(offer)), rationale="PLANT")
    while offer := team.ben.next():
        n = number(offer)
        team.ben.act(offer, "flag", reason="identifiers") if n == 39 else team.ben.answer(
            offer, "BETA" if n < 4 else truth(n)
        )
    team.cora.post(f"flags/{team.project.flags.get().pk}/", exclude=True, reason="A name")
    team.judy.rule_all(lambda offer: None if number(offer) == 3 else "ALPHA", cause="carelessness")
    assert score(team.lyn, model())["code"] == "not_released"
    team.cora.release()
    return team


def test_an_analyst_takes_the_inputs_and_gets_summaries(released):
    targets = [{"at_least": 0.7}, {"measure": "sensitivity", "label": "beta", "at_least": 0.7}]
    assert released.lyn.post("rounds/eval/targets/", targets=targets).status_code == 403
    assert released.cora.post("rounds/eval/targets/", targets=targets, looks=2).json()["looks_left"] == 2
    inputs = [json.loads(line) for line in text_of(released.lyn.get("rounds/eval/inputs.jsonl")).splitlines()]
    assert (len(inputs), list(inputs[0])) == (39, ["item_id", "clause"])
    found = score(released.lyn, model(wrong=(0, 1, 4), count=39), model="m1")
    assert (found["matrix"], found["accuracy"]["value"]) == ([[27, 1], [2, 8]], pytest.approx(35 / 38))
    assert [found["classes"]["BETA"][name]["value"] for name in ("sensitivity", "specificity", "ppv")] == pytest.approx(
        [0.8, 27 / 28, 8 / 9]
    )
    assert [found[name]["value"] for name in ("worst_case", "best_case")] == pytest.approx([35 / 40, 37 / 40])
    assert {name: (one["items"], one["accuracy"]["value"]) for name, one in found["by_agreement"].items()} == {
        "unanimous": (36, pytest.approx(34 / 36)),
        "contested": (2, pytest.approx(0.5)),
    }
    assert found["experts"]["percent_agreement"]["value"] == pytest.approx(36 / 39)
    assert ([one["passed"] for one in found["targets"]], found["passed"]) == ([True, False], False), (
        "80% is judged by its lower bound"
    )
    assert released.cora.post("rounds/eval/targets/", targets=[]).json()["code"] == "declared"

    worse = score(released.lyn, model(wrong=range(5, 30)), model="m2")
    (against,) = worse["comparisons"]
    assert (against["verdict"] == "real", against["real_gain"], [one["model"] for one in worse["ranking"]]) == (
        True,
        False,
        ["m1", "m2"],
    )
    assert [(one["same_leader"], one["tau"]) for one in worse["stability"]] == [(True, 1), (True, 1)]
    assert "A real loss" in released.lyn.page("rounds/eval/scores/").text
    assert score(released.lyn, model())["code"] == "no_looks_left"
    assert released.cora.post("rounds/eval/targets/", looks=3).json()["targets"][1]["label"] == "BETA"
    logged = Event.objects.filter(actor_id=released.lyn.user.pk, data__has_key="sealed_rounds").order_by("pk")
    assert [event.action for event in logged] == ["export.taken", "round.scored", "round.scored"]
    assert "It still misses about" in released.cora.get("rounds/eval/notes/").json()["results"][0]["text"]


def test_missing_unknown_and_repeated_ids_are_named_and_cost_no_look(released):
    detail = score(released.lyn, [*model()[2:], {"item_id": "x", "label": "ALPHA"}, model()[7]])["detail"]
    assert all(words in detail for words in ("2 missing ('id-0', 'id-1')", "1 unknown ('x')", "1 repeated ('id-7')"))
    assert "line 2: the label 'gamma'" in score(released.lyn, [{"item_id": "id-0", "label": "gamma"}])["detail"]
    assert released.lyn.get("rounds/eval/targets/").json()["looks_left"] == 10


def test_no_route_and_no_contrived_file_gives_an_analyst_an_items_label(released):
    lone = score(released.lyn, [row | {"label": LABELS[row["item_id"] == "id-8"]} for row in model()])
    assert ({"matrix", "classes"} & lone.keys(), "withheld" in lone) == (set(), True)
    score(released.lyn, model())
    assert score(released.lyn, model(wrong=[8]))["code"] == "too_close"
    assert "accuracy" in score(released.cora, model(wrong=[8]), model="NEAR")
    assert "NEAR" not in str(score(released.lyn, model(wrong=range(20))))
    released.cora.send_table("sources/", model(), name="Outcomes", dated_on="2020-01-01")
    run_jobs()
    for name, status, text in visit(released.lyn, every_path(released, uuid4())):
        assert status != 500, name
        assert not any(secret in text for secret in ("PLANT", "NEAR")), name
        assert not ("id-8" in text and "BETA" in text), name
        assert "/releases/" not in name or status >= 400, name


def test_other_sources_are_compared_once_they_have_matured(released, clock):
    clock.move_to("2040-06-01")
    del released.cora  # her token has expired by then
    rows = [row | {"date": "14/01/2040"} for row in model(wrong=[4], count=12)]
    rows += [
        {"item_id": "id-4", "label": "beta", "date": "02/03/2040"},
        {"item_id": "id-5", "label": "beta", "date": "30/05/2040"},
        {"item_id": "id-20", "label": "", "date": ""},
    ]
    for _ in range(2):
        source = released.cora.send_table("sources/", rows, name="Follow-up", matures_after_days=30).json()
    found = released.cora.get(f"sources/{source['id']}/").json()
    assert [found[name] for name in ("items", "matured", "revised")] == [12, 11, 2]
    assert (found["rounds"][0]["matrix"], found["rounds"][0]["cohen_kappa"]["value"]) == ([[7, 0], [0, 3]], 1)
    released.cora.browser.force_login(released.cora.user)
    assert "Revised" in released.cora.page(f"sources/?source={source['id']}").text
    for row, cause in [
        ({"item_id": "x"}, "of no item"),
        ({"label": "beta"}, "needs a later date"),
        ({"date": "2041-01-01"}, "future"),
        ({"date": ""}, "no date"),
    ]:
        assert cause in released.cora.send_table("sources/", [rows[1] | row], name="Follow-up").json()["detail"]
    assert released.cora.api.delete(f"/api/v1/projects/study/sources/{source['id']}/").status_code == 204


def test_scores_are_weighted_back_to_the_population(study):
    rows = [row | {"site": "rare" if n < 10 else "common"} for n, row in enumerate(clauses(100))]
    team = study(rows, round={"reads": 1, "size": 20, "stratify": "site", "allocation": "equal"})
    drawn = list(map(number, team.ana.read_all("mutual")))
    team.cora.release()
    found = score(team.cora, [{"item_id": f"id-{n}", "label": "none" if n < 10 else "mutual"} for n in drawn])
    assert (found["accuracy"]["value"], found["experts"], found["passed"]) == (pytest.approx(0.9), None, None)


def test_ids_come_back_as_the_csv_of_inputs_spelt_them(study):
    team = study([{"item_id": name, "clause": name} for name in ("-aB3x", "@bob", "'quoted")], round={"reads": 1})
    team.ana.read_all()
    team.cora.release()
    inputs = csv.DictReader(text_of(team.lyn.get("rounds/eval/inputs.csv")).splitlines())
    assert score(team.lyn, [row | {"label": "mutual"} for row in inputs])["accuracy"]["value"] == 1


def test_a_relabelling_with_one_exception_is_too_close(released):
    assert "accuracy" in score(released.lyn, [row | {"label": "alpha"} for row in model()])
    flipped = [row | {"label": "alpha" if row["item_id"] == "id-7" else "beta"} for row in model()]
    assert score(released.lyn, flipped)["code"] == "too_close"


def test_an_unsealed_round_passes_no_model(released):
    released.cora.post("rounds/eval/targets/", targets=[{"at_least": 0.5}])
    assert released.cora.post("rounds/eval/unseal/", reason="To train on").status_code == 204
    found = score(released.lyn, model())
    assert (found["sealed"], found["passed"], found["targets"]) == (False, None, [])
