import json
from collections import Counter

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.accounts.models import User
from apps.audit.models import Event
from apps.items.models import Item
from apps.items.queries import items
from apps.projects.models import Project
from apps.studies.loading import load_study
from apps.tasks.models import Task
from apps.workflow.keys import COMMANDS
from doubleread.errors import InputError
from tests.support.studies import QUESTION, Person, clauses, write_study

FAULTS = [
    ("study.toml", 'slug = "study"', "slug = study", r"study\.toml: this is not valid TOML.*line 1"),
    ("study.toml", 'slug = "study"', 'slug = "my study"', r"study\.toml, slug: 'my study' cannot stand in an address"),
    ("study.toml", "purpose", "porpoise", r"study\.toml, rounds\[1\]\.porpoise: there is no such key"),
    ("study.toml", '"evaluation"', '"testing"', r"rounds\[1\]\.purpose: .*'training', not 'testing'"),
    ("study.toml", '"evaluation"', '"evaluation", size = 9', r"rounds\[1\]: the size is 9, but only 4 items are free"),
    ("study.toml", '"evaluation"', '"evaluation", reads = 0', r"rounds\[1\]\.reads: .* greater than or equal to 1"),
    ("study.toml", '"evaluation"', '"evaluation", stratify = "ward"', r"items\.csv, line 1: missing column 'ward'"),
    ("study.toml", '"evaluation"', '"evaluation", stratify = "site", size = 1', "cannot cover the 2 values of site"),
    ("study.toml", '"one-way"', '"Mutual"', r"questions\[1\]: the label 'Mutual' is there twice"),
    ("study.toml", '"one-way"', '{key = "x", hotkey = "?"}', r"labels\[2\]\.hotkey: '\?' cannot be a label's key"),
    ("study.toml", "ana@example.org", "ana", r"members\[2\]\.email: 'ana' is not an e-mail address"),
    ("study.toml", "ana@example.org", "BEN@example.org", "the member 'ben@example.org' is there twice"),
    ("study.toml", '"analyst"', '"boss"', r"members\[5\]\.roles\[1\]: .*not 'boss'"),
    ("study.toml", '"outcome"', '"clause"', "items: 'clause' is named twice"),
    ("study.toml", "items.csv", "gone.csv", r"gone\.csv: there is no such file"),
    ("items.csv", "id-2", "id-0", r"items\.csv, line 4: the id 'id-0' is already on line 2"),
    ("items.csv", "id-2", " ", r"items\.csv, line 4: the id \(item_id\) is empty"),
    ("items.csv", "Clause 3 text", "", r"items\.csv, line 5: a reader would see nothing"),
    ("items.csv", "OUTCOME-3", "a,b,c", r"items\.csv, line 5: "),
    ("items.csv", "clause", "text", r"items\.csv, line 1: missing column 'clause'"),
]


