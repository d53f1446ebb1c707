import random
from collections import Counter

import pytest

from apps.guidelines.models import GuidelineVersion
from apps.reads.models import Read
from apps.tasks.models import Task
from apps.workflow import publishing
from tests.guarantees.test_blind import everything_seen
from tests.support.invariants import check_tasks
from tests.support.studies import QUESTION, TEAM, Person, run_jobs

SPLIT = {"labels": ["full", "partial", "one-way", "none"], "affects": {"label": ["mutual"]}}
# For items 0 to 3: agreed on the label that is split; in conflict over it; agreed on another; in conflict over others.
ANA, BEN = ["mutual", "mutual", "none", "one-way"], ["mutual", "none", "none", "none"]


def number(offer):
    return int(offer["fields"]["clause"].split()[1])


def labels(team):
    return [(row["label"], row["method"]) for row in team.cora.export("labels")]


@pytest.fixture
def read(study):
    def make(**options):
        team = study(**{"round": {"purpose": "training"}, **options})
        team.ana.read_all(lambda offer: ANA[number(offer)])
        team.ben.read_all(lambda offer: BEN[number(offer)])
        team.judy.rule_all("one-way")
        return team

    return make


def test_a_split_redoes_only_the_reads_that_used_its_label(read):
    team = read(team=TEAM | {"cy": ["reader"]})
    price = team.cora.post("guidelines/?preview=true", change="substantive", affects=SPLIT["affects"]).json()
    assert (price["reads"], price["items"], price["worst_case"], price["hours"] > 0) == (3, 2, False, True)
    assert team.cora.publish(**SPLIT)["guideline_version"] == 2
    carried = [("none", "unanimous"), ("one-way", "adjudicated")]
    assert labels(team) == [(None, "stale"), (None, "stale"), *carried]
    assert [row["item_id"] for row in team.lyn.export("training")] == ["id-2", "id-3"]
    assert "mutual" not in {row["label"] for row in team.cora.export("reads")}
    assert team.cora.get().json()["next_best"]["text"].startswith("3 reads must be done again")

    assert team.ana.ask().json()["code"] == "guideline_changed"
    assert team.cy.catch_up().next() is None
    again = team.ana.catch_up().read_all("full")
    assert (sorted(map(number, again)), {(one["kind"], one["guideline_version"]) for one in again}) == (
        [0, 1],
        {("read", 2)},
    )
    assert list(map(number, team.ben.catch_up().read_all("full"))) == [0]
    assert [
        [one["answers"]["label"] for one in offer["reads"]].count("full") for offer in team.judy.catch_up().rule_all()
    ] == [1]
    assert labels(team) == [("full", "unanimous"), ("none", "adjudicated"), *carried]
    history = team.cora.export("reads", history=True)
    assert Counter((row["guideline_version"], row["kind"], row["status"], row["current"]) for row in history) == {
        (1, "read", "stale", False): 3,
        (1, "read", "on_time", True): 5,
        (2, "rework", "on_time", True): 3,
    }
    assert len(team.cora.export("rulings", history=True)) == 3


def test_a_reader_sees_the_same_whether_or_not_their_partners_reads_are_sent_back(study):
    def seen(slug, label):
        team = study(3, slug=slug, team=TEAM | {"ben": ["reader", "coordinator"]})
        team.ana.read_all(label)
        own = team.ben.read_all("none")
        price = team.ben.post("guidelines/?preview=true", change="substantive", affects=SPLIT["affects"]).json()
        team.ben.publish(**SPLIT)
        run_jobs()
        pages = everything_seen(team, team.ben.catch_up(), own[0]["assignment"], ("/study.toml",), skip_posts=["/"])
        wanted = [f"/api/v1/projects/{slug}/{path}" for path in ("", "recent/", "rounds/eval/closing/")]
        texts = [pages[f"GET {path}"][1] for path in wanted]
        return price, texts[0].replace(slug, ""), texts[1].count("assignment"), texts[2], team.ben.next()

    first, second = seen("aaaa", "mutual"), seen("bbbb", "one-way")
    assert first == second
    assert (first[0]["reads"], first[0]["worst_case"]) == (6, True)


def test_an_editorial_version_carries_every_read_and_counts_with_the_one_before(study):
    team = study(4)
    team.ana.read_all()
    team.cora.publish(change="editorial", text="Clearer.", note="Typos")
    assert "Typos" in team.ben.page("read/").text
    assert team.ana.catch_up().next() is None
    team.ben.catch_up().read_all()
    run_jobs()
    (version,) = team.cora.get("agreement/").json()["versions"]
    assert (version["includes"], version["questions"]["label"]["paired_items"], version["pairs_left_out"]) == (
        [1, 2],
        4,
        0,
    )


