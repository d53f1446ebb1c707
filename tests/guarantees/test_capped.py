from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from apps.core.errors import Refusal
from apps.projects.queries import membership
from apps.scheduling.models import Session
from apps.tasks.queries import Queue, hand
from apps.workflow import work
from tests.support.invariants import check_tasks
from tests.support.studies import TEAM, run_due

MINUTE = 60


def is_capped(response):
    return (response.status_code, response.json()["code"]) == (409, "session_capped")


def test_a_session_ends_after_two_hours_and_the_item_in_hand_is_accepted(study, clock):
    ana = study(30).ana
    for _ in range(17):
        ana.decide()
        clock.shift(7 * MINUTE)
    in_hand = ana.next()
    clock.shift(2 * MINUTE)
    assert is_capped(ana.ask())
    assert ana.sync().json() == {"results": [], "refused": ana.ask().json()}
    assert ana.answer(in_hand).json()["status"] == "on_time"
    assert is_capped(ana.ask())
    assert Session.objects.get().decisions == 18


def test_only_a_rest_starts_another_session(study, clock):
    ana = study(30, sessions={"max_decisions": 3}).ana
    for _ in range(3):
        ana.decide()
        ana.post("stop/")
    assert is_capped(ana.ask())
    clock.shift(14 * MINUTE)
    assert is_capped(ana.ask())
    clock.shift(2 * MINUTE)
    ana.decide()
    assert list(Session.objects.order_by("pk").values_list("decisions", flat=True)) == [3, 1]


def test_prefetch_stays_within_the_cap_and_within_five(study):
    team = study(100, sessions={"max_decisions": 7})
    assert len(team.ana.sync().json()["cards"]) == 5
    for _ in range(4):
        team.ana.decide()
    assert len(team.ana.sync().json()["cards"]) == 3


def test_reading_and_ruling_share_one_cap(study, clock):
    team = study(100, team=TEAM | {"rita": ["reader", "adjudicator"]}, sessions={"max_decisions": 6})
    for _ in range(4):
        for reader, label in ((team.ana, "mutual"), (team.ben, "none")):
            for _ in range(5):
                reader.decide(label)
        clock.shift(31 * MINUTE)
    assert len(team.rita.sync("read").json()["cards"]) == 5
    assert len(team.rita.sync("adjudication").json()["cards"]) == 1


def test_asking_when_there_is_no_work_starts_no_session(study):
    assert study().judy.next("adjudication") is None
    assert not Session.objects.exists()


def test_unread_work_returns_to_the_pool_when_a_session_ends(study):
    team = study(12, round={"reads": 1})
    team.ana.sync()
    team.ana.sync(then="stop")
    assert len(team.ben.read_all()) == 12
    check_tasks()


@pytest.mark.parametrize("dodge", ["stop", "later", "flag"])
def test_no_way_of_passing_over_items_gets_more_of_them_sent(study, dodge):
    ana, sent = study(60, sessions={"max_decisions": 3}).ana, set()
    for _ in range(25):
        if (response := ana.ask()).status_code == 200:
            sent.add(response.json()["assignment"])
            ana.post("stop/") if dodge == "stop" else ana.act(response.json(), dodge, reason="wrong")
    assert 1 <= len(sent) <= 3


def test_stopping_and_resuming_costs_no_decisions(study):
    ana = study(60, sessions={"max_decisions": 6}).ana
    ana.sync()
    ana.post("stop/")
    for _ in range(6):
        ana.decide()
    assert is_capped(ana.ask())


def work_until_refused(person, clock, minutes=5):
    """The minutes worked, and the refusal."""
    for worked in range(0, 2000, minutes):
        if (response := person.ask()).status_code != 200:
            return worked, response.json()
        clock.shift(minutes * MINUTE)
        assert person.answer(response.json()).status_code == 201
    raise AssertionError("never refused")


def test_someone_who_has_rested_starts_afresh_without_having_said_goodbye(study, clock):
    ana = study(30, sessions={"max_minutes": 20}).ana
    ana.decide()
    clock.shift(16 * MINUTE)
    assert work_until_refused(ana, clock)[0] == 20
    assert Session.objects.count() == 2


@pytest.mark.parametrize("how", ["pause/", "stop/", None])
def test_someone_who_is_called_away_resumes_their_unused_minutes(study, clock, how):
    ana = study(60, sessions={"max_minutes": 30}).ana
    ana.decide()
    clock.shift(5 * MINUTE)
    ana.decide()
    if how:
        assert ana.post(how).status_code == 204
    clock.shift(12 * MINUTE)
    assert work_until_refused(ana, clock)[0] == 25
    assert Session.objects.get().worked == pytest.approx(30 * MINUTE, abs=10)


def test_the_expert_picks_a_length_up_to_the_cap(study, clock):
    ana = study(60, sessions={"max_minutes": 30}).ana
    deadline = datetime.fromisoformat(ana.post("next/", minutes=10).json()["deadline"])
    assert (deadline - timezone.now()).total_seconds() == pytest.approx(10 * MINUTE, abs=5)
    worked, refusal = work_until_refused(ana, clock)
    assert (worked, "that you chose" in refusal["detail"]) == (10, True)
    assert ana.post("next/", minutes=600).status_code == 200
    assert work_until_refused(ana, clock)[0] == 20
    assert is_capped(ana.post("next/", minutes=600))


