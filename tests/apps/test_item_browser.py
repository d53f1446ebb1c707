from urllib.parse import quote

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.audit.models import Event
from apps.studies import item_search
from tests.support.studies import TEAM, clauses

ROUNDS = [{"slug": "eval", "size": 4}, {"slug": "train", "purpose": "training", "size": 4}]


def ids(items):
    return {item["item_id"] for item in items}


@pytest.mark.parametrize("most", [1, 40_000])
def test_search_finds_text_in_any_case_and_script_however_the_work_is_split(study, monkeypatch, most):
    monkeypatch.setattr(item_search, "MOST_CHARACTERS", most)
    texts = ['Die "STRASSE"', "Ελληνικά\nδύο", "100% sure", "a\\b"]
    cora = study([*clauses(60), *(clauses(1)[0] | {"item_id": f"x{n}", "clause": t} for n, t in enumerate(texts))]).cora
    for query, expected in {'"straße': "x0", "ελληνικά": "x1", "0%": "x2", "a\\b": "x3", "id-59": "id-59"}.items():
        assert ids(cora.items(f"q={quote(query)}")) == {expected}
    assert len(cora.items("q=site-1")) == 30
    assert cora.items("q=site-1&field=clause") == cora.items("q=item_id") == []
    assert (len(cora.items()), len(cora.items("q=id-5"))) == (64, 11)


@pytest.mark.parametrize("most", [2, 40_000])
def test_filters_and_labels_and_the_log_of_sealed_looks(study, monkeypatch, most):
    monkeypatch.setattr(item_search, "MOST_ITEMS", most)
    team = study(10, rounds=ROUNDS)
    team.ana.read_all()
    for label in ["none", *["mutual"] * 6]:
        team.ben.decide(label)
    counts = {"round=-": 2, "round=train": 4, "state=reading": 1, "state=conflict": 1, "state=resolved": 6}
    counts |= {"seal=sealed": 4, "seal=unsealed": 6, "label=mutual": 3, "label=none": 0, "round=eval&state=read": 4}
    assert {query: len(team.cora.items(query)) for query in counts} == counts
    assert {item["label"] for item in team.cora.items("round=eval")} == {None}
    assert not Event.objects.filter(action="round.labels_seen").exists()
    assert len(team.cora.items("label=mutual&sealed_labels=true")) == 6
    assert Event.objects.filter(action="round.labels_seen").exists()
    assert {team.ana.get("items/").status_code, team.lyn.get("items/1/").status_code} == {403}


def test_an_items_history_is_whole_and_looking_at_it_is_an_exposure(study):
    team = study(1)
    first = team.ana.decide("none", rationale="at first")
    team.ana.answer(first, "one-way", rationale="on reflection", supersedes=first["id"])
    assert team.cora.get("items/1/").json()["withheld"] == "sealed"
    assert not team.cora.member.exposures.filter(item__isnull=False).exists()
    assert "on reflection" in team.cora.page("items/1/?sealed_labels=true").text
    team.cora.set_roles("cora", "coordinator", "reader")
    assert team.cora.next() is None
    team.cora.set_roles("cora", "coordinator")
    team.ben.decide("mutual")
    team.judy.rule_all("mutual")
    events = team.cora.get("items/1/?sealed_labels=true").json()["events"]
    assert [(event["kind"], event.get("status")) for event in events] == [
        *[("drawn", None), ("read", "superseded"), ("read", "on_time"), ("read", "on_time")],
        *[("label_of_record", None), ("ruling", "on_time"), ("label_of_record", None)],
    ]
    assert Event.objects.filter(action="round.labels_seen").count() == 2


def test_a_coordinator_who_reads_sees_what_a_reader_sees_until_a_checkpoint(study):
    team = study(2, team=TEAM | {"ana": ["reader", "coordinator"]}, round={"purpose": "training"})
    team.ben.read_all(rationale="planted")
    read = int(team.ana.decide()["fields"]["clause"].split()[1]) + 1
    assert {(item["item_id"], *item["fields"], item["label"]) for item in team.ana.items()} == {(None, "clause", None)}
    assert team.ana.items("q=OUTCOME") == team.ana.items("q=id-0") == []
    assert {team.ana.get(f"items/?{query}").status_code for query in ("state=conflict", "label=none")} == {403}
    team.ana.post("checkpoint/")
    team.ana.decide()
    assert ["planted" in team.ana.page(f"items/{number}/").text for number in (read, 3 - read)] == [True, False]
    assert [item["number"] for item in team.ana.items("state=resolved")] == [read]


def test_a_list_costs_the_same_queries_for_few_rows_and_for_many(study):
    def queries(team):
        team.ana.read_all()
        team.cora.page("items/")
        with CaptureQueriesContext(connection) as captured:
            assert [team.cora.page(page).status_code for page in ("items/", "rounds/", "people/")] == [200] * 3
        return len(captured)

    assert queries(study(2, slug="few")) == queries(study(45, slug="many", team=TEAM | {"cy": ["reader"]}))
