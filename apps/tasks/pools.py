"""The items that a round may take, as compact columns: there may be millions."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet, Value
from numpy.typing import NDArray
from pydantic_core import from_json

from apps.core.db import batches
from apps.core.errors import Invalid
from apps.items.fields import as_text
from apps.items.models import Item
from apps.items.queries import CONTENT_AS_TEXT, items
from apps.tasks.models import Round, Task
from apps.tasks.seal import Digests, example_digests, unsealed_items, used_digests
from doubleread import sampling
from doubleread.tables import Spellings, fold

MAX_STRATA = 1000
Numbers = NDArray[np.int64]


class Taken(NamedTuple):
    """Items that are drawn and not yet stored."""

    ids: Numbers
    digests: Digests
    sealed: bool


@dataclass
class Pool:
    ids: Numbers
    groups: Digests  # 0 for none
    fingerprints: Digests
    lots: NDArray[np.uint64]
    strata: Numbers
    batches: Numbers
    names: list[str]  # of the strata

    def tied_to(self, digests: Digests) -> NDArray[np.bool_]:
        return np.isin(self.groups, digests) | np.isin(self.fingerprints, digests)

    def pick(self, chosen: Numbers | NDArray[np.bool_]) -> "Pool":
        columns = (self.ids, self.groups, self.fingerprints, self.lots, self.strata, self.batches)
        return Pool(*(column[chosen] for column in columns), self.names)  # type: ignore[arg-type,call-arg]


class _Numbered(dict[str, int]):
    """Numbers the values of a field, counting spellings of one value as one."""

    def __init__(self) -> None:
        self._spellings, self.distinct = Spellings(), dict[str, int]()

    def __missing__(self, value: str) -> int:
        return self.setdefault(value, self.distinct.setdefault(self._spellings.of(value), len(self.distinct)))


def free_items(project_id: int, *, sealing: bool) -> QuerySet[Item]:
    """Items in no round. For a round outside the seal, only the unsealed ones."""
    held = Task.objects.filter(item=OuterRef("pk"), round__in=list(Round.objects.filter(project=project_id)))
    return (items if sealing else unsealed_items)(project_id).filter(~Exists(held), erased=False)


def pool(
    project_id: int,
    *,
    sealing: bool,
    seed: str,
    stratify: str = "",
    batch: str = "",
    by_group: bool = False,
    having: Sequence[str] = (),
    frame: int | None = None,
    besides: Sequence[Taken] = (),
) -> Pool:
    """`frame` leaves out the items that were imported after so many, and `having` those with none of these fields."""
    free = free_items(project_id, sealing=sealing)
    free = free.filter(number__lte=frame) if frame else free
    free = free.exclude(fingerprint__in=example_digests(project_id))  # its answer stands in the guideline
    content = CONTENT_AS_TEXT if stratify or batch or having else Value("0")
    rows = free.values_list("pk", "external_id", "group", "fingerprint", content).iterator(500)
    if having:
        rows = (row for row in rows if any(as_text(from_json(row[-1]).get(name)).strip() for name in having))
    columns, lots, names = [array("q") for _ in range(5)], bytearray(), _Numbered()
    for some in batches(rows, 500):
        ids, external_ids, groups, fingerprints, texts = zip(*some, strict=True)
        fields = from_json(f"[{','.join(texts)}]")
        strata = [names[as_text(one.get(stratify))] for one in fields] if stratify else [names[""]] * len(ids)
        if len(names.distinct) > MAX_STRATA:
            raise Invalid("draw", f"{stratify} has more than {MAX_STRATA:,} values, too many to stratify by")
        together = [hash(fold(as_text(one.get(batch)))) for one in fields] if batch else [0] * len(ids)
        for column, values in zip(
            columns, (ids, [one or 0 for one in groups], fingerprints, strata, together), strict=True
        ):
            column.extend(values)
        own = [sampling.lots(seed, external_id) for external_id in external_ids]
        if by_group:
            own = [
                sampling.lots(seed, str(group))[:8] + lot[8:] if group else lot
                for group, lot in zip(groups, own, strict=True)
            ]
        lots += b"".join(own)

    pks, groups_of, prints, strata_of, batch_of = (np.frombuffer(column, np.int64) for column in columns)
    pairs = np.frombuffer(lots, ">u8").reshape(-1, 2)
    found = Pool(pks, groups_of, prints, pairs, strata_of, batch_of, list(names.distinct))
    across = [other.digests for other in besides if other.sealed != sealing] + [np.empty(0, np.int64)]
    barred = found.tied_to(np.concatenate([*across, used_digests(project_id)] if sealing else across))
    for other in besides:
        barred |= np.isin(found.ids, other.ids)
    return _in_order(found.pick(~barred) if barred.any() else found)


def _in_order(found: Pool) -> Pool:
    """Only the strata that have items, by name, so that the order of the file's rows decides nothing."""
    present = sorted(np.unique(found.strata).tolist(), key=lambda stratum: fold(found.names[stratum]))
    renumbered = np.zeros(len(found.names), np.int64)
    renumbered[present] = np.arange(len(present))
    found.strata, found.names = renumbered[found.strata], [found.names[stratum] for stratum in present]
    return found
