import pytest

from apps.scheduling.models import Session
from tests.support.invariants import check_tasks
from tests.support.studies import TEAM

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


def test_someone_who_has_rested_starts_afresh_without_having_said_goodbye(study, clock):
    ana = study(30, sessions={"max_minutes": 20}).ana
    ana.decide()
    clock.shift(19 * MINUTE)
    ana.decide()
    clock.shift(5 * MINUTE)
    ana.decide()
    assert Session.objects.count() == 2
