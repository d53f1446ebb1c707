"""Public data sets, through the command, against figures from independent libraries."""

import csv
import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from doubleread.commands.agreement import main

DATA = Path(__file__).parents[3] / "shared" / "data"
SETS = sorted(path.parent.name for path in DATA.glob("*/expected.json"))
pytestmark = pytest.mark.skipif(not SETS, reason="the public data sets are not beside this checkout")


def load(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def save(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return path


def spans_as_tokens(folder):
    """Each word of an abstract is an item, which each of its readers marked or did not."""
    words = {row["item_id"]: list(re.finditer(r"\S+", row["text"])) for row in load(folder / "items.csv")}
    spans = defaultdict(list)
    for row in load(folder / "reads.csv"):
        spans[row["item_id"], row["reader"]].append((int(row["start"]), int(row["end"])))
    return [
        {
            "item_id": f"{item}:{word.start()}",
            "reader": reader,
            "label": "in" if any(start < word.end() and word.start() < end for start, end in marked) else "out",
        }
        for (item, reader), marked in spans.items()
        for word in words[item]
    ]


@pytest.fixture
def run(capsys):
    def run(path, *options):
        main([str(path), "--json", *options])
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def assert_cohen(run, tmp_path):
    def assert_cohen(rows, expected, labels):
        ordered = "linear" in expected
        result = run(save(tmp_path / "pair.csv", rows), *(["--ordinal", ",".join(labels)] if ordered else []))
        for weights in ("linear", "quadratic") if ordered else ():
            assert result[f"cohen_kappa_{weights}"]["value"] == pytest.approx(expected[weights]["value"], abs=1e-6)
        assert result["paired_items"] == expected["n"]
        assert result["percent_agreement"]["value"] == pytest.approx(expected["percent_agreement"], abs=1e-6)
        assert result["cohen_kappa"]["value"] == pytest.approx(expected["unweighted"]["value"], abs=1e-6)

    return assert_cohen


@pytest.mark.parametrize("name", SETS)
def test_every_figure(name, run, assert_cohen, tmp_path):
    expected = json.loads((DATA / name / "expected.json").read_text())
    path = DATA / name / "reads.csv"
    rows = load(path)
    if "start" in rows[0]:
        rows = spans_as_tokens(DATA / name)
        path = save(tmp_path / "tokens.csv", rows)
    result = run(path, *(["--ordinal", ",".join(expected["labels"])] if expected["ordinal"] else []))

    for key in ("labels", "items", "readers", "reads"):
        assert result[key] == expected[key]
    figures = [
        ("percent_agreement", expected["percent_agreement"]),
        ("fleiss_kappa", expected["fleiss_kappa_irrcac"]),
        ("fleiss_kappa", expected.get("fleiss_kappa")),
        ("krippendorff_alpha", expected["krippendorff_alpha"]["nominal"]),
        ("krippendorff_alpha", expected["krippendorff_alpha_irrcac"]),
        ("krippendorff_alpha_ordinal", expected["krippendorff_alpha"].get("ordinal")),
        ("krippendorff_alpha_interval", expected["krippendorff_alpha"].get("interval")),
        ("gwet_ac1", expected["gwet_ac1"]),
        ("gwet_ac2", expected.get("gwet_ac2_quadratic")),
    ]
    for key, figure in figures:
        if figure:
            assert result[key]["value"] == pytest.approx(figure["value"], abs=1e-6), key
            # The reference intervals are analytic, so a bootstrap lands near them.
            if interval := figure.get("ci95"):
                found = [result[key]["low"], result[key]["high"]]
                assert found == pytest.approx(interval, abs=(interval[1] - interval[0]) / 4), key
    if cohen := expected.get("cohen_kappa"):
        assert_cohen([row for row in rows if row["reader"] in cohen["pair"]], cohen, expected["labels"])


def test_cohen_kappa_by_site(assert_cohen):
    folder = DATA / "ms_patients"
    sites = {row["item_id"]: row["site"] for row in load(folder / "items.csv")}
    figures = json.loads((folder / "expected.json").read_text())
    for site, expected in figures["cohen_kappa_by_site"].items():
        assert_cohen(
            [row for row in load(folder / "reads.csv") if sites[row["item_id"]] == site], expected, figures["labels"]
        )


def test_a_reader_against_their_own_repeat(assert_cohen):
    folder = DATA / "anesthesia"
    rows = [row for row in load(folder / "reads.csv") if row["reader"] == "anaesthetist1" and row["repeat"] != "3"]
    expected = json.loads((folder / "expected.json").read_text())["intra_reader_anaesthetist1_repeat_1_vs_2"]
    assert_cohen([row | {"reader": row["repeat"]} for row in rows], expected, "1234")
