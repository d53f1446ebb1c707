import hashlib
import io
import json
import zipfile
from contextlib import contextmanager

import pandas as pd
import pytest
from django.db import connection

from apps.core import triggers
from apps.releases import chain, custody, freezing
from apps.releases.contents.tables import read_back
from apps.releases.models import Link, Release
from doubleread import manifests
from tests.support.studies import QUESTION, TEAM, clauses, run_due, run_jobs, text_of

DATA = [
    f"{table}.{suffix}"
    for table in ("labels", "items", "reads", "rulings", "strata")
    for suffix in ("csv", "jsonl", "parquet")
]


def number(offer):
    return int(offer["fields"]["clause"].split()[1])


@pytest.fixture
def finished(study):
    rounds = [
        {"slug": "eval", "size": 8, "stratify": "site", "seed": 1},
        {"slug": "train", "purpose": "training", "reads": 1, "paused": True},
    ]
    team = study(12, rounds=rounds, report={"permitted_uses": "Research <b>only</b> [x](y)"})
    team.reads = team.ana.read_all("mutual", rationale="=1+1")
    split = iter(["none", "none"])
    team.ben.read_all(lambda offer: next(split, "mutual"))
    team.rulings = team.judy.rule_all("none")
    return team


@contextmanager
def behind_its_back():
    """As someone with the database's own password would."""
    with connection.cursor() as cursor:
        for table in triggers.tables():
            for name in (
                [f"{table}_no_update", f"{table}_no_delete"]
                if connection.vendor == "sqlite"
                else [f"append_only ON {table}"]
            ):
                cursor.execute(f"DROP TRIGGER {name}")
        yield cursor
    triggers.install()


def test_a_release_holds_the_round_under_pseudonyms_and_without_hidden_fields(finished):
    release = finished.cora.release()
    assert set(release.files) == {*DATA, "README.md", "croissant.json", "guidelines.json", "report.html"}
    everything = b"".join(path.read_bytes() for path in release.folder.iterdir())
    assert not [
        secret
        for secret in (b"example.org", b"OUTCOME", b"<b>only")
        if secret
        in everything.replace((release.folder / "croissant.json").read_bytes(), b"").replace(
            release.manifest.encode(), b""
        )
    ]
    labels = pd.read_parquet(release.folder / "labels.parquet")
    assert (labels.method.value_counts().to_dict(), set(labels.weight)) == ({"unanimous": 6, "adjudicated": 2}, {1.5})
    assert all(json.loads(one)["mutual"] > 0.3 for one in labels.certainty)
    assert json.loads(labels[labels.method == "adjudicated"].votes.iloc[0]) == {"mutual": 1, "none": 1}
    for suffix, read, rationale in [
        ("csv", pd.read_csv, "'=1+1"),
        ("parquet", pd.read_parquet, "=1+1"),
        ("jsonl", lambda path: pd.read_json(path, lines=True), "=1+1"),
    ]:
        reads = read(release.folder / f"reads.{suffix}")
        assert (len(reads), set(reads[reads.reader == "Person 2"].rationale)) == (16, {rationale})
    manifest = json.loads(release.manifest)
    assert (manifest["audit_log"]["digest"], manifest["permitted_uses"][:8]) == (Link.objects.get().digest, "Research")
    assert finished.cora.get("rounds/").json()["results"][0]["state"] == "closed"
    report = (release.folder / "report.html").read_text()
    assert report.index('class="matrix"') < report.index("kappa")
    assert ("not recorded" in report, "http" in report) == (True, False)

    named = finished.cora.release(name_people=True, hidden_fields=["Outcome"])
    assert list(next(read_back(named.folder, "items"))) == ["item_id", "group", "erased", "clause", "outcome"]
    assert {row["reader"] for row in read_back(named.folder, "reads")} == {"ana@example.org", "ben@example.org"}
    assert "no hidden field" in finished.cora.post("rounds/eval/release/", hidden_fields=["clause"]).json()["detail"]


def test_the_same_data_gives_the_same_files_and_a_fix_is_a_new_release_with_its_diff(finished, clock):
    first = finished.cora.release()
    clock.shift(86_400)
    finished.cora.post("rounds/train/resume/")
    finished.ana.read_all("none")
    finished.cora.set_roles("zed", "reader"), finished.cora.set_roles("ben")
    second = finished.cora.release()
    assert [name for name in [*DATA, "guidelines.json"] if first.files[name] != second.files[name]] == []
    assert second.facts["changes"] == 0

    ruling = finished.rulings[0]
    assert finished.judy.answer(ruling, "one-way", cause="guideline", supersedes=ruling["id"]).status_code == 201
    third = finished.cora.release()
    assert [list(row.values()) for row in read_back(third.folder, "changes")] == [
        [f"id-{number(ruling)}", "label", "none", "adjudicated", "one-way", "adjudicated"]
    ]
    assert (third.number, json.loads(third.manifest)["previous_manifest_sha256"]) == (3, second.sha256)
    assert custody.stored_faults(first) == []