def test_a_fault_is_named_with_its_file_and_place_and_creates_nothing(real_db, tmp_path):
    for file, old, new, message in FAULTS:
        path = write_study(tmp_path)
        (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
        with pytest.raises(InputError, match=message):
            load_study(path)
        assert not any(model.objects.exists() for model in (Project, User, Item, Event))


def test_loading_twice_is_refused(study):
    study()
    with pytest.raises(InputError, match="slug: a project called 'study' already exists"):
        study()
    assert Item.objects.count() == 4


def test_the_least_study_with_files_as_windows_saves_them(real_db, tmp_path):
    (tmp_path / "g.md").write_bytes("Décidez.".encode("utf-16"))
    (tmp_path / "i.csv").write_bytes(
        "Export\r\n\r\n Item ID ;TEXT;\r\n007;café “x”;\r\n;;\r\n7;b;\r\n".encode("cp1252")
    )
    least = 'slug="s"\n[guideline]\nfile="g.md"\n[[guideline.questions]]\nlabels=[1,2]\n'
    least += '[items]\nfile="i.csv"\nreader=["text"]\n[[rounds]]\nslug="r"\n'
    (tmp_path / "s.toml").write_bytes(least.replace("\n", "\r\n").encode("utf-8-sig"))
    project = load_study(tmp_path / "s.toml")
    assert list(items(project.pk).order_by("pk").values_list("external_id", "content__text")) == [
        ("007", "café “x”"),
        ("7", "b"),
    ]
    assert (project.guidelines.get().text, project.max_minutes, project.rounds.get().reads) == ("Décidez.", 120, 2)


def test_items_from_json_lines_may_leave_out_what_readers_do_not_need(study, tmp_path):
    rows = [
        {"item_id": 7, "clause": {"party": "A"}, "outcome": "x"},
        {"item_id": "007", "clause": "b", "outcome": None},
    ]
    (tmp_path / "items.jsonl").write_text("\n".join(map(json.dumps, rows)))
    team = study(columns={"file": "items.jsonl"})
    assert sorted(map(str, (offer["fields"]["clause"] for offer in team.ana.read_all()))) == ["b", "{'party': 'A'}"]
    assert [row["item_id"] for row in team.cora.export("labels")] == ["7", "007"]


def test_many_labels_get_keys_that_are_unique_and_not_reserved(study):
    labels = [{"key": "chosen", "hotkey": "2"}, *(f"label {n}" for n in range(29))]
    (question,) = study(questions=[QUESTION | {"labels": labels}]).ana.next()["questions"]
    keys = [label["hotkey"] for label in question["labels"] if label["hotkey"]]
    assert keys[:3] == ["2", "1", "3"]
    assert len(set(keys) - {*COMMANDS.values(), "0", "x"}) == len(keys) > 20


@pytest.mark.parametrize(("allocation", "sizes"), [("proportional", [24, 5, 1]), ("equal", [13, 13, 4])])
def test_a_stratified_draw_stores_its_weights(study, allocation, sizes):
    sites = ["North", "north ", "NORTH", " north"] * 20 + ["South"] * 16 + ["West"] * 4
    items = [item | {"site": site} for item, site in zip(clauses(100), sites, strict=True)]
    team = study(items, round={"size": 30, "stratify": "site", "allocation": allocation})
    strata = zip(["North", "South", "West"], [80, 16, 4], sizes, strict=True)
    expected = {(name, size / population): size for name, population, size in strata}
    assert Counter((row["stratum"], row["probability"]) for row in team.cora.export("labels")) == expected
    assert [stratum["population"] for stratum in team.cora.get("rounds/").json()["results"][0]["strata"]] == [80, 16, 4]
    assert sorted(Task.objects.values_list("position", flat=True)) == list(range(1, 31))


def test_a_seed_repeats_a_draw_whatever_the_order_of_the_rows(study):
    def drawn(slug, items, **seed):
        round = study(items, slug=slug, round={"size": 10, "stratify": "site", **seed}).project.rounds.get()
        return round.seed, list(round.tasks.order_by("position").values_list("item__external_id", flat=True))

    seed, first = drawn("a", clauses(60))
    assert drawn("b", clauses(60)[::-1], seed=seed)[1] == first
    assert drawn("c", clauses(60))[1] != first


def test_an_administrator_loads_a_study_in_the_browser_and_can_name_only_files_they_sent(study, tmp_path):
    team = study()

    def send(client, url, *names):
        return client.post(url, {"files": [SimpleUploadedFile(name, (tmp_path / name).read_bytes()) for name in names]})

    write_study(tmp_path, slug="sent", columns={"file": str(tmp_path / "items.csv")})
    assert send(team.ana.api, "/api/v1/projects/", "study.toml", "items.csv").status_code == 403
    User.objects.filter(pk=team.ana.user.pk).update(is_admin=True)
    assert "items.csv, which was not sent" in send(team.ana.api, "/api/v1/projects/", "study.toml").json()["detail"]
    assert "Send one study file" in send(team.ana.browser, "/new/", "items.csv").text
    assert send(team.ana.browser, "/new/", "study.toml", "items.csv").url == "/projects/sent/"
    assert Person("ana", "sent").member.roles == ["coordinator", "reader"]