NUMBER = {"key": "cap", "type": "number"}


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"change": "editorial", "questions": [QUESTION | {"labels": ["mutual", "none"]}]}, "'one-way' is gone"),
        ({"change": "editorial", "questions": [QUESTION | {"labels": SPLIT["labels"]}]}, "'full' is new"),
        ({"change": "editorial", "questions": [QUESTION, NUMBER]}, "'cap' is new"),
        ({"change": "editorial"}, "Nothing has changed"),
        ({"change": "substantive", "text": "New rules"}, "name every label that items may leave"),
        ({"change": "substantive", "affects": {"label": ["mutal"]}}, "no label 'mutal'"),
        ({"change": "substantive", "affects": {"other": ["mutual"]}}, "no question 'other'"),
        ({"change": "substantive", "maps": {"label": {"mutual": "none"}}}, "map a label that is gone"),
    ],
)
def test_a_change_cannot_pass_for_less_than_it_is(study, said, message):
    response = study().cora.post("guidelines/", **said)
    assert (response.status_code, message in response.json()["detail"]) == (400, True)
    assert GuidelineVersion.objects.count() == 1


@pytest.mark.parametrize(
    ("said", "redone"),
    [
        ({"labels": [*QUESTION["labels"], "unclear"]}, 8),
        ({"questions": [QUESTION, NUMBER], "affects": {"label": ["none"]}}, 8),
        ({"labels": ["mutual", "none"]}, 1),
        ({"affects": {"label": ["*"]}}, 8),
    ],
    ids=["new label", "new question", "dropped label", "any answer"],
)
def test_what_the_change_forces_is_redone_whatever_is_named(read, said, redone):
    team = read()
    team.cora.publish(**said)
    assert team.cora.get().json()["rounds"][0]["reads_to_redo"] == redone
    assert len(team.cora.export("reads")) == 8 - redone
    assert redone < 8 or {method for _, method in labels(team)} == {"stale"}


def test_a_merge_maps_reads_and_rulings_and_costs_nothing(read):
    team = read()
    team.cora.publish(["covered", "none"], maps={"label": {"mutual": "covered", "one-way": "covered"}})
    assert labels(team) == [
        ("covered", "unanimous"),
        ("covered", "adjudicated"),
        ("none", "unanimous"),
        ("covered", "adjudicated"),
    ]
    assert team.ana.catch_up().next() is team.judy.catch_up().next("adjudication") is None
    assert ("mutual", "covered", 1) in {
        (row["label"], row["label_now"], row["guideline_version"]) for row in team.cora.export("reads")
    }
    team.cora.publish(["covered", "unclear"], maps={"label": {"none": "covered"}}, affects={"label": ["none"]})
    assert labels(team)[0] == ("covered", "unanimous")


def test_a_ruling_that_used_an_affected_label_is_made_again_on_the_same_reads(study):
    team = study(1)
    team.ana.decide("one-way")
    team.ben.decide("none")
    team.judy.rule_all("mutual")
    assert (
        team.cora.post("guidelines/?preview=true", change="substantive", affects=SPLIT["affects"]).json()["rulings"]
        == 1
    )
    team.cora.publish(**SPLIT)
    assert labels(team) == [(None, "open")]
    assert team.ana.catch_up().next() is None
    team.judy.catch_up().rule_all("full")
    assert labels(team) == [("full", "adjudicated")]


def test_a_merge_across_a_condition_redoes_the_reads_that_would_lack_an_answer(study):
    party = {"key": "party", "labels": ["a", "b"], "when": {"question": "label", "answer": "one-way"}}
    team = study(2, questions=[QUESTION, party], round={"reads": 1})
    team.ana.decide("mutual")
    team.ana.decide(answers={"label": "one-way", "party": "a"})
    merged = [QUESTION | {"labels": ["one-way", "none"]}, party]
    assert team.cora.publish(questions=merged, maps={"label": {"mutual": "one-way"}})["affects"] == {
        "label": ["mutual"]
    }
    assert len(team.ana.catch_up().read_all(answers={"label": "one-way", "party": "b"})) == 1


@pytest.mark.parametrize(("label", "status", "again"), [("mutual", "stale", 2), ("none", "on_time", 1)])
def test_the_item_in_hand_keeps_its_version_and_one_fetched_ahead_does_not(study, label, status, again):
    team = study(2, round={"reads": 1}, team={"cora": ["coordinator"], "ana": ["reader"]})
    in_hand, _ = team.ana.sync().json()["hand"]
    team.cora.publish(**SPLIT)
    assert team.ana.sync().json()["refused"]["code"] == "guideline_changed"
    for code in (201, 200):
        response = team.ana.answer({"assignment": in_hand}, label)
        assert (response.status_code, response.json()["status"]) == (code, status)
    assert [offer["guideline_version"] for offer in team.ana.catch_up().read_all("full")] == [2] * again
    assert Read.objects.order_by("pk").first().guideline.number == 1