def test_open_conflicted_stale_and_flagged_tasks_block_it_and_are_listed(study):
    team = study(4)
    team.ana.read_all("mutual")
    team.ben.decide("none"), team.ben.decide("mutual"), team.ben.act(team.ben.next(), "flag", reason="wrong")

    def blockers():
        assert team.cora.post("rounds/eval/release/").json()["code"] == "unfinished"
        return sorted(task["why"] for task in team.cora.get("releases/").json()["results"][0]["blockers"])

    assert blockers() == ["conflict", "flagged", "open"]
    assert "3 tasks block a release" in team.cora.page("releases/").text
    team.cora.publish(affects={"label": ["none"]})
    assert blockers() == ["flagged", "open", "stale"]
    team.ben.catch_up().read_all()
    team.cora.post(f"flags/{team.project.flags.get().pk}/", exclude=True, reason="Not a clause")
    release = team.cora.release()
    assert sorted(row["clause"] is None for row in read_back(release.folder, "items")) == [False, False, False, True]
    assert all(words in (release.folder / "report.html").read_text() for words in ("1: Not a clause", "Substantive."))


def test_a_release_that_a_correction_overtakes_is_not_made(finished, monkeypatch):
    write, ruling = freezing._write, finished.rulings[0]
    monkeypatch.setattr(
        freezing,
        "_write",
        lambda release: (write(release), finished.judy.answer(ruling, cause="guideline", supersedes=ruling["id"])),
    )
    finished.cora.post("rounds/eval/release/")
    run_jobs()
    release = Release.objects.get()
    assert (release.state, release.number, "changed while" in release.error, release.folder.exists()) == (
        "failed",
        None,
        True,
        False,
    )


def test_a_later_guideline_leaves_a_released_round_alone(study):
    team = study(3, round={"purpose": "training", "reads": 1})
    reads = team.ana.read_all(lambda offer: QUESTION["labels"][number(offer)])
    first, before = team.cora.release(), [row | {"certainty": None} for row in team.cora.export("labels")]
    change = {
        "questions": [QUESTION | {"labels": ["both", "one-way", "none"]}],
        "maps": {"label": {"mutual": "both"}},
        "affects": {"label": ["none"]},
    }
    assert team.cora.post("guidelines/?preview=true", change="substantive", **change).json()["reads"] == 0
    team.cora.publish(**change)
    run_jobs()
    assert (team.ana.catch_up().next(), team.cora.export("labels")) == (None, before)
    assert team.ana.answer(reads[0], "none", supersedes=reads[0]["id"], rationale="again").json()["code"] == "final"
    assert [row["label"] for row in team.lyn.export("training")] == ["both", "one-way"]
    assert team.cora.release().files["labels.jsonl"] == first.files["labels.jsonl"]


def test_training_data_offers_soft_labels(study):
    team = study(2, team=TEAM | {"cy": ["reader"]}, round={"purpose": "training", "reads": 3, "majority": "2/3"})
    team.ana.read_all(), team.ben.read_all(), team.cy.read_all("none")
    run_jobs()
    row = team.lyn.export("training")[0]
    assert (row["soft_label"], sum(row["certainty"].values())) == (
        pytest.approx({"mutual": 2 / 3, "none": 1 / 3}),
        pytest.approx(1, abs=0.02),
    )


def test_every_kind_of_answer_and_field_comes_through_parquet_exactly(study, tmp_path):
    questions = [
        {"key": "parts", "type": "multi", "labels": ["a", "b"]},
        {"key": "size", "type": "number"},
        {"key": "word", "type": "choice", "labels": ["2", "3"]},
    ]
    items = [{"item_id": "007", "clause": "line\u2028two", "group": {"a": [1]}, "big": 2**60, "part": 0.1}]
    (tmp_path / "items.jsonl").write_text(json.dumps(items[0]))
    team = study(
        1,
        questions=questions,
        round={"reads": 1},
        columns={"file": "items.jsonl", "reader": ["clause", "group", "big", "part"], "adjudicator": []},
    )
    team.ana.act(team.ana.next(), "answer", answers={"parts": ["a"], "size": 2, "word": "2"}, rationale="x")
    folder = team.cora.release().folder
    (item,) = pd.read_parquet(folder / "items.parquet").to_dict("records")
    assert (item["item_id"], item["clause"], item["big"]) == ("007", "line\u2028two", str(2**60))
    assert json.loads(item["item_group"]) == next(read_back(folder, "items"))["item_group"]
    assert list(map(json.loads, pd.read_parquet(folder / "labels.parquet").label)) == [["a"], 2, "2"]


