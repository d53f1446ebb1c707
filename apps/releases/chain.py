"""A hash chain over a project's history. A job adds to it, so a decision never waits for it.

The fields and their spelling here are a stored format: changing them would fail every earlier link.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any
from uuid import UUID

from django.db import IntegrityError, connection
from django.db.models import F, Max, QuerySet

from apps.adjudication.models import LabelOfRecord, Ruling
from apps.audit.models import Event
from apps.core.db import write
from apps.guidelines.models import FaqEntry, GuidelineVersion
from apps.jobs.actions import enqueue
from apps.projects.models import LOADING, Member, Project
from apps.reads.actions import digest_of
from apps.reads.models import Exposure, Read
from apps.releases.models import Link, Release, Scoring, Signature

LONGEST_CHANGE = timedelta(hours=1)  # from an event's time until it commits
PAGE = 5000
DECISION = (
    "member__user assignment task task__item__external_id round kind supersedes status answers unsure text text_digest "
    "guideline session seconds waited into_session device channel key created_at"
)
# The first field says whose a row is.
TABLES: dict[str, tuple[Any, str]] = {
    "events": (Event, "project_id at action actor_id data blinded"),
    "reads": (Read, f"member {DECISION} exposed"),
    "rulings": (Ruling, f"member {DECISION} cause"),
    "labels": (LabelOfRecord, "guideline task question label method votes source reads rulings created_at"),
    "exposures": (Exposure, "member item round reason at"),
    "guidelines": (
        GuidelineVersion,
        "project_id number meaning text questions_json worked note effects_json published_at",
    ),
    "FAQ entries": (FaqEntry, "project_id guideline question answer supersedes published_at"),
    "signatures": (Signature, "member release name meaning manifest_sha256 at"),
    "scorings": (Scoring, "release member model question predictions result telling at"),
}


def _as_text(value: datetime | UUID | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value) if isinstance(value, UUID) else value.hex()


_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_as_text).encode


def _rows(project_id: int, name: str) -> QuerySet[Any]:
    model, fields = TABLES[name]
    owners: Any = {
        "project_id": [project_id],
        "member": Member.objects.filter(project=project_id).values("pk"),
        "guideline": GuidelineVersion.objects.filter(project=project_id).values("pk"),
        "release": Release.objects.filter(round__project=project_id).values("pk"),
    }
    # Adding zero keeps the planner to the range of ids, and off an index of everything that the project has.
    owner = fields.split()[0]
    return model.objects.alias(owner=F(owner) + 0).filter(owner__in=owners[owner]).order_by("pk")  # type: ignore[no-any-return]


def _digest(rows: QuerySet[Any], name: str, after: int, last: int) -> str:
    digest = sha256()
    for start in range(after, last, PAGE):
        page = rows.filter(pk__gt=start, pk__lte=min(start + PAGE, last)).values_list("pk", *TABLES[name][1].split())
        digest.update("".join(map(_canonical, page)).encode())
    return digest.hexdigest()


def _linked(before: str, tables: dict[str, list[Any]]) -> str:
    return sha256(_canonical([before, tables]).encode()).hexdigest()


def _settled_ends() -> dict[str, int]:
    """Ids below which no row can still appear. On PostgreSQL, an open transaction may hold a smaller one."""
    ends = {name: model.objects.aggregate(last=Max("pk", default=0))["last"] for name, (model, _) in TABLES.items()}
    writers: set[tuple[str]] | None = None
    while connection.vendor == "postgresql" and writers != set():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' AND pid <> pg_backend_pid() "
                "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            )
            writers = set(cursor.fetchall()) & writers if writers else set(cursor.fetchall())
        time.sleep(0.01 * bool(writers))
    return ends


def head(project_id: int) -> Link | None:
    return Link.objects.filter(project=project_id).order_by("number").last()


def sweep(_: int) -> None:
    """A job, each minute. Every change has an event, so a project with no new one has nothing to link."""
    for project_id in Project.objects.exclude(slug__startswith=LOADING).values_list("pk", flat=True):
        last, events = head(project_id), Event.objects.filter(project_id=project_id)
        if last:
            events = (
                events.filter(at__gt=last.at - LONGEST_CHANGE)
                .alias(n=F("pk") + 0)
                .filter(n__gt=last.tables["events"][0])
            )
        if events.exists():
            enqueue(extend, project_id)


def extend(project_id: int) -> None:
    """Link all that the project has gained."""
    while True:
        last, ends = head(project_id), _settled_ends()
        before = {name: last.tables.get(name, [0])[0] if last else 0 for name in TABLES}
        tables = {
            name: [max(end, before[name]), _digest(_rows(project_id, name), name, before[name], end)]
            for name, end in ends.items()
        }
        if last and all(digest == sha256().hexdigest() for _, digest in tables.values()):
            return
        with suppress(IntegrityError), write():  # another has added one meanwhile
            number, digest = (last.number + 1, last.digest) if last else (1, "")
            Link.objects.create(project_id=project_id, number=number, tables=tables, digest=_linked(digest, tables))
            return


def faults(project_id: int, pinned: dict[str, Any] | None = None) -> Iterator[str]:
    """What no longer matches the chain. `pinned` is a `link` and its `digest`, from a manifest."""
    digest, ends, found = "", dict.fromkeys(TABLES, 0), False
    rows = {name: _rows(project_id, name) for name in TABLES}
    for expected, link in enumerate(Link.objects.filter(project=project_id).order_by("number"), 1):
        if (link.number, link.digest) != (expected, _linked(digest, link.tables)):
            yield f"link {link.number} of the audit log does not follow from the one before"
        for name, (end, stored) in link.tables.items():
            if name not in TABLES or _digest(rows[name], name, ends[name], end) != stored:
                yield f"the {name} with ids from {ends.get(name, 0) + 1} to {end} have been changed or deleted"
            ends[name] = end
        digest, found = link.digest, found or pinned == {"link": link.number, "digest": link.digest}
    if pinned and not found:
        yield "the audit log no longer holds the digest that the manifest gives"
    for name in ("reads", "rulings"):
        yield from _reworded(rows[name], name)


def _reworded(decisions: QuerySet[Any], name: str) -> Iterator[str]:
    fields = ("pk", "text_digest", "text__salt", "text__rationale", "text__answers")
    last = decisions.model.objects.aggregate(last=Max("pk", default=0))["last"]
    for start in range(0, last, PAGE):
        page = decisions.filter(pk__gt=start, pk__lte=start + PAGE)
        unlike = {pk: words for pk, stored, *words in page.values_list(*fields) if digest_of(*words) != stored}
        erased = set(page.filter(task__item__erased=True).values_list("pk", flat=True)) if unlike else set()
        for pk in (pk for pk, words in unlike.items() if any(words) or pk not in erased):
            yield f"the words of {name[:-1]} {pk} have been changed"
