import csv
import io

import pytest

from apps.releases import pages
from tests.support.studies import QUESTION, text_of


def rows(response):
    return list(csv.DictReader(io.StringIO(text_of(response), newline="")))


def test_each_table_has_its_promised_columns_even_when_empty(study):
    cora = study().cora
    labels = "item_id round question label method votes guideline_version"
    reads = "item_id round reader question label rationale guideline_version seconds assisted created_at"
    for table, columns in {"reads": reads, "labels": labels, "training": f"{labels} clause"}.items():
        header = text_of(cora.get(f"export/{table}.csv")).splitlines()[0].split(",")
        assert set(columns.split()) <= set(header)
    assert [row["method"] for row in rows(cora.get("export/labels.csv"))] == ["open"] * 4
    assert cora.get("export/secrets.csv").status_code == cora.get("export/reads.pdf").status_code == 404
    assert cora.api.get("/api/v1/projects/study/export/reads.csv", headers={"Accept": "text/csv"}).status_code == 200


def test_ids_and_labels_that_look_like_other_things_come_out_unchanged(study):
    pairs = {"007": "NA", "7": "None", "1E5": "no", "-1": "-1"}
    items = [{"item_id": item, "clause": label} for item, label in pairs.items()]
    team = study(items, questions=[QUESTION | {"labels": list(pairs.values())}], round={"reads": 1})
    team.ana.read_all(lambda offer: offer["fields"]["clause"])
    for table in ("reads", "labels"):
        for exported in (rows(team.cora.get(f"export/{table}.csv")), team.cora.export(table)):
            assert {row["item_id"]: row["label"] for row in exported} == pairs


def test_a_formula_stays_text_in_csv_and_exact_in_json_lines(study):
    team, rationale = study(1), '=HYPERLINK("x")\n“二行目”'
    team.ana.decide(rationale=rationale)
    assert rows(team.cora.get("export/reads.csv"))[0]["rationale"] == f"'{rationale}"
    assert team.cora.export("reads")[0]["rationale"] == rationale
    assert text_of(team.cora.page("export/reads.csv")).startswith("\ufeffitem_id")


def test_training_data_has_only_reader_fields_and_none_hides_a_column(study):
    items = [{"item_id": "1", "question": "Why?", "Label": "old", "hidden": "x"}]
    team = study(items, columns={"reader": ["question", "Label"]}, round={"purpose": "training", "reads": 1})
    team.ana.decide("none")
    (row,) = team.lyn.export("training")
    assert (row["question"], row["label"], row["item_question"], row["item_Label"]) == ("label", "none", "Why?", "old")
    assert "hidden" not in row


@pytest.mark.parametrize(("table", "count"), [("reads", 14), ("labels", 7), ("training", 7)])
def test_paging_neither_drops_nor_repeats_a_row(study, monkeypatch, table, count):
    team = study(7, round={"purpose": "training"})
    team.ana.read_all()
    team.ben.read_all()
    whole = team.cora.export(table)
    monkeypatch.setattr(pages, "PAGE", 3)
    assert team.cora.export(table) == whole
    assert len(whole) == count
