from playwright.sync_api import expect

from tests.support.studies import QUESTION

OPTIONAL = {"rationale": "optional"}
EVERY_TYPE = [
    QUESTION,
    {"key": "who", "labels": ["buyer", "seller"], "when": {"question": "label", "answer": "one-way"}},
    {"key": "risks", "type": "multi", "labels": ["ip", "data", "injury"]},
    {"key": "cap", "type": "number", "min": 0, "max": 5000, "unit": "EUR"},
    {"key": "party", "type": "text"},
    {"key": "remark", "type": "text", "remark": True},
]


def test_focus_moves_through_every_type_by_itself(study, screen):
    ana = screen(study(20, questions=EVERY_TYPE).ana)
    expect(ana.page.locator("[data-question=who]")).to_be_hidden()
    ana.decide("21" + "3212\n" + "2,5\n" + "Acme\n" + "\n" + "why\n")
    ana.decide("1" + "x" + "0\n" + "Acme\n" + "odd\n" + "why\n")
    first, second = (read.values for read in ana.saved())
    assert first == {"label": "one-way", "who": "buyer", "risks": ["ip", "injury"], "cap": 2.5, "party": "Acme"}
    assert second == {"label": "mutual", "risks": [], "cap": 0, "party": "Acme", "remark": "odd"}

    ana.keyboard.press("z")
    expect(ana.page.get_by_label("remark")).to_have_value("odd")
    expect(ana.page.get_by_label("None of these")).to_be_checked()


def test_a_number_that_is_unclear_or_out_of_range_is_not_guessed(study, screen):
    ana = screen(study(questions=[EVERY_TYPE[3]], round=OPTIONAL).ana)
    for typed, message in {
        "1,000": "thousands separator",
        "9999": "from 0 up to 5000",
        "": "a number",
        "1e3": "a number",
    }.items():
        ana.page.get_by_label("cap", exact=True).fill(typed)
        ana.keyboard.press("Enter")
        expect(ana.error).to_contain_text(message)
    expect(ana.page.locator(".card .way-out kbd")).to_have_text("Esc 0")
    ana.keyboard.press("Escape")
    ana.keyboard.press("0")
    assert [read.answers for read in ana.saved()] == [{"cap": None}]


def test_a_number_may_start_with_the_key_of_the_label_before_it(study, screen):
    ana = screen(study(questions=[QUESTION, EVERY_TYPE[3]], round=OPTIONAL).ana)
    ana.decide("1" + "120\n")
    assert [read.answers for read in ana.saved()] == [{"label": "mutual", "cap": 120}]


def test_a_long_list_is_searched_by_typing_and_its_keys_still_work(study, screen):
    labels = [*(f"code {n}" for n in range(198)), "Café au lait", "cafe"]
    ana = screen(study(20, questions=[QUESTION | {"labels": labels}]).ana)
    expect(ana.rationale).to_be_in_viewport(ratio=1)
    for keys in ("/cafe\nwhy\n", "/lait caf\nwhy\n", "/nothing\n", "awhy\n"):
        ana.decide(keys)
        if keys == "/nothing\n":
            ana.keyboard.press("Escape")
    assert [read.answers["label"] for read in ana.saved()] == ["cafe", "Café au lait", "code 9"]


def test_with_hard_one_key_decides_unless_the_reader_is_unsure_or_abstains(study, screen):
    ana = screen(study(20, round={"rationale": "hard"}).ana)
    for keys in ("1", "u2torn\n", "0illegible\n", "wa note"):
        ana.decide(keys)
    ana.keyboard.press("Escape")
    ana.keyboard.press("3")
    assert [(read.answers["label"], read.unsure, read.text.rationale) for read in ana.saved()] == [
        ("mutual", False, ""),
        ("one-way", True, "torn"),
        (None, False, "illegible"),
        ("none", False, "a note"),
    ]


def test_tab_completes_from_ones_own_rationales_only(study, screen):
    team = study(20)
    team.ben.decide(rationale="Customer is named by Ben")
    team.ana.decide(rationale="Customer only repays costs")
    ana = screen(team.ana)
    ana.page.wait_for_load_state("networkidle")
    ana.keyboard.type("1Customer i")
    expect(ana.page.locator(".ghost :last-child")).to_have_text("")
    ana.keyboard.press("Backspace")
    expect(ana.page.locator(".ghost :last-child")).to_have_text("only repays costs")
    ana.keyboard.press("Tab")
    ana.keyboard.press("Enter")
    ana.decide("2Cust\n")
    assert [read.text.rationale for read in ana.saved()[2:]] == ["Customer only repays costs", "Cust"]


def test_the_passage_opens_in_view_and_one_key_steps_through_the_hits(study, screen):
    filler = "Nothing to see here.\n" * 150
    text = f"early term\n{filler}THE PASSAGE\n{filler}late term"
    start = text.index("THE")
    item = {"item_id": "1", "clause": text, "from": start, "to": start + 11}
    ana = screen(
        study([item], columns={"search": ["term"], "passage": {"field": "clause", "start": "from", "end": "to"}}).ana
    )
    for hit in (1, 2, 0, 1):
        expect(ana.page.locator("mark").nth(hit)).to_be_in_viewport(ratio=1)
        ana.keyboard.press("n")


def test_a_tablet_decides_by_touch(study, screen, new_page):
    tablet = new_page(viewport={"width": 820, "height": 1180}, has_touch=True, is_mobile=True)
    ana = screen(study(20).ana, page=tablet, start=False)
    tablet.goto(ana.url)
    tablet.get_by_role("button", name="Start the session").tap()
    option = tablet.locator(".card .option", has_text="one-way")
    assert option.bounding_box()["height"] >= 44
    option.tap()
    ana.keyboard.insert_text("by touch")
    tablet.get_by_role("button", name="Save and go on").tap()
    assert [(read.answers["label"], read.text.rationale) for read in ana.saved()] == [("one-way", "by touch")]