def test_rework_goes_to_someone_blind_and_only_then_to_someone_exposed(study):
    team = study(1, team=TEAM | {"ana": ["reader", "coordinator"], "cy": ["reader"]})
    team.ana.decide("mutual")
    team.ben.decide("none")
    team.ana.post("checkpoint/")
    team.cora.publish(**SPLIT)
    assert team.ana.catch_up().next() is team.ben.catch_up().next() is None
    assert team.cy.catch_up().next() is not None
    team.cora.set_roles("cy")
    assert team.ana.post("checkpoint/").json()["code"] == "reads_owed"
    team.ana.decide("none")
    assert labels(team) == [("none", "unanimous")]
    assert [row["exposed"] for row in team.cora.export("reads")] == [False, True]
    run_jobs()
    reworked = team.cora.get("agreement/").json()["versions"][1]["reworked"]
    assert (reworked["items"], reworked["exposed_reads_left_out"]) == (0, 1)


def test_rework_that_nobody_can_do_is_reported_and_waits_for_a_reader(read):
    team = read()
    team.cora.publish(**SPLIT)
    team.cora.set_roles("ana")
    assert "no reader who can do them" in str(team.cora.get().json()["stuck"])
    team.cora.set_roles("cy", "reader")
    assert len(team.cy.read_all("full")) == 2


def test_a_large_change_is_finished_by_a_job_and_nothing_is_exported_meanwhile(read, monkeypatch):
    team = read()
    monkeypatch.setattr(publishing, "TASKS_AT_ONCE", 1)
    team.cora.publish(**SPLIT)
    assert (
        team.cora.get("export/labels.csv").json()["code"]
        == team.judy.catch_up().ask("adjudication").json()["code"]
        == "busy"
    )
    run_jobs()
    assert [method for _, method in labels(team)[:2]] == ["stale", "stale"]


def test_versions_are_compared_on_fresh_pairs_and_reworked_ones_stand_apart(study):
    team = study(60)
    for _ in range(20):
        team.ana.decide("mutual")
        team.ben.decide("none")
    team.ana.post("stop/")
    team.ben.post("stop/")
    team.cora.publish(**SPLIT)
    for person in (team.ana, team.ben):
        person.catch_up().read_all(lambda offer: ["none", "one-way"][number(offer) % 2])
    run_jobs()
    first, second = team.cora.get("agreement/").json()["versions"]
    pairs = [one["questions"]["label"]["paired_items"] for one in (first, second)]
    assert sum(pairs) + second["pairs_left_out"] == 60
    assert [one["questions"]["label"]["percent_agreement"]["value"] for one in (first, second)] == [0, 1]
    assert second["reworked"]["items"] == 20
    assert second["against_previous"]["label"]["percent_agreement"]["low"] > 0.5
    assert "Readers agree more under the newest version" in team.cora.page("guideline/compare/").text


def test_the_diff_between_any_two_versions_marks_the_words_that_changed(study):
    team = study()
    team.cora.publish(change="editorial", text="Decide who is **covered** <b>.")
    team.cora.publish(**SPLIT)
    sections = team.ana.get("guidelines/diff/?old=1&new=3").json()["sections"]
    marked = [(words["mark"], words["text"].strip()) for words in sections["Instructions"][0]]
    assert marked == [("same", "Decide who is"), ("removed", "**protected**."), ("added", "**covered** <b>.")]
    assert "partial" in str(sections["Questions"])
    assert "&lt;b&gt;" in team.ana.page("guideline/history/?old=1&new=3").text
    assert [one["change"] for one in team.ana.get("guidelines/").json()["results"]] == [
        "first",
        "editorial",
        "substantive",
    ]


def test_a_draft_is_published_only_at_the_revision_that_was_reviewed(study):
    cora = study().cora
    revision = cora.post("draft/", **cora.get("draft/").json() | {"text": "Mine"}).json()["revision"]
    cora.post("draft/", questions=[QUESTION], text="Theirs")
    assert cora.post("guidelines/", change="editorial", revision=revision).json()["code"] == "edited_meanwhile"
    cora.publish(change="editorial", revision=revision + 1)
    assert cora.get("guideline/").json()["text"] == "Theirs"


