"""What describes a release's tables: the guideline's versions, the Croissant file and the data card."""

import re
from pathlib import Path
from typing import Any

from django.template.loader import render_to_string

from apps.guidelines.actions import Content
from apps.releases.contents.snapshot import Snapshot
from apps.releases.contents.tables import ABOUT, Written
from doubleread.manifests import as_json, described

NOT_RECORDED = "Not recorded."
DATA_TYPES = {"whole": "sc:Integer", "number": "sc:Float", "boolean": "sc:Boolean"}
CROISSANT_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace samplingRate separator source subField transform"
)
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in CROISSANT_TERMS.split()},
}


def guidelines(snapshot: Snapshot) -> dict[str, Any]:
    versions = snapshot.project.guidelines.filter(number__lte=snapshot.guideline.number).order_by("number")
    entries = snapshot.project.faq.filter(guideline__in=versions, published_at__lte=snapshot.sight.until)
    return {
        "versions": [
            {"version": one.number, "means_the_same_as": one.meaning, "published_at": one.published_at.isoformat()}
            | {"note": one.note, **Content.of(one).model_dump(mode="json", exclude={"examples": {"__all__": {"item"}}})}
            | (one.effect.model_dump(include={"redo_all", "affects", "maps"}) if one.effect else {})
            for one in versions
        ],
        "faq": [
            {"id": one.pk, "question": one.question, "answer": one.answer, "supersedes": one.supersedes_id}
            | {"guideline_version": one.guideline.number, "published_at": one.published_at.isoformat()}
            for one in entries.select_related("guideline").order_by("pk")
        ],
    }


def _record_set(name: str, table: Written) -> dict[str, Any]:
    fields = [
        {
            "@type": "cr:Field",
            # Croissant allows few characters in an id.
            "@id": f"{name}/{column if re.fullmatch(r'[A-Za-z][A-Za-z0-9_]*', column) else f'_{place}'}",
            "name": column,
            **({"description": "As JSON text."} if kind == "json" else {}),
            "dataType": DATA_TYPES.get(kind, "sc:Text"),
            "source": {"fileObject": {"@id": f"{name}.parquet"}, "extract": {"column": column}},
        }
        for place, (column, kind) in enumerate(table["kinds"].items(), 1)
    ]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "description": ABOUT[name], "field": fields}


def croissant(facts: dict[str, Any], folder: Path, tables: dict[str, Written]) -> dict[str, Any]:
    project, round, said = facts["project"], facts["round"], facts["said"]

    def words(part: str) -> str:
        return " ".join(render_to_string("releases/in_words.txt", facts | {"part": part}).split()) or NOT_RECORDED

    files = [
        {"@type": "cr:FileObject", "@id": path.name, "name": path.name, "contentUrl": path.name}
        | {"encodingFormat": "application/x-parquet", "sha256": described(path)["sha256"]}
        for path in (folder / f"{name}.parquet" for name in tables)
    ]
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"{project.slug}-{round.slug}",
        "description": words("description"),
        "version": f"{facts['number']}.0.0",
        "datePublished": facts["at"].date().isoformat(),
        "license": said.licence or NOT_RECORDED,
        "citeAs": f"{project.name}, round {round.slug}, release {facts['number']} ({facts['at']:%Y}).",
        "rai:dataCollection": said.origin or NOT_RECORDED,
        "rai:dataAnnotationProtocol": words("protocol"),
        "rai:dataAnnotationPlatform": f"Doubleread {facts['software']}",
        "rai:dataAnnotationAnalysis": words("analysis"),
        "rai:annotationsPerItem": words("reads"),
        "rai:annotatorDemographics": words("people"),
        "rai:personalSensitiveInformation": said.deidentification or NOT_RECORDED,
        "rai:dataUseCases": said.permitted_uses or NOT_RECORDED,
        "rai:dataLimitations": words("limits"),
        "distribution": files,
        "recordSet": [_record_set(name, table) for name, table in tables.items() if table["rows"]],
    }


def write_metadata(snapshot: Snapshot, facts: dict[str, Any], folder: Path, tables: dict[str, Written]) -> None:
    (folder / "guidelines.json").write_bytes(as_json(guidelines(snapshot)))
    (folder / "croissant.json").write_bytes(as_json(described_as := croissant(facts, folder, tables)))
    listed = [{"name": name, "about": ABOUT[name], **table} for name, table in tables.items()]
    card = {name.removeprefix("rai:"): value for name, value in described_as.items()} | {"tables": listed}
    (folder / "README.md").write_bytes(render_to_string("releases/card.md", facts | card).encode())
