import pytest

from apps.tasks.models import Task
from tests.support.studies import QUESTION, TEAM, clauses, run_jobs

ROUNDS = [{"slug": "pilot", "purpose": "calibration", "size": 2}, {"slug": "eval", "size": 2}]


@pytest.fixture
def ruled(study):
    team = study(6, rounds=ROUNDS)
    team.ana.read_all("mutual")
    team.ben.read_all("one-way")
    team.judy.act(team.judy.next("adjudication"), "ask", text="Say whether caps count")
    team.judy.rule_all("mutual", cause="guideline", rationale="A capped indemnity counts")
    return team


def test_gaps_and_proposals_gather_by_label_pair_and_a_sealed_case_is_only_counted(ruled):
    (group,) = ruled.cora.get("draft/cases/").json()["results"]
    assert (group["labels"], len(group["cases"]), group["sealed_cases"]) == (["mutual", "one-way"], 2, 2)
    assert [proposal["text"] for proposal in group["proposals"]] == ["Say whether caps count"]
    page = ruled.cora.page("guideline/draft/").text
    assert "Say whether caps count" in page
    assert not [task for task in Task.objects.filter(round__slug="eval") if task.item.content["clause"] in page]
    ruled.cora.set_roles("ana", "reader", "coordinator")
    assert ruled.ana.get("draft/cases/").status_code == 403


def test_a_case_becomes_an_example_and_leaves_the_reading_but_not_the_agreement(ruled):
    case = ruled.cora.get("draft/cases/").json()["results"][0]["cases"][0]
    draft = ruled.cora.post("draft/cases/", item=case["number"]).json()
    (example,) = draft["examples"]
    assert (example["kind"], example["label"], example["explanation"]) == (
        "borderline",
        "mutual",
        "A capped indemnity counts",
    )
    ruled.cora.publish(revision=draft["revision"], affects={"label": ["mutual"]})
    assert "A borderline case of mutual" in ruled.ana.page("guideline/").text
    again = [offer["fields"]["clause"] for offer in ruled.ana.catch_up().read_all()]
    assert (len(again), case["text"] in again) == (3, False)
    run_jobs()
    assert ruled.cora.get("agreement/").json()["versions"][0]["questions"]["label"]["paired_items"] == 4
    round = ruled.cora.get().json()["rounds"][0]
    assert (round["resolved"], round["reads_to_redo"]) == (1, 0)
    first = ruled.cora.get("agreement/").json()["versions"][0]
    assert (first["causes"], first["conflicts"]) == ({"guideline": 4}, {"items": 4, "conflicts": 4})


def test_a_sealed_item_is_refused_as_an_example_however_it_comes(ruled):
    item = Task.objects.filter(round__slug="eval").first().item
    typed = {"kind": "abstain", "text": f" {item.content['clause']}\n"}
    quoted = {"question": "What of this?", "answer": f"“{item.content['clause'].upper()}” is mutual."}
    assert ruled.cora.post("faq/", **quoted).json()["code"] == "sealed"
    assert (
        ruled.cora.post("guidelines/", change="editorial", examples=[typed | {"text": f"{typed['text']}."}]).status_code
        == 409
    )
    assert ruled.cora.post("draft/cases/", item=item.number).json()["code"] == "sealed"
    assert ruled.cora.post("draft/", questions=[QUESTION], examples=[typed]).json()["code"] == "sealed"
    assert ruled.cora.post("guidelines/", change="editorial", examples=[typed]).json()["code"] == "sealed"


def test_an_item_that_is_typed_in_as_an_example_is_never_drawn_or_read(study):
    kinds = ["positive", "negative", "borderline", "abstain", "exclusion"]
    examples = [
        {"kind": kind, "text": row["clause"], "label": "none"} for kind, row in zip(kinds, clauses(5), strict=True)
    ]
    team = study(7, guideline={"questions": [QUESTION], "examples": examples}, round={"purpose": "training"})
    assert Task.objects.count() == 2
    team.cora.publish(change="editorial", examples=[*examples, examples[0] | {"text": "Clause 5 text"}])
    assert [offer["fields"]["clause"] for offer in team.ana.catch_up().read_all()] == ["Clause 6 text"]


def test_a_question_is_answered_once_for_everyone_without_its_item_or_its_asker(study):
    words = "the supplier shall hold the customer harmless from every claim"
    team = study([{"item_id": "case-7", "clause": words}], team=TEAM | {"ben": ["reader", "coordinator"]})
    offer = team.ana.next()
    assert [team.ana.act(offer, "ask", text="I said none; right?").status_code for _ in range(2)] == [201, 200]
    assert team.ana.next() == offer
    assert team.ben.get("notes/").json() == {"next": None, "results": []}
    (note,) = team.cora.get("notes/").json()["results"]
    assert (note["text"], team.cora.member.exposures.filter(reason="note").count()) == ("I said none; right?", 1)
    for answer in (f"In “{words}”, yes.", "See case-7."):
        assert (
            team.cora.post("faq/", note=note["id"], question="Does it count?", answer=answer).json()["code"]
            == "quotes_item"
        )

    entry = team.cora.post("faq/", note=note["id"], question="Does <i>harmless</i> count?", answer="Yes.").json()
    team.cora.post("faq/", supersedes=entry["id"], question=entry["question"], answer="**Always.**")
    assert team.cora.get("notes/").json()["results"] == []
    assert [one["answer"] for one in team.judy.get("faq/").json()["results"]] == ["**Always.**"]
    page = team.ben.page("read/").text
    assert ("&lt;i&gt;harmless" in page, "<strong>Always.</strong>" in page, "I said none" in page) == (
        True,
        True,
        False,
    )
    assert team.ana.post("faq/", question="a", answer="b").status_code == 403