@pytest.mark.parametrize("seed", range(6))
def test_in_any_order_of_events_a_label_traces_to_reads_that_still_hold(study, clock, seed):
    chance, names = random.Random(seed), ["r0", "r1", "r2", "r3"]
    roles = {"cora": ["coordinator"], "judy": ["adjudicator"]} | {name: ["reader", "adjudicator"] for name in names}
    team = study(6, team=roles, round={"reads": 2 + seed % 2})
    people, offers, keys, fates = [Person(name) for name in names], [], list(QUESTION["labels"]), []

    def now(decision):
        """The model: each version is a table from a label to what becomes of it."""
        label = decision.answers["label"]
        for fate in fates[decision.guideline.number - 1 :]:
            label = label and fate.get(label, label)
        return label

    def publish():
        kind, new, (one, other) = chance.choice("eermsn"), f"new{len(fates)}", chance.sample(keys, 2)
        said, fate = {"change": "editorial", "text": new}, {}
        if kind == "r":
            said, fate = {"affects": {"label": [one]}}, {one: None}
        elif kind == "m":
            keys[keys.index(one)] = new
            fate = {one: other if len(keys) > 2 else new}
            keys[:] = [key for key in keys if key != new or fate[one] == new]
            said = {"maps": {"label": fate}}
        elif kind == "s":
            keys[keys.index(one) : keys.index(one) + 1] = [new, f"{new}b"]
            said, fate = {"affects": {"label": [one]}}, {one: None}
        elif kind == "n":
            said, fate = {}, dict.fromkeys(keys)
            keys.append(new)
        team.cora.publish(keys, **said)
        fates.append(fate)

    for _ in range(170):
        move, person = chance.random(), chance.choice([*people, team.judy])
        if move < 0.42:
            response = person.ask(chance.choice(["read", "read", "adjudication"]))
            if response.status_code == 200:
                offers.append((person, response.json()))
            elif response.status_code == 409:
                person.catch_up()
        elif move < 0.86 and offers:
            person, offer = chance.choice(offers[-5:] if chance.random() < 0.8 else offers)
            more = {"supersedes": offer.get("id"), "cause": "guideline" if "reads" in offer else None}
            label = chance.choice(offer["questions"][0]["labels"][:3])["key"]
            response = person.answer(offer, label, guideline_version=offer["guideline_version"], **more)
            assert response.status_code in (200, 201, 409), response.content
            offer.update(response.json())
        elif move < 0.9:
            person.post("stop/")
        elif move < 0.94:
            clock.shift(1900)
        elif move < 0.96:
            team.cora.post("rounds/eval/readers/", readers=[f"{name}@example.org" for name in chance.sample(names, 3)])
        else:
            publish()
        check_tasks(now)
    clock.shift(1900)
    team.cora.post("rounds/eval/readers/", readers=[])
    for person in people:
        person.catch_up().read_all(keys[0])
    team.judy.catch_up().rule_all(keys[1])
    check_tasks(now)
    assert len(fates) > 1
    assert set(Task.objects.values_list("state", flat=True)) == {"resolved"}
    assert {label for label, _ in labels(team)} <= set(keys)


def test_a_label_that_is_renamed_and_redefined_can_be_named_by_its_new_key(read):
    said = {"maps": {"label": {"one-way": "single"}}, "affects": {"label": ["single"]}}
    assert read().cora.publish(["mutual", "single", "none"], **said)["affects"] == {"label": ["one-way"]}


def test_a_rename_leaves_a_conflict_with_the_adjudicator_who_has_it(study):
    team = study(1)
    team.ana.decide("mutual")
    team.ben.decide("one-way")
    offer = team.judy.next("adjudication")
    team.cora.publish(["mutual", "single", "none"], maps={"label": {"one-way": "single"}})
    assert team.judy.answer(offer, "one-way", cause="ambiguity").json()["status"] == "on_time"
    assert labels(team) == [("single", "adjudicated")]


def test_a_conflict_that_a_new_tolerance_opens_gets_a_ruling(study):
    cap = NUMBER | {"when": {"question": "label", "answer": "mutual"}, "tolerance": 5}
    questions = [QUESTION, {"key": "other", "labels": ["a", "b"]}, cap]
    team = study(1, questions=questions)
    team.ana.decide(answers={"label": "mutual", "other": "a", "cap": 10})
    team.ben.decide(answers={"label": "mutual", "other": "b", "cap": 14})
    team.judy.rule_all(answers={"other": "a"})
    team.cora.publish(questions=[*questions[:2], cap | {"tolerance": 0}])
    assert [question["key"] for question in team.judy.catch_up().next("adjudication")["questions"]] == ["other", "cap"]


def test_rework_is_done_blind_and_under_the_new_version(study):
    team = study(1, team=TEAM | {"ana": ["reader", "coordinator"]})
    team.ana.decide("mutual")
    team.ben.decide("none")
    team.cora.publish(**SPLIT)
    team.cora.post("rounds/eval/pause/")
    assert team.ana.post("checkpoint/").json()["code"] == "reads_owed"
    team.cora.post("rounds/eval/resume/")
    assert team.ana.answer(team.ana.catch_up().next(), "none", guideline_version=1).status_code == 400
