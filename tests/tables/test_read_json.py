import json
import tracemalloc

import pytest

from doubleread.errors import InputError
from doubleread.tables import read_table, sheet_names

ITEMS = [{"id": "007", "text": 'café ]}, "noir"'}, {"id": "7", "text": None, "votes": [{"by": 1}]}]
ARRAY = json.dumps(ITEMS, ensure_ascii=False)
LINES = "\n".join(map(json.dumps, ITEMS))


@pytest.fixture
def read(tmp_path):
    def read(content, file="items.json", **options):
        path = tmp_path / file
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def rows(table):
    return [row for _, row in table]


@pytest.mark.parametrize(
    ("content", "file", "unit"),
    [
        (ARRAY, "a.json", "record"),
        (ARRAY, "a.jsonl", "record"),
        (ARRAY.encode("utf-16"), "a.json", "record"),
        ("\ufeff\n" + json.dumps(ITEMS, indent=2).replace("\n", "\r\n"), "a.json", "record"),
        (f'{{"items": {ARRAY}}}', "a.json", "record"),
        (f'{{"count": 2, "tags": ["a"], "about": {{}}, "items": {ARRAY}, "next": null}}', "a.json", "record"),
        ("\n".join(json.dumps(item, indent=2) for item in ITEMS), "a.jsonl", "record"),
        (LINES, "a.json", "line"),
    ],
)
@pytest.mark.parametrize("required", [(), ("id", "text")])
def test_every_form_gives_the_same_items(read, content, file, unit, required):
    table = read(content, file, required=required)
    assert list(table) == list(enumerate(ITEMS, start=1))
    assert table.columns == ["id", "text", "votes"]
    assert str(table.error(2, "why")).endswith(f"{file}, {unit} 2: why")


def test_a_record_that_holds_an_array_is_not_taken_for_a_wrapper(read):
    record = json.dumps(ITEMS[1])
    assert rows(read(f"{record}\n{record}")) == [ITEMS[1]] * 2
    assert rows(read(record, "a.jsonl")) == rows(read(record, required=["id"])) == [ITEMS[1]]


@pytest.mark.parametrize("form", ["[{0}, {0}]", '{{"items": [{0}, {0}]}}', "{0}\n{0}"])
def test_records_of_megabytes(read, form):
    item = {"id": "1", "text": 'é"\n' * 400_000}
    assert rows(read(form.format(json.dumps(item)))) == [item, item]


@pytest.mark.parametrize(
    ("content", "place", "cause"),
    [
        ("[]", None, "the file is empty"),
        ('[{"id": 1}, 7]', "record 2", "not a JSON object"),
        ('[["id"], [1]]', "record 1", "not a JSON object"),
        ('[{"id": 1},\n{"id": oops}]', "record 2", "on line 2, at 'oops}]'"),
        ('[{"id": 1} {"id": 2}]', "record 2", "Expecting ',' or ']'"),
        ('[{"id": 1}, {"id": 2}', "record 3", "cut short"),
        ('[{"id": 1}, {"id": "a', "record 2", "Unterminated string"),
        ('[{"id": 1}]\n[{"id": 2}]', None, "More after the end of the array on line 2"),
        ('[{"id": 1, "id": 2}]', "record 1", "'id' is repeated"),
        ('[\n{"id": "\0"}]', "line 2", "NUL"),
        ('{"train": [{"id": 1}], "test": [{"id": 2}]}', None, "both 'train' and 'test' hold records"),
        ('{"id": {"0": "a"}, "text": {"0": "b"}}', None, 'orient="records"'),
        ('{"id": ["a"], "text": ["b"]}', None, "no array of records"),
        ('{"items": [{"id": 1}], oops}', None, "Expecting a key"),
        pytest.param("[" * 100_000, "record 1", "nested deeper", id="deep"),
        pytest.param("[" + '{"id": 1},\n' * 20_000 + "oops]", "record 20001", "on line 20001", id="late"),
        pytest.param('[{"id": "' + "x" * 51_000, "record 1", "the record is longer", id="long"),
    ],
)
def test_faults_name_the_place_and_the_cause(read, monkeypatch, content, place, cause):
    monkeypatch.setattr("doubleread.tables.json_stream.MAX_LINE_CHARACTERS", 50_000)
    with pytest.raises(InputError) as raised:
        rows(read(content))
    assert raised.value.place == place
    assert cause in raised.value.cause


@pytest.mark.parametrize("form", ["[{}]", '{{"items": [{}]}}'])
def test_memory_stays_flat_on_one_huge_line(tmp_path, form):
    path = tmp_path / "large.json"
    path.write_text(form.format(",".join([json.dumps({"id": 1, "text": "x" * 4_000})] * 5_000)))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_table(path)) == 5_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("a.csv", "text\n" + f"{'x' * 500}\n" * 2_000),
        ("a.json", json.dumps([{"text": "x" * 500}] * 2_000)),
        ("a.jsonl", f'{{"text": "{"x" * 500}"}}\n' * 2_000),
    ],
    ids=["csv", "json", "jsonl"],
)
def test_progress_follows_each_pass(read, tmp_path, file, content):
    table = read(content, file)
    assert table.progress == 0
    for _ in range(2):
        assert [table.progress for _ in table] == pytest.approx([n / 2_000 for n in range(2_000)], abs=0.1)
        assert table.progress == 1
    assert sheet_names(tmp_path / file, file) == []
