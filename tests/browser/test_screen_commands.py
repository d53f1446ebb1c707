import pytest
from playwright.sync_api import expect

from apps.adjudication.models import Ruling
from apps.tasks.models import Assignment, Flag, Task
from tests.browser.test_questions import EVERY_TYPE
from tests.support.studies import run_jobs


def test_one_key_reopens_the_last_decision_and_the_item_in_hand_waits(study, screen):
    ana = screen(study(30).ana)
    first, in_hand = ana.decide("1first thought\n"), ana.decide("3half")
    ana.keyboard.press("Escape")
    ana.keyboard.press("z")
    expect(ana.page.get_by_text("You are changing an earlier decision")).to_be_visible()
    assert ana.decide("2, changed\n") == first
    assert ana.item == in_hand
    expect(ana.rationale).to_have_value("half")
    original, correction = ana.saved()
    assert (correction.supersedes, correction.answers["label"]) == (original, "one-way")
    assert correction.text.rationale == "first thought, changed"
    expect(ana.page.locator("#decided")).to_have_text("1 decided")


def test_the_recent_list_reopens_any_decision_even_after_the_last_item(study, screen):
    ana = screen(study(3, round={"reads": 1}).ana)
    items = [ana.decide(f"1reason {n}\n") for n in range(3)]
    expect(ana.page.get_by_text("All done for now")).to_be_visible()
    ana.keyboard.press("h")
    expect(ana.page.locator(".recent")).to_have_count(3)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        ana.keyboard.press(key)
    assert ana.decide("3\n") == items[0]
    expect(ana.page.get_by_text("All done for now")).to_be_visible()
    reads = ana.saved()
    assert (reads[3].supersedes, reads[3].answers) == (reads[0], {"label": "none"})


def test_an_item_put_off_comes_back_with_its_draft(study, screen):
    ana = screen(study(3, team={"ana": ["reader"]}, round={"reads": 1}).ana)
    put_off = ana.decide("2not sure yet")
    ana.keyboard.press("Escape")
    ana.keyboard.press("l")
    assert put_off not in [ana.decide(), ana.decide()]
    assert ana.item == put_off
    expect(ana.rationale).to_have_value("not sure yet")


def test_flagging_and_recusing_by_key(study, screen):
    ana = screen(study(30, columns={"group": "site"}).ana)
    flagged, recused = ana.decide("f3line 2 has a name\n"), ana.decide("r2\n")
    later = [ana.decide() for _ in range(6)]
    ana.saved()
    flags = Flag.objects.order_by("pk")
    assert [(flag.assignment.task.item.content["clause"], flag.reason, flag.note) for flag in flags] == [
        (flagged, "identifiers", "line 2 has a name"),
        (recused, "recused_group", ""),
    ]
    assert {int(item.split()[1]) % 2 for item in later} == {1 - int(recused.split()[1]) % 2}


def test_the_guideline_is_one_key_away_and_searchable(study, screen):
    text = "## Insurance\nA policy is no indemnity.\n\n## Caps\nA capped indemnity counts."
    labels = [{"key": "a", "definition": "The first label"}, "b"]
    ana = screen(study(guideline={"text": text, "questions": [{"labels": labels}]}).ana)
    dialog = ana.page.get_by_role("dialog")
    ana.keyboard.press("g")
    expect(dialog.get_by_text("The first label")).to_be_visible()
    ana.keyboard.type("POLICY")
    expect(dialog.get_by_text("Insurance")).to_be_visible()
    expect(dialog.get_by_text("A capped indemnity")).to_be_hidden()
    ana.keyboard.press("Escape")
    ana.decide()
    assert len(ana.saved()) == 1


def test_keys_are_listed_and_can_be_changed_for_good(study, screen):
    ana = screen(study(30, round={"rationale": "optional"}).ana)
    dialog = ana.page.get_by_role("dialog")
    ana.keyboard.press("?")
    for name, keys in {"none": "gj", "mutual": "2", "Unsure": "1k"}.items():
        dialog.get_by_role("button", name=name).click()
        ana.keyboard.type(keys)  # a key that is taken is refused, and the next one counts
    ana.start()
    expect(ana.page.locator(".card .option kbd")).to_have_text(["2", "1", "J", "0"])
    for keys in ("3", "kj", "1"):
        ana.decide(keys)
    assert [(read.answers["label"], read.unsure) for read in ana.saved()] == [("none", True), ("one-way", False)]


