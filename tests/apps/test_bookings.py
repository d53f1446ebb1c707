from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import vobject
from django.db import connection
from django.test import Client

from apps.mail.models import Letter
from apps.scheduling.models import Booking
from tests.support.studies import Person, run_due

HOSTILE = 'Zoë; "x",\r\nBcc: x@example.org\r\nEND:VEVENT \\n <b>'


@pytest.fixture(autouse=True)
def march(clock):
    """Europe's clocks go forward on the 28th, and America's on the 14th."""
    clock.move_to(datetime(2027, 3, 1, 8, tzinfo=UTC))


def code(response):
    return response.json()["code"]


def occurrences(text):
    """When an independent reader of the file finds the sessions, in UTC."""
    events = vobject.readOne(text).contents.get("vevent", [])
    moved = {event.recurrence_id.value: event.dtstart.value for event in events if "recurrence-id" in event.contents}
    rules = [event for event in events if "recurrence-id" not in event.contents and event.status.value != "CANCELLED"]
    starts = (start for event in rules for start in event.getrruleset(addRDate=True) or [event.dtstart.value])
    return sorted(f"{moved.get(start, start).astimezone(UTC):%m-%d %H:%M}" for start in starts)


def calendar_of(message):
    return next(part for part in message.walk() if part.get_content_type() == "text/calendar")


def test_a_series_keeps_its_local_hour_and_everyone_sees_their_own(study):
    team = study()
    team.cora.own(time_zone="Europe/Paris"), team.ana.own(time_zone="America/New_York")
    made = team.cora.book("ana", "2027-03-08T15:00", weeks=4).json()
    assert [one["starts_at"][5:16] for one in made] == ["03-08T14:00", "03-15T14:00", "03-22T14:00", "03-29T13:00"]
    assert "15:00\u201316:00" in team.cora.page("sessions/?day=2027-03-29").text
    own = team.ana.browser.get("/sessions/").text
    assert all(when in own for when in ("8 March, 09:00", "15 March, 10:00", "29 March, 09:00"))
    file = team.ana.page(f"bookings/{made[0]['id']}/session.ics").getvalue().decode()
    assert occurrences(file) == ["03-08 14:00", "03-15 14:00", "03-22 14:00", "03-29 13:00"]
    assert team.ben.page(f"bookings/{made[0]['id']}/session.ics").status_code == 404


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"starts": "2027-03-28T02:30", "time_zone": "Europe/Paris"}, "clocks go forward"),
        ({"starts": "2027-03-21T02:30", "time_zone": "Europe/Paris", "weeks": 2}, "clocks go forward"),
        ({"starts": "2027-02-01T09:00"}, "from now"),
        ({"starts": "0001-01-01T00:00"}, "year"),
        ({"time_zone": "../etc/passwd"}, "not a time zone"),
        ({"email": "judy@example.org"}, "does not have the role"),
        ({"email": "nobody@example.org"}, "does not have the role"),
        ({"round": "none"}, "no round"),
        ({"minutes": 121}, "more than 120 minutes"),
    ],
)
def test_a_booking_that_cannot_be_kept_is_refused(study, wanted, cause):
    usual = {"email": "ana@example.org", "starts": "2027-03-02T09:00", "minutes": 60}
    assert cause in study().cora.post("bookings/", **usual | wanted).json()["detail"]
    assert not Booking.objects.exists()


def test_bookings_leave_room_for_the_rest_and_the_daily_cap(study):
    cora = study(sessions={"max_minutes": 60, "max_daily_minutes": 120}).cora
    assert cora.book("ana", "2027-03-02T09:00").status_code == 201
    assert code(cora.book("ana", "2027-03-02T10:05")) == "over_cap"
    assert cora.book("ana", "2027-03-02T10:15").status_code == 201
    assert code(cora.book("ana", "2027-03-02T15:00", 5)) == "over_cap"


def test_a_double_booking_is_refused_whole_and_names_no_other_project(study):
    first, second = study(name="Secret merger"), study(slug="other")
    first.cora.book("ana", "2027-03-16T09:30")
    refused = second.cora.book("ana", "2027-03-02T09:00", weeks=4).json()
    assert refused == first.cora.book("ana", "2027-03-02T09:00", weeks=4).json()
    assert (refused["code"], "Tue 16 Mar" in refused["detail"], Booking.objects.count()) == ("not_free", True, 1)
    assert second.cora.get("bookings/?weeks=10").json()["results"] == []


def test_two_projects_that_book_at_once_get_one_booking(study):
    teams = [study(slug=f"study{number}") for number in range(4)]

    def book(person):
        try:
            return person.book("ana", "2027-03-02T09:00").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(book, [team.cora for team in teams])) == [201, 409, 409, 409]


