"""Real reads (PubMedQA, Jin et al. 2019), replayed through a running server."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.needs import SHARED_DATA, need
from tests.support.site import until
from tests.support.studies import write_study

DATA = SHARED_DATA / "pubmedqa"
TEAM = {
    "with_conclusion": ["reader"],
    "without_conclusion": ["reader"],
    "judy": ["adjudicator"],
    "cora": ["coordinator"],
}
OPEN_IT = """
import json, datasets, mlcroissant, pandas
described = mlcroissant.Dataset("out/croissant.json")
assert not described.metadata.issues.warnings, described.metadata.issues.warnings
assert described.metadata.data_annotation_protocol
labels = {row["labels/item_id"].decode(): row["labels/label"].decode() for row in described.records("labels")}
tables = datasets.load_dataset("out")["test"], datasets.load_dataset("out", "reads")["test"]
print(json.dumps([labels, *map(len, tables), len(pandas.read_csv("out/rulings.csv"))]))
"""


def table(name):
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def replay(client, kind, labels, **more):
    done = 0
    while (response := client.post("/api/v1/projects/study/next/", json={"kind": kind})).status_code == 200:
        offer = response.json()
        answer = {"answers": {"label": labels[offer["fields"]["item_id"]]}, "rationale": "replayed", **more}
        assert client.post(f"/api/v1/assignments/{offer['assignment']}/answer/", json=answer).status_code == 201
        done += 1
    assert response.status_code == 204
    return done


def test_the_replay_gives_the_published_agreement_and_labels_and_a_release(site):
    need("data")
    columns = {
        "file": str(DATA / "items.csv"),
        "reader": ["item_id", "question", "text"],
        "adjudicator": ["conclusion"],
    }
    site.run(
        "load", write_study(site.folder, team=TEAM, questions=[{"labels": ["yes", "no", "maybe"]}], columns=columns)
    )
    tokens = site.run("token", *(f"{name}@example.org" for name in TEAM)).split()
    people = dict(zip(TEAM, map(site.client, tokens), strict=True))
    site.start()

    def read_as(name):
        return replay(
            people[name], "read", {r["item_id"]: r["label"] for r in table("reads.csv") if r["reader"] == name}
        )

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read_as, ["with_conclusion", "without_conclusion"])) == [1000, 1000]
    truth = {row["item_id"]: row["label"] for row in table("truth.csv")}
    assert replay(people["judy"], "adjudication", truth, cause="missing_information") == 299

    def agreement():
        result = people["cora"].get("/api/v1/projects/study/agreement/").json()
        return result["reads"] == 2000 and result["versions"][0]["questions"]["label"]

    result = until(agreement)
    for name, value in {"cohen_kappa": 0.4567, "krippendorff_alpha": 0.4555, "gwet_ac1": 0.5879}.items():
        assert result[name]["value"] == pytest.approx(value, abs=5e-5)
    labels = list(csv.DictReader(io.StringIO(site.run("export", "study", "labels"))))
    assert len(labels) == 1000
    assert {row["item_id"]: row["label"] for row in labels} == truth

    site.run("release", "study", "eval", "--out", "out")
    if folder := os.environ.get("SCREENSHOTS"):
        shutil.copytree(site.folder / "out", f"{folder}/release")
    assert "labels of study are as they were recorded" in site.run("verify", "out")
    offline = site.env | {"HF_HOME": str(site.folder / "cache"), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    opened = subprocess.run(
        [sys.executable, "-c", OPEN_IT], cwd=site.folder, env=offline, capture_output=True, text=True
    )
    assert opened.returncode == 0, opened.stderr
    assert json.loads(opened.stdout) == [truth, 1000, 2000, 299]

    one_reader = [
        f"{row['item_id']},{row['label']}" for row in table("reads.csv") if row["reader"] == "without_conclusion"
    ]
    (site.folder / "model.csv").write_text("\n".join(["Item ID,Label", *one_reader]))
    right = sum(truth[line.split(",")[0]] == line.split(",")[1] for line in one_reader)
    assert json.loads(site.run("score", "study", "eval", "model.csv", "--json"))["accuracy"]["value"] == pytest.approx(
        right / 1000
    )
    assert f"Accuracy: {right / 10:.1f}%" in site.run("score", "study", "eval", "model.csv")
