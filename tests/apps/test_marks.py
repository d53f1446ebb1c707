import json

import pytest

from doubleread.errors import InputError
from tests.support.media import BOXES, SCAN, SPANS, picture, rows, upright
from tests.support.routes import every_path, visit
from tests.support.studies import QUESTION, run_jobs


def span(start, end, label="party"):
    return {"label": label, "start": start, "end": end}


def box(x, y, size=40, label="nodule"):
    return {"label": label, "x": x, "y": y, "width": size, "height": size}


def mark(person, *marks, kind="read", **more):
    return person.decide(kind=kind, answers={"found": list(marks)}, **more)


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ([span(0, 14)], "has 13 characters"),
        ([span(3, 3)], "end after"),
        ([span(-1, 3)], "start"),
        ([span(0, 3, "x")], "choose from"),
        ([box(0, 0)], "no such key"),
        ("party", "list"),
        ([span(0, 1)] * 301, "300"),
    ],
)
def test_a_span_must_lie_on_the_text(study, marks, cause):
    ana = study(1, questions=[SPANS]).ana
    assert cause in ana.answer(ana.next(), answers={"found": marks}).json()["detail"]


def test_a_box_must_lie_on_the_upright_picture(study, tmp_path):
    ana = study(rows(picture(tmp_path / "a.jpg", 6).name), columns=SCAN, questions=[BOXES]).ana
    offer = ana.next()
    given = [box(0, 161), box(0, 0) | {"slice": 2}, box(260, 160)]
    assert [ana.answer(offer, answers={"found": [one]}).status_code for one in given] == [400, 400, 201]


def test_marks_need_a_field_that_can_take_them(study):
    with pytest.raises(InputError, match="readers see no media field"):
        study(questions=[BOXES])
    with pytest.raises(InputError, match="no plain text field 'outcome'"):
        study(questions=[SPANS | {"field": "outcome"}])


@pytest.mark.parametrize(
    ("other", "label"),
    [
        ([span(9, 13, "duty"), span(0, 4)], [span(0, 6), span(9, 13, "duty")]),
        ([span(0, 2), span(9, 13, "duty")], None),
        ([span(0, 6), span(9, 13)], None),
        ([span(0, 6)], None),
        ([], None),
    ],
)
def test_answers_agree_when_every_mark_has_its_match(study, other, label):
    team = study(1, questions=[SPANS])
    mark(team.ana, span(0, 6), span(9, 13, "duty")), mark(team.ben, *other)
    assert [(row["label"], row["method"]) for row in team.cora.export("labels")] == [
        (label, "unanimous" if label else "open")
    ]


def test_evidence_for_a_choice_is_optional_never_conflicts_and_is_quoted_to_the_adjudicator(study):
    team = study(2, questions=[QUESTION, {"key": "why", "type": "spans", "supports": "label"}])
    team.ana.read_all(answers={"label": "mutual", "why": [{"start": 0, "end": 6}]})
    team.ben.decide("mutual"), team.ben.decide("none")
    assert sorted(row["method"] for row in team.cora.export("labels")) == ["open", "unanimous"]
    assert [row["label"] for row in team.cora.export("reads") if row["question"] == "why"] == [
        [span(0, 6, "evidence")]
    ] * 2
    assert "“Clause”" in team.judy.sync("adjudication").json()["cards"][0]


def test_a_rename_carries_marks_a_split_redoes_them_and_a_new_threshold_counts_again(study):
    team = study(2, questions=[SPANS])
    first, second = mark(team.ana, span(0, 6)), mark(team.ana, span(0, 6, "duty"))
    for _ in range(2):
        label = "party" if team.ben.next()["fields"] == first["fields"] else "duty"
        mark(team.ben, span(0, 2, label))
    changed = SPANS | {"labels": ["side", "duty", "right"], "overlap": 0.3}
    team.cora.publish(questions=[changed], maps={"found": {"party": "side"}}, affects={"found": ["duty"]})
    run_jobs()
    labels = {row["method"]: row["label"] for row in team.cora.export("labels")}
    assert labels == {"unanimous": [span(0, 6, "side")], "stale": None}
    assert team.ana.catch_up().next()["fields"] == second["fields"]


def test_from_boxes_through_a_ruling_to_agreement_and_coco(study, tmp_path):
    names = [picture(tmp_path / f"{n}.png", image=upright(300 + n)).name for n in range(3)]
    team = study(rows(*names), columns=SCAN, questions=[BOXES])
    said = {"ana": [[box(0, 0), box(100, 100)], [box(0, 0)], []], "ben": [[box(0, 10)], [box(0, 0, label="mass")], []]}
    for name, marks in said.items():
        while offer := getattr(team, name).next():
            mark(getattr(team, name), *marks[offer["fields"]["scan"]["width"] - 300])
    while mark(team.judy, box(5, 6, 7, "mass"), kind="adjudication", cause="ambiguity"):
        pass
    run_jobs()
    found = team.cora.get("agreement/").json()["versions"][0]["marks"]["found"]
    assert [found[name]["value"] for name in ("matched_f1", "located_f1", "mean_overlap")] == pytest.approx(
        [0.4, 0.8, 0.8]
    )
    assert found["matrix"] == [[2, 1, 1], [1, 0, 0], [1, 0, 0]]

    coco = json.loads(team.cora.get(f"releases/{team.cora.release().pk}/coco.json").getvalue())
    images, kinds = ({one["id"]: one for one in coco[name]} for name in ("images", "categories"))
    assert sorted((one["file_name"], one["width"]) for one in images.values()) == [
        ("0.png", 300),
        ("1.png", 301),
        ("2.png", 302),
    ]
    boxes = [
        (images[one["image_id"]]["file_name"], kinds[one["category_id"]]["name"], one["bbox"])
        for one in coco["annotations"]
    ]
    assert sorted(boxes) == [(name, "mass", [5, 6, 7, 7]) for name in names[:2]]
    assert "Not marked" in team.cora.page("agreement/").text
    assert [
        name for name, status, _ in visit(team.cora, every_path(team, team.cora.user.public_id)) if status == 500
    ] == []