def test_the_daily_cap_holds_over_rests_and_over_the_day_on_which_the_clocks_go_back(study, clock):
    clock.move_to(datetime(2027, 10, 30, 22, 10, tzinfo=UTC))  # ten past midnight in Paris, on a day of 25 hours
    ana = study(100, sessions={"max_minutes": 30, "max_daily_minutes": 50}).ana
    ana.own(time_zone="Europe/Paris")
    assert work_until_refused(ana, clock)[0] == 30
    clock.shift(20 * MINUTE)
    worked, refusal = work_until_refused(ana, clock)
    assert (worked, "today's cap" in refusal["detail"]) == (20, True)
    assert ana.page("read/recent/").status_code == 409
    clock.move_to(datetime(2027, 10, 31, 22, 30, tzinfo=UTC))  # over 24 hours on, and still that day
    assert is_capped(ana.ask())
    clock.shift(31 * MINUTE)
    assert work_until_refused(ana, clock)[0] == 30


def test_changing_time_zone_starts_no_new_day(study, clock):
    clock.move_to(datetime(2027, 3, 1, 9, tzinfo=UTC))
    ana = study(60, sessions={"max_minutes": 20, "max_daily_minutes": 20}).ana
    work_until_refused(ana, clock)
    clock.shift(3 * 60 * MINUTE)
    ana.own(time_zone="Pacific/Kiritimati")
    assert is_capped(ana.ask())


def test_a_lower_cap_holds_for_a_session_under_way(study, clock):
    team = study(60)
    team.ana.decide()
    clock.shift(9 * MINUTE)
    team.ana.decide()
    assert team.ana.post("caps/", max_minutes=500).status_code == 403
    assert team.cora.post("caps/", max_minutes=5).json()["rest_minutes"] == 15
    assert is_capped(team.ana.ask())


def test_booked_sessions_only(study, clock):
    team = study(60, sessions={"booked_only": True})
    team.cora.book("ana", timezone.now() + timedelta(hours=1), 30)
    assert team.ana.ask().json()["code"] == team.ben.ask().json()["code"] == "not_booked"
    assert not Session.objects.exists()
    clock.shift(60 * MINUTE)
    team.ana.decide()
    clock.shift(5 * MINUTE)
    team.ana.decide()
    clock.shift(3 * 60 * MINUTE)  # called away until long after the booking's end
    assert team.ana.own().json()["bookings"][0]["minutes_worked"] == pytest.approx(5, abs=0.2)
    worked, refusal = work_until_refused(team.ana, clock)
    assert (worked, refusal["code"]) == (25, "not_booked")
    check_tasks()


def test_a_booking_for_reading_is_none_for_adjudication_and_cancelling_it_stops_the_work(study):
    team = study(12, team=TEAM | {"rita": ["reader", "adjudicator"]})
    team.ana.read_all("mutual"), team.ben.read_all("none")
    team.cora.post("caps/", booked_only=True)
    team.cora.book("rita", timezone.now())
    assert team.rita.ask("adjudication").json()["code"] == "not_booked"
    assert not team.rita.member.exposures.exists()
    (booking,) = team.cora.book("judy", timezone.now(), work="adjudication").json()
    in_hand = team.judy.next("adjudication")
    team.cora.api.delete(f"/api/v1/projects/study/bookings/{booking['id']}/")
    assert team.judy.ask("adjudication").json()["code"] == "not_booked"
    assert team.judy.answer(in_hand, cause="ambiguity").status_code == 201


def test_no_item_is_sent_past_a_budget_however_many_work_at_once(study, clock):
    team = study(100, budget={"hours": 0.5, "experts": {"ana@example.org": {"hours": 1 / 3}}})
    team.ana.next(), team.ben.next()
    codes = {}
    for _ in range(10):
        offers = {name: getattr(team, name).ask().json() for name in ("ana", "ben") if name not in codes}
        clock.shift(5 * MINUTE)
        for name, offer in offers.items():
            if "code" in offer:
                codes[name] = offer["code"]
            else:
                getattr(team, name).answer(offer)
    assert codes == {"ana": "budget_spent", "ben": "budget_spent"}
    assert team.cora.get("budget/").json()["used"] == pytest.approx(0.5, abs=0.01)
    team.cora.post("budget/", hours=1)
    assert (team.ana.ask().status_code, team.ben.ask().status_code) == (409, 200)


def test_closing_the_laptop_returns_the_unread_work_and_costs_no_time(study, clock):
    team = study(12, round={"reads": 1})
    team.ana.sync()
    clock.shift(31 * MINUTE)
    run_due()
    assert (Session.objects.get().ended_at is not None, Session.objects.get().worked) == (True, 0)
    assert not hand(team.ana.member.pk).exists()
    check_tasks()


def test_a_screen_that_goes_on_is_stopped_at_the_cap_where_no_rest_is_asked_for(study, clock):
    ana = study(30, sessions={"max_decisions": 1, "rest_minutes": 0}).ana
    ana.decide()
    assert ana.sync(going_on=True).json()["refused"]["code"] == "session_capped"
    assert len(ana.sync(minutes=30).json()["cards"]) == 1


def test_a_new_cap_on_decisions_holds_for_a_session_that_is_resumed(study):
    team = study(30)
    team.ana.decide(), team.ana.post("stop/")
    team.cora.post("caps/", max_decisions=2)
    team.ana.decide()
    assert is_capped(team.ana.ask())


def test_a_limit_that_is_saved_while_a_request_waits_holds_for_it(study):
    team = study()
    waiting = membership(team.ana.user, "study")
    team.cora.post("budget/", hours=0)
    with pytest.raises(Refusal, match="budgeted"):
        work.take(waiting, Queue.READ, 1)
