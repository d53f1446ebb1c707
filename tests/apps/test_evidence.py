import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.items.columns import Columns
from apps.items.evidence import blocks
from doubleread.errors import InputError

PASSAGE = {"field": "clause", "start": "from", "end": "to"}


def shown(content, **columns):
    return blocks(Columns(reader=["clause"], **columns).fields, content)[0].parts[0][1]


def marks(text):
    return [html.unescape(mark) for mark in re.findall(r"<mark[^>]*>(.*?)</mark>", text, re.DOTALL)]


def test_terms_match_from_the_start_of_a_word_in_any_case_and_across_lines():
    text = "Indemnify and HOLD\nharmless; unindemnified (a+b) 本契約の補償条項"
    terms = ["indemni*", "hold harmless", "(a+b)", "補償", "amp"]
    assert marks(shown({"clause": text + " &"}, search=terms)) == ["Indemnify", "HOLD\nharmless", "(a+b)", "補償"]


@settings(derandomize=True, deadline=None)
@given(st.text("ab <&>\n😀", min_size=1).filter(str.strip), st.data())
def test_highlighting_never_changes_the_text_and_offsets_count_characters(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    result = shown({"clause": text, "from": str(start), "to": f"{end}.0"}, passage=PASSAGE, search=["a", "&"])
    assert html.unescape(re.sub("</?mark[^>]*>", "", result)) == text
    assert html.unescape(re.search("<mark data-located>(.*?)</mark>", result, re.DOTALL)[1]) == text[start:end]


def test_markdown_is_rendered_without_links_images_html_or_styles():
    text = "**Bold term** <b>x</b> [a](http://a.example) ![b](http://b.example) <http://c.example>\n\n|h|\n|-:|\n|c|"
    result = shown({"clause": text}, markdown=["clause"], search=["term"])
    assert "<strong>Bold <mark>term</mark></strong>" in result
    assert "<td>c</td>" in result
    assert not re.search("<(a|img|b)[ >]|style=", result)


def test_facts_gather_in_a_table_and_two_fields_stand_side_by_side():
    columns = Columns(reader=["age", "old", "labs", "new", "gone"], table=["age", "labs"], side_by_side=["old", "new"])
    facts, pair = blocks(columns.fields, {"age": "61", "labs": {"Hb": 12.5}, "old": "x", "new": "", "gone": " "})
    assert facts.parts == [("age", "61"), ("Hb", "12.5")]
    assert [(field.name, text) for field, text in pair.parts] == [("old", "x"), ("new", "")]


@pytest.mark.parametrize("offsets", [("2", "99"), ("3", "3"), ("-1", "2"), ("", "2"), ("one", "2")])
def test_a_passage_outside_its_text_is_refused_with_its_line(study, offsets):
    rows = [{"item_id": n, "clause": "short text", "from": a, "to": b} for n, (a, b) in enumerate([("", ""), offsets])]
    with pytest.raises(InputError, match=r"line 3: the passage .* is not within the 10 characters of clause"):
        study(rows, columns={"passage": PASSAGE})


def test_a_hidden_field_cannot_be_shown_by_naming_a_way_to_show_it(study):
    with pytest.raises(InputError, match="'site' is not shown to anyone"):
        study(columns={"table": ["site"]})
