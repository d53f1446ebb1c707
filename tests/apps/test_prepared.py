from django.forms import model_to_dict
from django.test import Client

from apps.core.prepared import insert, prepared, update
from apps.reads.models import FreeText
from apps.tasks.models import Assignment


def with_item(assignment_id, state):
    return Assignment.objects.filter(pk=assignment_id, state=state).select_related("task__item", "guideline")


def test_a_prepared_query_gives_what_its_queryset_gives(study):
    study().ana.next()
    query = prepared(with_item)
    for wanted in Assignment.objects.all():
        (found,) = query(wanted.pk, wanted.state)
        assert (found.pk, model_to_dict(found), found.guideline) == (wanted.pk, model_to_dict(wanted), wanted.guideline)
        assert model_to_dict(found.task.item) == model_to_dict(wanted.task.item)
        assert query.first(wanted.pk, "x' OR 1=1 --") is None


def test_an_update_can_insist_on_the_value_that_it_saw(real_db):
    row = insert(FreeText(salt="first", rationale="100%s ünï", answers={"a": [1]}))
    assert model_to_dict(FreeText.objects.get()) == model_to_dict(row)
    FreeText.objects.update(salt="changed meanwhile")
    update(row, only_if="salt", salt="mine")
    assert FreeText.objects.get().salt == "changed meanwhile"
    update(row, rationale="new")
    assert FreeText.objects.values_list("salt", "rationale").get() == ("changed meanwhile", "new")


def test_a_login_still_expires(study, clock, settings):
    ana = study().ana
    clock.shift(settings.SESSION_COOKIE_AGE + 1)
    assert ana.sync().status_code == 403
    assert Client(headers={"Cookie": "doubleread_login=unknownunknown"}).get("/account/").status_code == 302