def test_blind_first_shows_the_reads_of_the_same_item_next(study, screen):
    team = study(6, round={"settle": "blind_first", "rationale": "optional"})
    team.ana.read_all("mutual", rationale="a read")
    team.ben.read_all("none")
    judy = screen(team.judy, "adjudicate")
    assert "a read" not in judy.page.content()
    item = judy.decide("2")
    expect(judy.page.locator(".reads")).to_contain_text("Your first answer")
    assert judy.decide("13") == item != judy.item
    judy.saved()
    assert list(Ruling.objects.order_by("pk").values_list("kind", "cause")) == [
        ("first_look", ""),
        ("ruling", "carelessness"),
    ]
    expect(judy.page.locator("#decided")).to_have_text("1 decided")


def test_two_colleagues_take_a_checkpoint_and_meet(study, screen):
    roles = ["coordinator", "reader", "adjudicator"]
    team = study(1, team={"ana": roles, "ben": roles})
    team.ana.decide("mutual")
    team.ben.decide("none")
    for person, sees in ((team.ana, "One reader"), (team.ben, "Proposed")):
        meeting = screen(person, "meet", start=False)
        meeting.page.goto(meeting.url.removesuffix("meet/"))
        meeting.page.get_by_role("button", name="Take a checkpoint").click()
        meeting.page.get_by_role("link", name="Open the meeting").click()
        meeting.page.get_by_role("button", name="Start the session").click()
        expect(meeting.page.locator(".reads")).to_contain_text(sees)
        meeting.decide("21we agreed\n")
        meeting.saved()
    assert [(row["label"], row["method"]) for row in team.ana.export("labels")] == [("one-way", "adjudicated")]


def test_a_screen_reader_is_told_of_each_new_item(study, screen):
    ana = screen(study(30).ana)
    for number in (1, 2):
        expect(ana.page.locator("[aria-live=polite]")).to_have_text(f"Item {number}. clause{ana.item}")
        ana.decide()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(study, screen, new_page, look, scheme):
    team = study(6, questions=EVERY_TYPE, columns={"search": ["clause"]})
    for person, label in ((team.ana, "mutual"), (team.ben, "none")):
        for _ in range(3):
            person.decide(answers={"label": label, "risks": ["ip"], "cap": 1, "party": label})
    team.ben.act(team.ben.next(), "flag", reason="wrong")
    run_jobs()
    page = new_page(color_scheme=scheme)
    ana = screen(team.ana, page=page)
    ana.keyboard.type("2\n")
    look(page)
    for key in "g?hf":
        ana.keyboard.press(key)
        page.wait_for_load_state("networkidle")
        look(page)
        ana.keyboard.press("Escape")
    screen(team.judy, "adjudicate", page)
    look(page)
    ana.sign_in(team.cora)
    pages = ["", "items/", "items/1/?sealed_labels=true&as_reader=true", "guideline/", "people/", "plan/", "rounds/"]
    for path in (
        *pages,
        "rounds/eval/closing/",
        "new-round/",
        "calibration/",
        "guideline/history/",
        "flags/",
        "exports/",
        "audit/",
        "../../account/",
    ):
        page.goto(ana.url.removesuffix("read/") + path)
        look(page)


def test_words_typed_after_a_one_key_decision_recuse_nobody(study, screen):
    ana = screen(study(30, round={"rationale": "hard"}).ana)
    ana.decide("1read 2")
    ana.saved()
    assert not Flag.objects.exists()


def test_an_item_that_a_colleague_flags_leaves_the_screen(study, screen):
    team = study(30)
    ana = screen(team.ana)
    flagged = team.ana.sync().json()["hand"][1]
    Task.objects.filter(assignments=flagged).update(aside="flagged")
    Assignment.objects.filter(pk=flagged).update(state="returned")
    ana.decide()
    expect(ana.page.get_by_text("A colleague flagged the item")).to_be_visible()
    expect(ana.page.locator(f"[data-assignment='{flagged}']")).to_have_count(0)


def test_a_half_typed_correction_survives_a_reload(study, screen):
    ana = screen(study(30).ana)
    ana.decide("1first\n")
    ana.keyboard.press("z")
    ana.decide("2 and second")
    ana.start().keyboard.press("z")
    expect(ana.rationale).to_have_value("first and second")


def test_a_label_can_take_a_commands_key_and_the_command_moves(study, screen):
    labels = [{"key": "yes", "hotkey": "y"}, {"key": "no", "hotkey": "N"}, {"key": "unclear", "hotkey": "u"}]
    ana = screen(study(30, questions=[{"labels": labels}], round={"rationale": "optional"}).ana)
    ana.decide(ana.page.locator("footer [data-command=unsure] kbd").inner_text() + "n")
    ana.decide("u")
    assert [(read.answers["label"], read.unsure) for read in ana.saved()] == [("no", True), ("unclear", False)]
