"""The demo's image study: drawn pictures, and simulated readers who know where the drawing put each cell."""

import random
import shutil
from math import cos, sin
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image, ImageDraw, ImageFilter

from apps.core.db import write
from apps.metrics.jobs import compute
from apps.metrics.models import Summary
from apps.projects.models import Project
from apps.reads import visibility
from apps.reads.actions import Answer
from apps.reads.models import Channel
from apps.studies.loading import load_study
from apps.tasks.models import Assignment
from apps.tasks.queries import Queue
from apps.workflow import work

PICTURES, WIDTH, HEIGHT, PITCH, BOX = 24, 960, 640, 80, 56


def _draw(path: Path) -> list[dict[str, Any]]:
    """Gives a box for each cell that stands out."""
    chance, picture, boxes = random.Random(path.name), Image.new("RGB", (WIDTH, HEIGHT), "#f1d3e0"), []
    pen = ImageDraw.Draw(picture)
    corners = [(x, y) for x in range(0, WIDTH, PITCH) for y in range(0, HEIGHT, PITCH)]
    odd = {
        corner: chance.choice(["dividing", "dividing", "dead"])
        for corner in chance.sample(corners, chance.randint(1, 4))
    }
    for corner in corners:
        (x, y), turn = (edge + PITCH // 2 + chance.randint(-10, 10) for edge in corner), chance.uniform(0, 3.14)
        pen.circle((x, y), chance.randint(28, 36), "#e5b0cb", "#d597b9", 2)
        if odd.get(corner) == "dividing":
            for side in (-12, 12):
                pen.circle((x + side * cos(turn), y + side * sin(turn)), 10, "#472a72")
        elif corner in odd:
            pen.circle((x, y), 15, "#2b1745", "#fbeff5", 6)
        else:
            pen.circle((x, y), chance.randint(10, 15), chance.choice(["#9a73b5", "#8b65ab", "#a982bf"]))
        if corner in odd:
            boxes.append({"label": odd[corner], "x": x - BOX // 2, "y": y - BOX // 2, "width": BOX, "height": BOX})
    picture.filter(ImageFilter.GaussianBlur(1.2)).save(path, quality=90)
    return boxes


def _seen(boxes: list[dict[str, Any]], chance: random.Random) -> list[dict[str, Any]]:
    return [
        box
        | {side: box[side] + chance.randint(0, 5) for side in ("x", "y")}
        | {side: box[side] - chance.randint(5, 9) for side in ("width", "height")}
        | ({"label": "dead"} if chance.random() < 0.12 else {})
        for box in boxes
        if chance.random() < 0.9
    ]


@write()
def picture_project() -> None:
    if Project.objects.filter(slug="pictures").exists():
        return
    with TemporaryDirectory() as folder:
        Path(folder, "pictures").mkdir()
        drawn = {name: _draw(Path(folder, "pictures", name)) for name in (f"{n:02}.jpg" for n in range(PICTURES))}
        project = load_study(Path(shutil.copy(Path(__file__).with_name("pictures.toml"), folder)), simulated=True)
    for reader in project.members.filter(reader=True).order_by("pk"):
        for _ in range(PICTURES * 2 // 3):
            for pk in work.take(reader, Queue.READ, 1).assignments:
                name = Assignment.objects.get(pk=pk).task.item.external_id
                chance = random.Random(f"{reader.user.email} {name}")
                answer = Answer(answers={"cells": _seen(drawn[name], chance)}, seconds=chance.uniform(8, 25))
                work.answer(reader, pk, answer, Channel.SIMULATION)
        work.stop(reader)
    compute(visibility.everything(project), *Summary.Topic)
