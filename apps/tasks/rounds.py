"""Opening a round: its protocol, and the recorded random draw of its items."""

import re
import secrets
from array import array
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil
from typing import Annotated, Literal, Self

import numpy as np
from django.db.models import Exists, OuterRef, Value
from pydantic import BeforeValidator, Field, StrictInt, field_validator, model_validator

from apps.audit.actions import record
from apps.core.db import batches, write
from apps.core.errors import Invalid
from apps.core.shapes import Name, Shape, Slug
from apps.items.evidence import as_text
from apps.projects.actions import lock_project
from apps.projects.models import Project
from apps.tasks.models import Round, Task
from apps.tasks.seal import seal, unsealed_items, used_digests
from doubleread import sampling
from doubleread.tables import Spellings

MAX_STRATA = 1000


class Plan(Shape):
    slug: Slug
    purpose: Round.Purpose = Round.Purpose.EVALUATION
    size: Annotated[StrictInt, Field(ge=1)] | None = None
    stratify: Name | None = None
    allocation: Literal["proportional", "equal"] = "proportional"
    seed: Name | StrictInt | None = None
    reads: Annotated[StrictInt, Field(ge=1, le=100)] = 2
    rationale: Literal["always", "hard", "optional"] = "always"
    settle: Round.Settle = Round.Settle.DEFAULT
    majority: Annotated[str, BeforeValidator(str)] = "1"  # a share, such as "2/3" or 0.75
    panel: Annotated[StrictInt, Field(ge=1, le=15)] = 1
    recheck: Annotated[float, Field(ge=0, le=1)] = 0

    @field_validator("majority")
    @classmethod
    def _over_half(cls, share: str) -> str:
        if not re.fullmatch(r"\d{1,3}(/[1-9]\d{0,2}|\.\d+)?", share) or not Fraction(1, 2) < Fraction(share) <= 1:
            raise ValueError(f'give a share above one half and up to 1, such as "2/3" or 0.75, not {share!r}')
        return share

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.settle == Round.Settle.THIRD_READ and self.reads != 2:
            raise ValueError("a third read follows two reads; with more, set majority")
        if self.settle == Round.Settle.CONSENSUS and self.panel > 1:
            raise ValueError("a consensus meeting has no panel")
        return self

    @property
    def votes_needed(self) -> int:
        # People write two thirds as 0.67, which is just over it.
        needed = ceil((Fraction(self.majority) - Fraction(1, 200) * ("." in self.majority)) * self.reads)
        return max(needed, self.reads // 2 + 1)


@dataclass
class Pool:
    """The items that a round may draw, as compact columns: there may be millions."""

    ids: "array[int]" = field(default_factory=lambda: array("q"))
    strata: "array[int]" = field(default_factory=lambda: array("q"))
    lots: bytearray = field(default_factory=bytearray)
    names: dict[str, int] = field(default_factory=dict)


@write()
def open_round(project: Project, plan: Plan, *, order: int, actor_id: int | None) -> Round:
    lock_project(project.pk)
    seed = secrets.token_hex(8) if plan.seed is None else str(plan.seed)
    pool = _pool(project, plan, seed)
    size = plan.size or len(pool.ids)
    taken = Task.objects.filter(round__project=project).count()
    held_back = project.items.count() - taken - len(pool.ids)
    _check_size(plan, size, pool, taken, held_back)

    names = sorted(pool.names)  # so that the order of the file's rows decides nothing
    strata = np.argsort([pool.names[name] for name in names])[pool.strata]
    populations = np.bincount(strata).tolist()
    sizes = sampling.allocate(size, populations, equal=plan.allocation == "equal")
    round = project.rounds.create(
        **plan.model_dump(exclude={"size", "seed", "stratify", "majority"}),
        votes_needed=plan.votes_needed,
        seed=seed,
        size=size,
        order=order,
        held_back=held_back,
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
    sealing = plan.purpose == Round.Purpose.EVALUATION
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


def _check_size(plan: Plan, size: int, pool: Pool, taken: int, held_back: int) -> None:
    if not pool.ids or size > len(pool.ids):
        cause = f"the size is {size:,}, but only {len(pool.ids):,} items are free" if pool.ids else "no item is free"
        if taken:
            cause += f"; other rounds hold {taken:,}"
        if held_back:
            cause += f", and {held_back:,} share a group or their content with an item across the seal"
        raise Invalid("draw", cause)
    if size < len(pool.names):
        raise Invalid("draw", f"{size:,} items cannot cover the {len(pool.names):,} values of {plan.stratify}")
