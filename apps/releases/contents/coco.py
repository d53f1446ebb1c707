"""The labels of record of each question with boxes, as a COCO file."""

import json
from itertools import count
from pathlib import Path
from typing import Any

from apps.guidelines.questions import Marks
from apps.items import media
from apps.items.fields import Field
from apps.releases.contents.snapshot import Snapshot
from apps.releases.contents.tables import read_back
from apps.releases.pages import pages
from apps.tasks.marks import field_for
from apps.tasks.models import Task


def _coco(snapshot: Snapshot, question: Marks, field: Field, folder: Path) -> dict[str, Any]:
    """An item with no label is left out, since it would pass for one with nothing in it."""
    labels = {row["item_id"]: row["label"] for row in read_back(folder, "labels") if row["question"] == question.key}
    kinds, images, boxes, ids = dict(zip(question.names, count(1))), list[Any](), list[Any](), count(1)
    for tasks in pages(snapshot.sight, Task.objects.filter(position__lte=snapshot.round.size), content=True):
        for task in tasks.values():
            about = media.medium(task.content or {}, field.name)
            if labels.get(task.item_id) is None or task.excluded_because or not about or about["kind"] != "picture":
                continue
            same = {"file_name": field.exported(task.content or {}), "width": about["width"], "height": about["height"]}
            for mark in labels[task.item_id]:
                box = [mark[name] for name in ("x", "y", "width", "height")]
                where = {"image_id": len(images) + mark.get("slice", 1), "category_id": kinds[mark["label"]]}
                boxes.append({"id": next(ids), **where, "bbox": box, "area": box[2] * box[3], "iscrowd": 0})
            for number in range(1, about["frames"] + 1):
                images.append({"id": len(images) + 1, **same, "item_id": task.item_id, "slice": number})
    return {
        "info": {"description": f"The question {question.key!r}. Boxes are in pixels of the upright image."},
        "categories": [{"id": number, "name": key} for key, number in kinds.items()],
        "images": images,
        "annotations": boxes,
    }


def write_coco(snapshot: Snapshot, folder: Path) -> None:
    asked = (
        one for one in snapshot.guideline.questions if isinstance(one, Marks) and one.type == "boxes" and one.compared
    )
    for number, question in enumerate(asked, 1):
        if field := field_for(question, snapshot.fields):
            with (folder / f"coco{f'-{number}' * (number > 1)}.json").open("w", encoding="utf-8") as file:
                json.dump(_coco(snapshot, question, field, folder), file, ensure_ascii=False)