def test_any_change_to_the_folder_is_found(finished, tmp_path):
    release = finished.cora.release()
    finished.cora.user.set_password("a long password"), finished.cora.user.save()
    signing = {
        "name": "Signer",
        "meaning": "approved",
        "manifest_sha256": release.sha256,
        "password": "a long password",
    }
    assert finished.cora.post(f"releases/{release.pk}/signatures/", **signing).status_code == 201
    zipfile.ZipFile(io.BytesIO(finished.cora.get(f"releases/{release.pk}/release.zip").getvalue())).extractall(tmp_path)
    folder = tmp_path / "study-eval-1"
    (folder / ".DS_Store").write_text("x")
    assert manifests.check_folder(folder)[1] == []
    for path in [path for path in folder.iterdir() if path.name != ".DS_Store"]:
        whole = path.read_bytes()
        path.write_bytes(whole.replace(b"e", b"f", 1))
        assert manifests.check_folder(folder)[1], path.name
        path.write_bytes(whole)
    (folder / "reads.csv").rename(folder / "more.csv")
    assert manifests.check_folder(folder)[1] == ["reads.csv is missing", "more.csv is not in the manifest"]


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        (
            'UPDATE reads_read SET answers = \'{"label": "none"}\' WHERE id = (SELECT MIN(id) FROM reads_read)',
            "the reads with ids",
        ),
        ("UPDATE adjudication_ruling SET cause = 'guideline'", "the rulings with ids"),
        ("UPDATE adjudication_labelofrecord SET method = 'single'", "the labels with ids"),
        ("DELETE FROM audit_event WHERE action = 'ruling.stored'", "the events with ids"),
        ("UPDATE audit_event SET actor_id = NULL WHERE action = 'export.taken'", "the events with ids"),
        ("UPDATE reads_freetext SET rationale = 'other' WHERE rationale = '=1+1'", "the words of read"),
        ("UPDATE reads_freetext SET rationale = '', salt = '' WHERE rationale = '=1+1'", "the words of read"),
        ("UPDATE items_item SET external_id = 'other-' || external_id", "the reads with ids"),
        ("UPDATE reads_read SET device = 'phone'", "the reads with ids"),
        ("DELETE FROM releases_link WHERE number = 1", "does not follow"),
    ],
)
def test_a_change_made_directly_in_the_database_is_found(finished, sql, fault):
    release = finished.cora.release()
    finished.cora.export("labels")
    chain.sweep(0)
    run_due()

    def check():
        assert finished.cora.post(f"releases/{release.pk}/check/").status_code == 202
        run_jobs()
        return finished.cora.get(f"releases/{release.pk}/").json()["faults"]

    assert check() == []
    with behind_its_back() as cursor:
        cursor.execute(sql)
    assert fault in check()[0]


def test_a_chain_that_is_made_anew_does_not_match_the_manifest(finished):
    release = finished.cora.release()
    with behind_its_back() as cursor:
        cursor.execute("UPDATE reads_read SET seconds = 1")
        cursor.execute("DELETE FROM releases_link")
    chain.extend(finished.project.pk)
    assert list(chain.faults(finished.project.pk)) == []
    assert "no longer holds the digest" in next(custody.live_faults(finished.project, release.manifest.encode(), []))


def test_signing_takes_the_password_again_and_is_bound_to_the_manifest(finished):
    release, judy = finished.cora.release(), finished.judy
    judy.user.set_password("a long password"), judy.user.save()
    path, good = (
        f"releases/{release.pk}/signatures/",
        {"name": "Signer", "meaning": "responsible", "manifest_sha256": release.sha256, "password": "a long password"},
    )
    for wrong, code in [
        ({"password": "x"}, "wrong_password"),
        ({"manifest_sha256": "0"}, "not_that_release"),
        ({"meaning": "seen"}, "invalid"),
    ]:
        assert judy.post(path, **good | wrong).json()["code"] == code
    assert (finished.ana.post(path, **good).status_code, finished.lyn.post(path, **good).status_code) == (403, 403)
    (signature,) = judy.post(path, **good).json()["signatures"]
    assert (signature["meaning"], signature["manifest_sha256"]) == (
        "in responsible charge",
        hashlib.sha256((release.folder / "manifest.json").read_bytes()).hexdigest(),
    )
    assert judy.post(path, **good).json()["code"] == "signed"
    assert [
        judy.get(f"releases/{release.pk}/{file}").status_code for file in ("report.html", "labels.csv", "release.zip")
    ] == [200, 403, 403]
    forged = [signature | {"name": "Someone else"}]
    assert list(custody.live_faults(finished.project, release.manifest.encode(), forged)) == [
        "the project has no such signature by Someone else"
    ]


