"""The demo's assisted round: a simulated model, and a simulated reader whom it sways."""

import csv
import random
import shutil
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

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

HERE, READS, MODEL_RIGHT, SWAYED = Path(__file__).parent, 140, 0.65, 0.6
SUGGESTIONS = {"file": "predictions.csv", "model": "Simulated model", "control": 0.4, "reference": "label"}


def _write_study(folder: Path) -> Path:
    """The first study's clauses and guideline, as one training round."""
    study = tomllib.loads((HERE / "study.toml").read_text(encoding="utf-8"))
    study |= {"slug": "assisted", "name": "Indemnity review, with suggestions", "budget": {}}
    study["items"]["leave_out"].remove("label")
    study["rounds"] = [
        {
            "slug": "training",
            "purpose": "training",
            "reads": 1,
            "rationale": "optional",
            "seed": 1,
            "suggestions": SUGGESTIONS,
        }
    ]
    for name in ("clauses.csv", "guideline.md"):
        shutil.copy(HERE / name, folder)
    chance, labels = random.Random(0), [label["key"] for label in study["guideline"]["questions"][0]["labels"]]
    with (
        (HERE / "clauses.csv").open(encoding="utf-8", newline="") as clauses,
        (folder / "predictions.csv").open("w", newline="") as file,
    ):
        (writer := csv.writer(file)).writerow(["item_id", "label", "confidence"])
        for clause in csv.DictReader(clauses):
            right = chance.random() < MODEL_RIGHT
            label = clause["label"] if right else chance.choice([one for one in labels if one != clause["label"]])
            writer.writerow([clause["clause_id"], label, round(chance.uniform(0.6 if right else 0.4, 0.95), 2)])
    (folder / "study.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    return folder / "study.toml"


@write()
def assisted_project() -> None:
    if Project.objects.filter(slug="assisted").exists():
        return
    with TemporaryDirectory() as folder:
        project, chance = load_study(_write_study(Path(folder)), simulated=True), random.Random(0)
    reader = project.members.filter(reader=True).latest("pk")
    for _ in range(READS):
        for offer in work.take(reader, Queue.READ, 1).offers:
            answers = {"label": Assignment.objects.get(pk=offer.assignment).task.item.content["label"]}
            answers = offer.suggestion["answers"] if offer.suggestion and chance.random() < SWAYED else answers
            seconds = chance.lognormvariate(3.1 if offer.suggestion else 3.4, 0.3)
            work.answer(reader, offer.assignment, Answer(answers=answers, seconds=seconds), Channel.SIMULATION)
    work.stop(reader)
    compute(visibility.everything(project), *Summary.Topic)
