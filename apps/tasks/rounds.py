"""Opening a round: its protocol, and the recorded random draw of its items."""

import secrets
from array import array
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from django.db.models import Exists, OuterRef, Value
from pydantic import Field, StrictInt

from apps.audit.actions import record
from apps.core.db import batches, write
from apps.core.errors import Invalid
from apps.core.shapes import Name, Shape, Slug
from apps.items.actions import as_text
from apps.projects.actions import lock_project
from apps.projects.models import Project
from apps.tasks.models import Round, Task
from apps.tasks.seal import seal, unsealed_items, used_digests
from doubleread import sampling
from doubleread.tables import Spellings

MAX_STRATA = 1000


class Plan(Shape):
    slug: Slug
    purpose: Literal["calibration", "evaluation", "training"] = "evaluation"
    size: Annotated[StrictInt, Field(ge=1)] | None = None
    stratify: Name | None = None
    allocation: Literal["proportional", "equal"] = "proportional"
    seed: Name | StrictInt | None = None
    reads: Annotated[StrictInt, Field(ge=1, le=100)] = 2
    rationale: Literal["always", "hard", "optional"] = "always"
    settle: Literal["adjudicator"] = "adjudicator"


@dataclass
class Pool:
    """The items that a round may draw, as compact columns: there may be millions."""

    ids: "array[int]" = field(default_factory=lambda: array("q"))
    strata: "array[int]" = field(default_factory=lambda: array("q"))
    lots: bytearray = field(default_factory=bytearray)
    names: dict[str, int] = field(default_factory=dict)


@write()
def open_round(project: Project, plan: Plan, *, actor_id: int | None) -> Round:
    lock_project(project.pk)
    seed = secrets.token_hex(8) if plan.seed is None else str(plan.seed)
    pool = _pool(project, plan, seed)
    size = plan.size or len(pool.ids)
    _check_size(project, plan, size, pool)

    names = sorted(pool.names)  # so that the order of the file's rows decides nothing
    strata = np.argsort([pool.names[name] for name in names])[pool.strata]
    populations = np.bincount(strata).tolist()
    sizes = sampling.allocate(size, populations, equal=plan.allocation == "equal")
    round = project.rounds.create(
        **plan.model_dump(exclude={"size", "seed", "stratify"}),
        seed=seed,
        size=size,
        stratify=plan.stratify or "",
        strata=[{"name": name, "population": populations[n], "size": sizes[n]} for n, name in enumerate(names)],
    )
    drawn = sampling.draw(bytes(pool.lots), strata, sizes)
    tasks = (
        Task(
            round=round,
            item_id=pool.ids[index],
            stratum=(stratum := int(strata[index])),
            probability=sizes[stratum] / populations[stratum],
            position=int(place) + 1,
            reads_wanted=plan.reads,
            open_slots=plan.reads,
        )
        # Stored in the items' order, which exports follow.
        for place, index in zip(np.argsort(drawn), np.sort(drawn), strict=True)
    )
    for batch in batches(tasks):
        Task.objects.bulk_create(batch)
    if round.sealed:
        seal(round)
    record("round.opened", actor_id, project.pk, round=round.pk, purpose=round.purpose, tasks=size)
    return round


def _pool(project: Project, plan: Plan, seed: str) -> Pool:
    sealing = plan.purpose == "evaluation"
    items = project.items.all() if sealing else unsealed_items(project.pk)
    used = used_digests(project.pk) if sealing else set()
    free = items.filter(~Exists(Task.objects.filter(item=OuterRef("pk")))).order_by("pk")
    rows = free.values_list("pk", "external_id", "group", "fingerprint", "content" if plan.stratify else Value(0))
    pool, spellings = Pool(), Spellings()
    for pk, external_id, group, fingerprint, content in rows.iterator():
        if group in used or fingerprint in used:
            continue
        name = spellings.of(as_text(content.get(plan.stratify))) if plan.stratify else ""
        pool.ids.append(pk)
        pool.strata.append(pool.names.setdefault(name, len(pool.names)))
        pool.lots += sampling.lots(seed, external_id)
        if len(pool.names) > MAX_STRATA:
            raise Invalid("draw", f"{plan.stratify} has more than {MAX_STRATA:,} values, too many to stratify by")
    return pool


def _check_size(project: Project, plan: Plan, size: int, pool: Pool) -> None:
    if not pool.ids or size > len(pool.ids):
        drawn = Task.objects.filter(round__project=project).count()
        held_back = project.items.count() - drawn - len(pool.ids)
        cause = f"the size is {size:,}, but only {len(pool.ids):,} items are free" if pool.ids else "no item is free"
        if drawn:
            cause += f"; other rounds hold {drawn:,}"
        if held_back:
            cause += f", and {held_back:,} share a group or their content with an item across the seal"
        raise Invalid("draw", cause)
    if size < len(pool.names):
        raise Invalid("draw", f"{size:,} items cannot cover the {len(pool.names):,} values of {plan.stratify}")
