import re
import tomllib
from html import unescape

import pytest

from apps.studies.loading import load_study
from apps.studies.setup import templates
from apps.tasks.models import Task
from tests.support.routes import every_path, visit
from tests.support.studies import Team, clauses, text_of


@pytest.mark.parametrize("template", templates())
def test_each_template_starts_a_project_under_a_free_slug(empty, template):
    start = {"name": "Study", "template": template}
    assert empty.ana.api.post("/api/v1/projects/", start, content_type="application/json").status_code == 403
    assert empty.cora.api.post("/api/v1/projects/", start, content_type="application/json").json()["slug"] == "study-2"
    assert templates()[template]["guideline"]["questions"][0]["prompt"] in unescape(
        empty.cora.browser.get("/projects/study-2/guideline/").text
    )


def test_no_route_fails_before_the_first_round(empty):
    empty.cora.set_roles("omni", "coordinator", "reader", "adjudicator", "analyst")
    for rows in (None, clauses(3)):
        if rows:
            empty.cora.import_items(rows, columns={"reader": ["clause"]})
            empty.omni.upload(rows)
            empty.omni.upload(rows, kind="reads")
        for person in (empty.cora, empty.omni, empty.ana):
            paths = every_path(empty, "00000000-0000-0000-0000-000000000000")
            assert [name for name, status, _ in visit(person, paths) if status >= 500] == []


def test_two_people_do_not_overwrite_each_others_draft(empty):
    draft = empty.cora.get("draft/").json()
    assert empty.cora.post("draft/", **draft | {"text": "mine"}).json()["revision"] == 1
    assert empty.cora.post("draft/", **draft | {"text": "theirs"}).json()["code"] == "edited_meanwhile"
    assert re.search("still being written", empty.ana.page("guideline/").text)


def test_a_downloaded_study_sets_up_the_same_project_and_the_same_draws(empty, tmp_path):
    cora = empty.cora
    cora.post("", name="Study “one”", concept="Who is covered", decision="What to flag")
    rows = [row | {"contract": n // 3} for n, row in enumerate(clauses(90))]
    cora.import_items(rows, columns={"reader": ["clause"], "adjudicator": ["outcome"], "group": "contract"})
    cora.post("identifiers/", mask={"clause": ["date"]})
    cora.post("members/", email="ana@example.org", roles=["reader"], qualifications="Bar")
    cora.post("plan/", margin=0.1)
    cora.open_round(
        "eval", pilot=6, stratify="site", allocation={"SITE-0": 4, "SITE-1": 8}, readers=["ana@example.org"]
    )
    cora.open_round("train", purpose="training", size=20, audit=0.1, batch="site", rationale="hard")
    for name in ("study.toml", "items.jsonl"):
        (tmp_path / name).write_text(text_of(cora.get(f"study/{name}")), encoding="utf-8")
    original = (tmp_path / "study.toml").read_text(encoding="utf-8")
    (tmp_path / "study.toml").write_text(original.replace('slug = "study"', 'slug = "copy"'), encoding="utf-8")
    copy = Team(load_study(tmp_path / "study.toml"))

    def tasks(team):
        found = Task.objects.filter(round__project=team.project)
        return set(found.values_list("round__slug", "item__external_id", "position", "turn", "first_reads"))

    assert tasks(copy) == tasks(empty)
    assert tomllib.loads(text_of(copy.cora.get("study/study.toml"))) == tomllib.loads(original) | {"slug": "copy"}
    assert copy.cora.items() == cora.items()
    cora.set_roles("cora", "coordinator", "reader")
    assert cora.get("study/items.jsonl").status_code == 403
