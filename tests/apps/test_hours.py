import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.routes import every_path, visit
from tests.support.studies import TEAM, run_jobs, text_of


@pytest.fixture(autouse=True)
def march(clock):
    clock.move_to(datetime(2027, 3, 1, 8, tzinfo=UTC))


def work(person, clock, count, seconds, label="mutual", **more):
    for _ in range(count):
        offer = person.next(more.get("kind", "read"))
        clock.shift(seconds)
        person.answer(offer, label, seconds=seconds, **{"cause": "ambiguity"} if more else {})
    person.post("stop/")


def test_booking_past_a_budget_is_refused_until_it_is_raised(study, clock):
    team = study(40, budget={"hours": 3, "experts": {"ana@example.org": {"hours": 2}}})
    work(team.ana, clock, 6, 300)
    assert team.cora.book("ana", "2027-03-02T09:00", weeks=2).json()["code"] == "over_budget"
    (booking,) = team.cora.book("ana", "2027-03-02T09:00", 85).json()
    assert "for the project" in team.cora.book("ben", "2027-03-02T09:00", 70).json()["detail"]
    assert team.cora.post(f"bookings/{booking['id']}/", starts="2027-03-02T09:00", minutes=95).status_code == 409
    assert team.cora.post("budget/", hours=4).json()["experts"][0]["hours"] == 2
    assert team.cora.book("ben", "2027-03-02T09:00", 70).status_code == 201
    team.ana.own(f"{booking['id']}/", coming=False)
    account = team.cora.get("budget/").json()
    assert (account["used"], account["booked"]) == (pytest.approx(0.5, abs=0.01), pytest.approx(70 / 60))


def test_the_forecast_uses_the_measured_pace_and_includes_adjudication(study, clock):
    team = study(40)
    work(team.ana, clock, 20, 60), work(team.ben, clock, 10, 60), work(team.ben, clock, 10, 60, "none")
    work(team.judy, clock, 4, 120, kind="adjudication")
    run_jobs()

    def forecast():
        return team.cora.get("budget/").json()["forecast"][0]

    # 40 reads of a minute; 6 conflicts open and 10 to come, of two minutes.
    assert [forecast()[work]["needed"] * 60 for work in ("reading", "adjudication")] == pytest.approx([40, 32])
    team.cora.book("ana", "2027-03-02T09:00", 120), team.cora.book("judy", "2027-03-03T09:00", 35, work="adjudication")
    assert (forecast()["finishes"], forecast()["reading"]["lacking"] * 60) == (False, pytest.approx(20))
    team.cora.book("ben", "2027-03-02T09:00", 20)
    assert forecast()["finishes"]


def test_the_forecast_knows_who_has_read_what_and_what_comes_first(study):
    team = study(40)
    team.ana.read_all(seconds=30.0)
    run_jobs()
    team.cora.book("judy", "2027-03-02T09:00", work="adjudication"), team.cora.book("ana", "2027-03-03T09:00")
    assert team.cora.get("budget/").json()["forecast"][0]["reading"]["booked"] == 0
    team.cora.book("ben", "2027-03-04T09:00")
    (forecast,) = team.cora.get("budget/").json()["forecast"]
    assert (forecast["reading"]["lacking"], forecast["adjudication"]["booked"]) == (0, 0)


def test_work_on_demand_leaves_the_booked_hours(study, clock):
    team = study(40, budget={"hours": 2})
    team.cora.book("ben", "2027-03-01T08:00", 120)
    assert (team.ana.ask().json()["code"], team.ben.ask().status_code) == ("budget_spent", 200)


def test_a_session_that_began_early_comes_under_its_booking(study, clock):
    team = study(40)
    (booking,) = team.cora.book("ana", "2027-03-01T08:20").json()
    work(team.ana, clock, 10, 300)
    assert team.cora.get(f"bookings/{booking['id']}/").json()["minutes_worked"] == pytest.approx(30, abs=0.3)
    assert team.cora.post(f"bookings/{booking['id']}/", starts="2027-03-02T09:00", minutes=30).json()["code"] == "begun"


def test_neither_a_colleagues_change_nor_an_empty_queue_is_charged(study, clock):
    team = study(1)
    offer = team.ana.next()
    clock.shift(540)
    team.cora.post("budget/", hours=5)
    team.ana.answer(offer, seconds=5.0), team.ben.decide(), team.ben.next()
    clock.shift(540)
    team.ben.post("stop/")
    assert team.cora.get("budget/").json()["used"] * 3600 == pytest.approx(5, abs=2)


def test_the_timesheet_counts_unpaused_time_and_held_meetings(study, clock):
    team = study(20, budget={"currency": "=EUR", "experts": {"ana@example.org": {"rate": 120}}})
    work(team.ana, clock, 3, 300)
    clock.shift(600)
    work(team.ana, clock, 3, 300)
    (meeting,) = team.cora.book("ana", "2027-03-01T12:00", 45, work="guideline").json()
    team.cora.book("ben", "2027-03-01T12:00", 45, work="guideline")
    team.ana.own(f"{meeting['id']}/", coming=True)
    clock.shift(timedelta(days=1))
    rows = list(csv.DictReader(io.StringIO(text_of(team.cora.get("timesheet.csv")))))
    assert [(row["person"][:3], row["basis"], row["currency"]) for row in rows] == [
        ("ana", basis, "'=EUR") for basis in ("session", "booking")
    ]
    assert [float(row[name]) for row in rows for name in ("minutes", "cost")] == pytest.approx(
        [30, 60, 45, 90], abs=0.4
    )
    team.cora.post(f"bookings/{meeting['id']}/held/", held=False)
    assert "booking" not in text_of(team.cora.get("timesheet.csv"))