def test_a_coordinator_who_reads_releases_only_what_a_checkpoint_covers(study):
    team = study(2, team={"ana": ["reader", "coordinator"], "ben": ["reader"]})
    team.ana.read_all(), team.ben.read_all()
    assert team.ana.post("rounds/eval/release/").json()["code"] == "blind"
    team.ana.post("checkpoint/")
    assert team.ana.post("rounds/eval/release/", hidden_fields=["site"]).status_code == 403
    release = team.ana.release()
    team.ana.set_roles("ben", "reader", "coordinator")
    assert [person.get(f"releases/{release.pk}/reads.csv").status_code for person in (team.ana, team.ben)] == [200, 403]


def test_the_report_says_who_looked_and_how_readers_agree_with_themselves(study, clock):
    team = study(
        40, team=TEAM | {"lyn": ["analyst", "adjudicator"]}, calibration={"repeat_rate": 0.5, "washout_days": 0}
    )
    for _ in range(2):
        (
            team.ana.read_all(lambda offer: ["mutual", "none"][number(offer) % 2]),
            team.ben.read_all(lambda offer: ["mutual", "none"][number(offer) % 2]),
        )
    team.cora.export("labels"), team.cora.export("reads")
    report = " ".join((team.cora.release(name_people=True).folder / "report.html").read_text().split())
    assert (
        'cora@example.org <small>coordinator</small></td><td>Exported labels or reads</td><td class="number">2<'
        in report
    )
    assert all(words in report for words in ("could see sealed labels: lyn@example.org", "repeats, each beside"))


def test_before_anyone_reads_the_same_template_is_the_protocol(empty):
    empty.cora.post("statements/", unit="One <clause>"), empty.cora.post("statements/", horizon="At signing")
    assert all(
        words in empty.cora.page("protocol.html").text
        for words in ("scope of work", "One &lt;clause&gt;", "At signing", "No round has been drawn")
    )
    empty.cora.import_items(clauses(20), columns={"reader": ["clause"]})
    empty.cora.post("plan/", margin=0.2), empty.cora.open_round("eval", stratify="site")
    text = empty.cora.get("protocol.html?round=eval").text
    assert ("±20 points" in text, "stratified by" in text, "Agreement between" in text) == (True, True, False)


def test_the_log_is_filtered_and_exported(finished, monkeypatch):
    monkeypatch.setattr("apps.studies.pages.log.PAGE", 3)
    found = finished.cora.get("audit/?all=true&action=read stored&actor=BEN@example.org&since=2020-01-01").json()[
        "results"
    ]
    assert [(one["action"], one["actor"]) for one in found] == [("read.stored", "ben@example.org")] * 8
    assert finished.cora.get("audit/?until=2020-01-01").json()["results"] == []
    rows = [json.loads(line) for line in text_of(finished.cora.get("audit.jsonl?all=true&action=stored")).splitlines()]
    assert (len(rows), [row["at"] for row in rows]) == (18, sorted(row["at"] for row in rows))
    assert "read.stored" not in text_of(finished.cora.get("audit.csv"))


def test_a_look_long_after_the_work_is_linked_too_and_an_idle_project_is_left_alone(finished, clock):
    release = finished.cora.release()
    for looked in (True, False, True):
        chain.sweep(0)
        run_due()
        links = Link.objects.count()
        clock.shift(3 * 24 * 3600)
        if looked:
            finished.cora.get(f"releases/{release.pk}/labels.csv")
        chain.sweep(0)
        run_due()
        assert Link.objects.count() == links + looked


def test_a_release_says_when_its_labels_have_since_changed(finished):
    release = finished.cora.release()
    assert freezing.changed_since(release) == 0
    finished.judy.answer(finished.rulings[0], "one-way", cause="guideline", supersedes=finished.rulings[0]["id"])
    assert "1 item has been relabelled" in finished.cora.page(f"releases/{release.pk}/").text


def test_a_released_training_round_is_exported_in_todays_terms(study):
    team = study(1, round={"purpose": "training"})
    team.ana.read_all("mutual")
    team.ben.read_all("one-way")
    team.judy.rule_all("mutual")
    team.cora.release()
    team.cora.publish(["covered", "none"], maps={"label": {"mutual": "covered", "one-way": "covered"}})
    (row,) = team.lyn.export("training")
    assert (row["label"], row["votes"], row["soft_label"]) == ("covered", {"covered": 2}, {"covered": 1})


def test_an_adjudicator_who_also_reads_opens_a_release_after_a_checkpoint(study):
    team = study(2, team=TEAM | {"ben": ["reader", "adjudicator"]})
    team.ana.read_all()
    team.ben.read_all()
    path = f"releases/{team.cora.release().pk}/"
    assert [team.ben.get(path).status_code, team.ben.post("checkpoint/").status_code] == [403, 201]
    assert team.ben.get(path).status_code == 200
