from apps.scheduling.models import Session
from tests.support.invariants import check_tasks
from tests.support.studies import TEAM

MINUTE = 60


def is_capped(response):
    return (response.status_code, response.json()["code"]) == (409, "session_capped")


def test_a_session_ends_after_two_hours_and_the_item_in_hand_is_accepted(study, clock):
    ana = study(30).ana
    for _ in range(7):
        ana.decide()
        clock.shift(17 * MINUTE)
    in_hand = ana.next()
    clock.shift(2 * MINUTE)
    assert is_capped(ana.ask())
    assert ana.sync().json() == {"results": [], "refused": ana.ask().json()}
    assert ana.answer(in_hand).json()["status"] == "on_time"
    assert is_capped(ana.ask())
    assert Session.objects.get().decisions == 8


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