def test_only_coordinators_see_rates(study):
    team = study(budget={"experts": {"ana@example.org": {"rate": 98765}}})
    team.cora.book("ana", "2027-03-02T09:00")
    paths = list(every_path(team, team.ana.decide()["assignment"]))
    for name in ("ana", "judy", "lyn", "cora"):
        assert any("98765" in text for _, _, text in visit(getattr(team, name), paths)) == (name == "cora")


def test_an_adjudicators_time_does_not_tell_a_coordinator_who_reads_of_a_conflict(study, clock):
    team = study(1, team=TEAM | {"ana": ["reader", "coordinator"]})
    team.cora.book("judy", "2027-03-01T08:00", work="adjudication")
    work(team.ana, clock, 1, 60), work(team.ben, clock, 1, 60, "none")
    run_jobs()

    def seen():
        return [text_of(team.ana.get(path)) for path in ("budget/", "bookings/")]

    before = seen()
    work(team.judy, clock, 1, 120, kind="adjudication")
    assert seen() == before
    assert team.ana.get("timesheet.csv").json()["code"] == "blind"
    team.cora.set_roles("judy", "analyst")
    assert "judy" not in seen()[0]
    team.ana.post("checkpoint/")
    assert json.loads(seen()[1])["results"][0]["minutes_worked"] == 2
    assert "judy" in text_of(team.ana.get("timesheet.csv"))


def test_pace_by_session_reader_label_and_version(study):
    team = study(12, round={"rationale": "optional"})
    first = team.ana.decide(seconds=0.4, waited=2.0)
    team.ana.answer(first, "none", supersedes=first["id"], seconds=1.6, waited=0.0)
    team.ana.act(team.ana.next(), "answer", abstain=["label"], seconds=6.0, waited=0.0)
    team.ana.read_all(seconds=9.0, waited=0.0)
    run_jobs()
    assert team.cora.get("pace/").json()["labels"] == [], "no item is fully read"
    team.ben.read_all("one-way", seconds=30.0)
    run_jobs()
    pace = team.cora.get("pace/").json()
    ana, ben = pace["readers"]
    counts = [
        ana[name] for name in ("decisions", "abstentions", "corrections", "too_fast", "p90_seconds", "share_waiting")
    ]
    assert counts == [12, 1, 1, 1, 9, 0.02]
    assert (ana["median_seconds"]["value"], ben["median_seconds"]["value"], ben["share_waiting"]) == (9, 30, None)
    assert [(row["label"], row["decisions"]) for row in pace["labels"]] == [
        ("mutual", 11),
        ("one-way", 12),
        ("none", 0),
    ]
    assert ([row["decisions"] for row in pace["sessions"]], pace["versions"][0]["decisions"]) == ([12, 12], 24)
    assert "Too little data" in team.cora.page("pace/").text
    assert team.ana.get("pace/").status_code == 403


def test_the_job_finds_readers_who_slow_down_as_a_session_goes_on(study, clock):
    team = study(120, round={"rationale": "optional"})
    for _ in range(6):
        for person in (team.ana, team.ben):
            elapsed = 0
            for place in range(20):
                seconds = 60 * 2 ** (elapsed / 3600) * (1.02 if place % 3 else 0.97)
                offer, elapsed = person.next(), elapsed + seconds
                clock.shift(seconds)
                person.answer(offer, seconds=seconds)
            person.post("stop/")
        clock.shift(timedelta(days=1))
    run_jobs()
    fatigue = team.cora.get("pace/").json()["fatigue"]
    assert (fatigue["log_seconds"]["per_hour"]["value"], fatigue["log_seconds"]["sessions"]) == (
        pytest.approx(0.69, abs=0.08),
        12,
    )
    assert fatigue["disagreement"]["per_hour"]["value"] is None
    assert "It rises as a session goes on" in team.cora.page("pace/").text


def test_each_expert_gets_a_note_of_their_own_effect(study, mail_server):
    team = study(6, round={"purpose": "training"})
    team.ana.act(team.ana.next(), "ask", text="What of caps?")
    team.cora.post(
        "faq/", question="Does a cap matter?", answer="No.", note=team.cora.get("notes/").json()["results"][0]["id"]
    )
    team.ana.read_all("mutual", rationale="PLANT"), team.ben.read_all("none", rationale="PLANT"), team.judy.rule_all()
    assert team.cora.post("draft/cases/", item=1).status_code < 300
    team.cora.publish(change="editorial", revision=team.cora.get("draft/").json()["revision"])
    assert team.cora.get("rounds/eval/notes/").json()["code"] == "not_closed"
    assert team.cora.post("rounds/eval/close/").status_code == 204
    assert "a note to each of its experts" in team.cora.page().text
    ana, ben, judy = (note["text"] for note in team.cora.get("rounds/eval/notes/").json()["results"])
    assert all(
        words in ana
        for words in ("read 6 items", "Without your share", "worked example", "version 2", "Does a cap matter?")
    )
    assert ("ruled on 6 items" in judy, "cap" in ben) == (True, False)
    assert not any(word in text for text in (ana, ben, judy) for word in ("PLANT", "mutual", "Clause", "conflict"))

    mail_server.start()
    team.cora.post("rounds/eval/notes/", email="ana@example.org", text="Edited <b>")
    assert team.ana.own().json()["notes"] == []
    team.cora.post("rounds/eval/notes/", email="ana@example.org", send=True)
    assert team.cora.post("rounds/eval/notes/", email="ana@example.org", send=True).json()["code"] == "sent"
    run_jobs()
    assert [(message["To"], message.get_content().strip()) for message in mail_server.handler.messages] == [
        ("ana@example.org", "Edited <b>")
    ]
    assert "Edited &lt;b&gt;" in team.ana.browser.get("/sessions/").text
    assert team.ben.own().json()["notes"] == []
