"""The items that a round may take, as compact columns: there may be millions."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet, Value
from numpy.typing import NDArray
from pydantic_core import from_json

from apps.core.errors import Invalid
from apps.items.fields import as_text
from apps.items.models import Item
from apps.items.queries import CONTENT_AS_TEXT, items
from apps.tasks.models import Round, Task
from apps.tasks.seal import Digests, unsealed_items, used_digests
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
    ties: Digests  # each item's group, or 0, and its fingerprint
    lots: NDArray[np.uint64]
    strata: Numbers
    batches: Numbers
    names: list[str]  # of the strata

    def tied_to(self, digests: Digests) -> NDArray[np.bool_]:
        return np.isin(self.ties[:, 0], digests) | np.isin(self.ties[:, 1], digests)

    def pick(self, chosen: Numbers | NDArray[np.bool_]) -> "Pool":
        columns = (self.ids, self.ties, self.lots, self.strata, self.batches)
        return Pool(*(column[chosen] for column in columns), self.names)  # type: ignore[arg-type,call-arg]


def free_items(project_id: int, *, sealing: bool) -> QuerySet[Item]:
    """Items in no round. For a round outside the seal, only the unsealed ones."""
    held = Task.objects.filter(item=OuterRef("pk"), round__in=list(Round.objects.filter(project=project_id)))
    return (items if sealing else unsealed_items)(project_id).filter(~Exists(held))


def pool(
    project_id: int,
    *,
    sealing: bool,
    seed: str,
    stratify: str = "",
    batch: str = "",
    by_group: bool = False,
    frame: int | None = None,
    besides: Sequence[Taken] = (),
) -> Pool:
    """`frame` leaves out the items that were imported after so many."""
    free = free_items(project_id, sealing=sealing)
    free = free.filter(number__lte=frame) if frame else free
    content = CONTENT_AS_TEXT if stratify or batch else Value("")
    numbers, lots, spellings, names = array("q"), bytearray(), Spellings(), dict[str, int]()
    for pk, external_id, group, fingerprint, text in free.values_list(
        "pk", "external_id", "group", "fingerprint", content
    ).iterator(500):
        fields = from_json(text) if text else {}
        stratum = names.setdefault(spellings.of(as_text(fields.get(stratify))), len(names)) if stratify else 0
        if stratum == MAX_STRATA:
            raise Invalid("draw", f"{stratify} has more than {MAX_STRATA:,} values, too many to stratify by")
        together = hash(fold(as_text(fields.get(batch)))) if batch else 0
        numbers.extend((pk, group or 0, fingerprint, stratum, together))
        own = sampling.lots(seed, external_id)
        lots += sampling.lots(seed, str(group))[:8] + own[8:] if by_group and group else own

    table = np.frombuffer(numbers, np.int64).reshape(-1, 5)
    pairs = np.frombuffer(lots, ">u8").reshape(-1, 2)
    found = Pool(table[:, 0], table[:, 1:3], pairs, table[:, 3], table[:, 4], list(names) or [""])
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
