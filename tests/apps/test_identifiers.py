import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doubleread import identifiers
from tests.support.routes import every_path, visit
from tests.support.studies import run_jobs

FOUND = {
    "email": ["jo.o'neil+x@mail.example.org", "zoë@example.de"],
    "phone": ["(555) 010-0199", "555.010.0199", "+44 20 7946 0958", "020 7946 0958", "01 23 45 67 89", "+15550100199"],
    "date": [
        "2024-03-31",
        "31/03/2024",
        "3/1/24",
        "31.03.24",
        "March 3rd, 2024",
        "3 May 2024",
        "31-Mar-24",
        "June 2020",
    ],
    "record": ["MRN: 48213", "Patient ID 00123", "078-05-1120", "A1234567", "S24-123456", "48213377"],
}
HARMLESS = [
    "clause 4.2.10",
    "p = 0.000012345",
    "$1500000",
    "1,250,000",
    "it may 2 be",
    "120/80 mmHg",
    "in 2019",
    "5-10 mg",
]


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind in FOUND for text in FOUND[kind]])
def test_an_identifier_is_found_whole(kind, text):
    assert list(identifiers.find(f"See {text}, then go on.")) == [(kind, 4, 4 + len(text))]


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_numbers_are_left_alone(text):
    assert list(identifiers.find(f"See {text}, then go on.")) == []


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([text for texts in FOUND.values() for text in texts]), st.integers(0, 60))))
def test_a_mask_keeps_the_length_and_hides_every_one_however_far_apart(parts):
    text = "".join(f"{identifier}, and {'word ' * gap}" for identifier, gap in parts)
    masked = identifiers.mask(text, list(FOUND))
    assert masked == "".join(f"{'█' * len(identifier)}, and {'word ' * gap}" for identifier, gap in parts)


def test_the_check_warns_before_a_round_and_a_mask_holds_wherever_experts_look(empty):
    team, secret = empty, "jo@hospital.example"
    rows = [{"item_id": n, "clause": f"Mail {secret} on 2024-03-0{n}", "hidden": "555-010-0199"} for n in range(1, 4)]
    team.cora.import_items(rows[:2], columns={"reader": ["clause"]})
    report = team.cora.get("identifiers/").json()
    assert [(one["kind"], one["items"]) for one in report["findings"]] == [("date", 2), ("email", 2)]
    assert (report["findings"][1]["examples"][0]["text"], "not de-identification" in report["caveat"]) == (secret, True)
    assert "dates, e-mail addresses" in team.cora.post("rounds/", slug="eval").json()["detail"]
    assert len(team.cora.items("identifier=email")) == 2

    team.cora.post("identifiers/", mask={"clause": ["email"]})
    team.cora.import_items(rows)
    team.cora.open_round("train", purpose="training")
    offers = team.ana.read_all("none")
    team.ben.read_all()
    assert sorted(offer["fields"]["clause"] for offer in offers)[2] == f"Mail {'█' * len(secret)} on 2024-03-03"
    assert secret not in team.judy.sync("adjudication").text + str(team.judy.rule_all())
    run_jobs()
    assert len(team.lyn.export("training")) == 3
    team.cora.set_roles("ana", "reader", "coordinator")
    for person in (team.ana, team.lyn):
        paths = every_path(team, offers[0]["assignment"])
        assert [name for name, _, text in visit(person, paths) if secret in text] == []
    assert secret in team.cora.items()[0]["fields"]["clause"]
