import json

import pytest
from django.db import IntegrityError, connection

from apps.adjudication.models import LabelOfRecord, Ruling
from apps.audit.actions import record
from apps.audit.models import Event
from apps.core.db import write
from apps.guidelines.models import GuidelineVersion
from apps.reads.models import Exposure, FreeText, Read
from apps.tasks.models import Assignment


@pytest.fixture
def finished(study):
    team = study(1)
    team.ana.decide("mutual", rationale="words of a reader")
    team.ben.decide("none")
    team.judy.rule_all(rationale="words of an adjudicator")
    team.judy.post("stop/")
    team.cora.export("labels")
    team.cora.set_roles("lyn")
    return team


def test_history_cannot_be_changed_even_in_sql(finished):
    for model in (Read, Ruling, LabelOfRecord, Exposure, GuidelineVersion, Event):
        table, before = model._meta.db_table, list(model.objects.values())
        assert before
        attempts = [f"UPDATE {table} SET id = id", f"DELETE FROM {table}"]
        for sql in attempts + [f"TRUNCATE {table} CASCADE"] * (connection.vendor == "postgresql"):
            with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
                cursor.execute(sql)
        assert list(model.objects.values()) == before


def test_every_change_has_its_event(finished):
    assert set(Event.objects.values_list("action", flat=True)) == {
        *("project.created", "guideline.published", "items.imported", "round.opened"),
        *("account.created", "token.issued", "member.roles_set", "member.removed"),
        *("session.started", "session.ended", "block.dealt", "read.stored", "ruling.stored"),
        *("exposure.recorded", "export.taken"),
    }
    events = finished.cora.get("audit/?all=true").json()["results"]
    readers = [event["actor"] for event in events if event["action"] == "read.stored"]
    assert readers == ["ben@example.org", "ana@example.org"]


def test_a_change_whose_event_fails_is_not_made(study, monkeypatch):
    ana = study().ana
    offer = ana.next()
    monkeypatch.setattr("apps.audit.actions.insert", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ana.answer(offer)
    assert not Read.objects.exists()
    assert not FreeText.objects.exists()
    assert Assignment.objects.get(pk=offer["assignment"]).state == "sent"


def test_an_event_needs_the_transaction_of_its_change(real_db):
    with pytest.raises(RuntimeError, match="transaction"):
        record("project.created", None)


def test_events_hold_only_ids_and_codes(finished):
    logged = json.dumps(list(Event.objects.values_list("data", flat=True)))
    assert not [text for text in ("words", "mutual", "Clause", "example.org", "id-0") if text in logged]
    with pytest.raises(ValueError, match="ids and codes"), write():
        record("read.stored", None, note="Free text")


def test_a_rationale_can_be_erased_without_touching_the_read(finished):
    assert "words" not in str(list(Read.objects.values()))
    FreeText.objects.update(rationale="", salt="")
    assert [(row["label"], row["rationale"]) for row in finished.cora.export("reads")] == [("mutual", ""), ("none", "")]


def test_the_log_pages_through_every_event(study):
    team = study(120)
    team.ana.read_all()
    first = team.cora.get("audit/?all=true").json()
    rest = team.cora.api.get(first["next"]).json()
    assert (len(first["results"]), rest["next"]) == (100, None)
    assert sum(event["action"] == "read.stored" for event in first["results"] + rest["results"]) == 120
    assert team.cora.get("audit/?cursor=cD1hYmM=").status_code == 404
    assert team.ana.get("audit/").status_code == 403