def test_the_invitation_follows_every_change(study, mail_server):
    team = study(name=HOSTILE)
    type(team.cora.user).objects.update(name=HOSTILE)
    mail_server.start()
    one, two, three = (f"{one['id']}/" for one in team.cora.book("ana", "2027-03-02T09:00", weeks=3).json())
    run_due()
    assert team.ben.own(one, coming=True).status_code == 404
    assert team.ana.own(one, coming=True, later_too=True).json()["state"] == "confirmed"
    assert team.cora.post(f"bookings/{two}", starts="2027-03-10T11:00", minutes=30).json()["state"] == "invited"
    run_due()
    assert team.ana.own(three, coming=False).json()["state"] == "declined"
    run_due()
    assert "declined 1 coming session" in str(team.cora.get().json()["stuck"])
    team.cora.api.delete(f"/api/v1/projects/study/bookings/{one}?later_too")
    run_due()

    messages = sorted(
        mail_server.handler.messages, key=lambda message: calendar_of(message).get_content().split("SEQUENCE")[1]
    )
    files = [calendar_of(message).get_content() for message in messages]
    assert list(map(occurrences, files)) == [
        ["03-02 09:00", "03-09 09:00", "03-16 09:00"],
        ["03-02 09:00", "03-10 11:00", "03-16 09:00"],
        ["03-02 09:00", "03-10 11:00"],
        [],
    ]
    parsed = list(map(vobject.readOne, files))
    assert [(one.method.value, one.vevent.sequence.value) for one in parsed] == [
        *zip(["REQUEST"] * 3 + ["CANCEL"], "0123", strict=True)
    ]
    assert [calendar_of(message).get_param("method") for message in messages] == ["REQUEST"] * 3 + ["CANCEL"]
    assert len({one.vevent.uid.value for one in parsed}) == 1
    flat = " ".join(HOSTILE.split())
    assert (parsed[0].vevent.summary.value, messages[0]["Subject"].strip()) == (
        f"Reading: {flat}",
        f"Booked: Reading: {flat}",
    )
    assert (messages[0]["Bcc"], parsed[0].vevent.attendee.value) == (None, "mailto:ana@example.org")
    assert not any("Clause" in str(message) for message in messages)


def test_mail_waits_while_the_server_is_down_and_a_reminder_follows_a_move(study, mail_server, clock):
    team = study()
    (booking,) = team.cora.book("ana", "2027-03-05T09:00").json()
    path = f"bookings/{booking['id']}/"
    for _ in range(12):
        run_due()
        clock.shift(timedelta(hours=1))
    assert "not sent yet" in team.cora.get(path).json()["mail"]
    assert "has not taken 1 invitation" in team.cora.page().text
    mail_server.start()
    run_due()
    assert "has taken" in team.cora.get(path).json()["mail"]
    team.cora.post(path, starts="2027-03-03T09:00", minutes=60)
    for hours, subjects in [
        (0, ["Booked", "Moved"]),
        (14, ["Booked", "Moved", "Reminder"]),
        (100, ["Booked", "Moved", "Reminder"]),
    ]:
        clock.shift(timedelta(hours=hours))
        run_due(), run_due()
        assert [message["Subject"].split(":")[0] for message in mail_server.handler.messages] == subjects


def test_after_an_outage_only_the_last_word_on_a_booking_is_sent(study, mail_server, clock):
    team = study()
    (booking,) = team.cora.book("ana", "2027-03-05T09:00").json()
    run_due()
    team.cora.api.delete(f"/api/v1/projects/study/bookings/{booking['id']}/")
    mail_server.start()
    clock.shift(timedelta(hours=1))
    run_due()
    assert [message["Subject"].split(":")[0] for message in mail_server.handler.messages] == ["Cancelled"]


def test_without_a_mail_server_the_page_offers_the_link_and_the_file(study):
    team = study()
    (booking,) = team.cora.book("ana", "2027-03-05T09:00").json()
    page = team.cora.page(f"bookings/{booking['id']}/").text
    assert all(words in page for words in ("Nothing has been sent", "http://testserver/sessions/", "session.ics"))
    assert (booking["mail"], Letter.objects.count()) == (None, 0)


def test_the_feed_is_private_and_follows_the_team(study):
    team, other = study(), study(slug="other")
    team.cora.book("ana", "2027-03-05T09:00"), other.cora.book("ana", "2027-03-06T09:00")
    team.cora.book("ben", "2027-03-07T09:00")
    address = team.ana.own().json()["feed"]
    assert occurrences(Client().get(address).text) == ["03-05 09:00", "03-06 09:00"]
    other.cora.set_roles("ana")
    assert occurrences(Client().get(address).text) == ["03-05 09:00"]
    assert Client().get(address.replace("-0.", "-1.")).status_code == 404
    fresh = team.ana.own(new_feed=True).json()["feed"]
    assert (Client().get(address).status_code, Client().get(fresh).status_code) == (404, 200)
    assert occurrences(Client().get(Person("judy").own().json()["feed"]).text) == []


def test_the_booked_round_is_dealt_first(study):
    team = study(
        8, rounds=[{"slug": "eval", "purpose": "evaluation", "size": 4}, {"slug": "train", "purpose": "training"}]
    )
    team.cora.book("ana", "2027-03-01T08:00", round="train")
    team.ana.decide(), team.ben.decide()
    assert {read["reader"][:3]: read["round"] for read in team.cora.export("reads")} == {"ana": "train", "ben": "eval"}
