import csv
import io
import itertools
from datetime import UTC, datetime

import pytest

from doubleread.tables import write_table

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def written(columns, rows, format):
    return "".join(write_table(columns, rows, format))


def cells(columns, rows):
    return list(csv.reader(io.StringIO(written(columns, rows, "csv"), newline="")))


def test_csv_values():
    row = [None, True, False, 7, -0.5, "007", {"é": [1, None]}, NOON]
    expected = ["", "true", "false", "7", "-0.5", "007", '{"é": [1, null]}', "2024-05-01T12:00:00+00:00"]
    assert cells(list("abcdefgh"), [row])[1] == expected


def test_no_rows():
    assert written(["id", "label"], [], "csv") == "id,label\r\n"
    assert written(["id", "label"], [], "jsonl") == ""


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\tx", "\rx", "  =1", "\n=1", "- note", "-1\n=2"])
def test_formulas_stay_text(text):
    assert cells([text], [[text]]) == [["'" + text], ["'" + text]]


@pytest.mark.parametrize("text", ["-1", "+2.5", "-.5", "-1e-05", "+", "-", "+++", "+-", "a=b", "1E5", "NA", ""])
def test_numbers_grades_and_plain_text_are_unchanged(text):
    assert cells(["label"], [[text]])[1] == [text]


def test_no_separator_can_split_a_formula_out_of_a_cell():
    assert written(["a", "b"], [["x;=1", "x\t=1"]], "csv") == 'a,b\r\n"x;=1","x\t=1"\r\n'


def test_json_lines_are_exact_and_one_line_each():
    text = written(["a", "b", "c"], [["=é\u2028\u2029\x85", None, [NOON]]], "jsonl")
    assert text == '{"a": "=é\\u2028\\u2029\\u0085", "b": null, "c": ["2024-05-01T12:00:00+00:00"]}\n'


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_rows_stream_in_chunks(format):
    chunk = next(write_table(["id"], itertools.repeat(["a"]), format))
    assert chunk.endswith("\n")
    assert chunk.count("\n") > 1_000


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_row_must_match_the_columns(format):
    with pytest.raises(ValueError, match=r"cells|shorter"):
        written(["a", "b"], [["x"]], format)
