import pytest

from doubleread.errors import InputError
from doubleread.tables import read_table


@pytest.fixture
def read(tmp_path):
    def read(content, file="items.jsonl", saved_as="utf-8", **options):
        path = tmp_path / file
        path.write_bytes(content.encode(saved_as))
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_the_same_items(read, saved_as, newline):
    content = '{"id": "a", "text": "café au lait"}\n\n{"id": "b", "text": "x\\r\\ny"}\n'.replace("\n", newline)
    assert list(read(content, saved_as=saved_as)) == [
        (1, {"id": "a", "text": "café au lait"}),
        (3, {"id": "b", "text": "x\r\ny"}),
    ]


@pytest.mark.parametrize("options", [{"file": "A.NDJSON"}, {"file": "upload", "name": "items.JsonL"}])
def test_the_path_or_the_name_gives_the_format(read, options):
    assert list(read('{"id": "a"}', **options)) == [(1, {"id": "a"})]


@pytest.mark.parametrize("number", ["7", "7.0", "1E5", "-0", "1.10", "12345678901234567890123"])
def test_a_number_in_a_column_stays_as_written(read, number):
    [(_, row)] = read(f'{{"id": {number}}}')
    assert (row["id"], type(row["id"])) == (number, str)


def test_other_values_keep_their_types(read):
    [(_, row)] = read('{"a": null, "b": false, "c": [7, 2.5, {"d": "7"}], "e": "\\ud83d\\ude00\u2028"}')
    assert repr(row) == repr({"a": None, "b": False, "c": [7, 2.5, {"d": "7"}], "e": "😀\u2028"})


def test_columns_keep_one_spelling(read):
    table = read(
        '{"Item ID": "1"}\n{" Site": "a", "item_id": "2"}\n{"ITEM_ID": "3", "site": "b"}', required=["item_id"]
    )
    assert [row for _, row in table] == [{"item_id": "1"}, {"item_id": "2", "Site": "a"}, {"item_id": "3", "Site": "b"}]
    assert table.columns == ["item_id", "Site"]
    assert table.column("site") == "Site"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"id": "a', "not valid JSON"),
        ('{"id": 1} {"id": 2}', "not valid JSON"),
        ('[{"id": 1}]', "not a JSON object"),
        ("7", "not a JSON object"),
        ('{"id": [1e999]}', "too large"),
        ('{"id": 1, "id": 2}', "'id' is repeated"),
        ('{"id": 1, "ID": 2}', "'ID' is repeated"),
        ('{"id": 1, " ": 2}', "has no name"),
        ('{"id": "\\u0000"}', "NUL"),
        ('{"id": 1, "\\u0000": 2}', "NUL"),
        ('{"id": [{"\\udc00": 1}]}', "lone surrogate"),
        pytest.param('{"id": ' + "[" * 60 + "]" * 60 + "}", "nested deeper", id="deep"),
        pytest.param('{"id": ' + "[" * 100_000, "nested deeper", id="absurdly deep"),
    ],
)
def test_faults_name_the_line_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        list(read('{"id": 0}\n' + text, required=["id"]))
    assert raised.value.place == "line 2"


def test_columns_start_with_the_first_rows_and_grow(read):
    table = read('{"id": 1}\n' * 999 + '{"site": "a"}\n{"late": "b"}')
    assert table.columns == ["id", "site"]
    assert list(table)[-1] == (1_001, {"late": "b"})
    assert table.columns == ["id", "site", "late"]


def test_a_required_key_must_be_in_one_of_the_first_rows(read):
    table = read('{"id": "a"}\n{"id": "b", "Site": "x"}', required=["id", "site"])
    assert [row for _, row in table] == [{"id": "a", "site": None}, {"id": "b", "site": "x"}]
    with pytest.raises(InputError, match="missing column 'site'; the columns found are 'id'"):
        read('{"id": "a"}\n' * 1_000 + '{"site": "x"}', required=["id", "site"])


def test_nan_and_infinity_are_null(read):
    assert list(read('{"a": NaN, "b": [Infinity, -Infinity]}')) == [(1, {"a": None, "b": [None, None]})]


def test_an_empty_file_is_refused(read):
    with pytest.raises(InputError, match="the file is empty"):
        read("\n \n")


def test_new_keys_count_towards_the_column_limit(read):
    with pytest.raises(InputError, match="line 2001: there are more columns"):
        list(read("".join(f'{{"key {number}": 1}}\n' for number in range(2_001))))
