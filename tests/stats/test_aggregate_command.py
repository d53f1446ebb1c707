import csv
import io
import json
import os
import subprocess
import sys

import pytest

from doubleread.commands.aggregate import main
from doubleread.errors import InputError

HEADER = "item_id,reader,label\n"
READS = HEADER + "1,ana,yes\n1,ben,yes\n2,ana,no\n2,ben,no\n3,ana,yes\n3,ben,no\n"


@pytest.fixture
def run(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "reads.csv").write_text(text, encoding="utf-8")
        main([str(tmp_path / "reads.csv"), *options])
        out, err = capsys.readouterr()
        return list(csv.DictReader(io.StringIO(out))), err

    return run


def test_it_writes_a_row_per_item_and_no_label_for_a_tie(run):
    rows, err = run(READS)
    assert list(rows[0]) == ["item_id", "label", "confidence", "votes"]
    assert [(row["item_id"], row["label"]) for row in rows] == [("1", "yes"), ("2", "no"), ("3", "")]
    assert [json.loads(row["votes"]) for row in rows] == [{"yes": 2}, {"no": 2}, {"no": 1, "yes": 1}]
    assert float(rows[0]["confidence"]) > float(rows[2]["confidence"]) == 0.5
    assert "1 item is tied" in err


def test_probabilities_cover_every_label_offered(run):
    row = run(READS, "--probabilities", "--labels", "yes,no,maybe")[0][0]
    assert list(row)[4:] == ["p_yes", "p_no", "p_maybe"]
    assert row["p_yes"] == row["confidence"]
    assert sum(map(float, list(row.values())[4:])) == pytest.approx(1, abs=1e-5)


def test_formulas_stay_text(run):
    row = run(HEADER + "=1+1,ana,@SUM(A1)\n")[0][0]
    assert (row["item_id"], row["label"]) == ("'=1+1", "'@SUM(A1)")


def test_an_empty_label_is_an_abstention(run):
    rows, err = run(HEADER + "1,ana,yes\n1,ben,\n2,ben,\n")
    assert [(row["item_id"], row["label"]) for row in rows] == [("1", "yes")]
    assert "skipped 2 rows with an empty label" in err


def test_one_question_is_chosen_from_an_export(run):
    export = "item_id,reader,question,label\n1,ana,side,left\n1,ana,size,big\n"
    assert run(export, "--question", "size")[0][0]["label"] == "big"
    with pytest.raises(InputError, match="--question"):
        run(export)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("item_id,label\n1,yes\n", [], "reader"),
        (HEADER + "1,ana,\n", [], "nothing to aggregate"),
        (READS + "1,ana,no\n", [], "read item '1' twice"),
        (READS, ["--labels", "yes,maybe"], "line 4.*'no'"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(run, text, options, message):
    with pytest.raises(InputError, match=rf"reads\.csv.*{message}"):
        run(text, *options)


def test_the_command_writes_utf8_and_needs_no_database(tmp_path):
    (tmp_path / "reads.csv").write_text(HEADER + "1,ana,是\n", encoding="utf-8")
    environment = os.environ | {"DOUBLEREAD_DATA": str(tmp_path / "data"), "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "doubleread", "aggregate", tmp_path / "reads.csv"]
    assert "\r\n1,是," in subprocess.run(command, env=environment, capture_output=True, check=True).stdout.decode()
    assert not (tmp_path / "data").exists()
