"""A release's labels for one question, from its files, and a file of predictions in their order."""

from functools import cached_property

import numpy as np

from apps.guidelines.questions import Choice
from apps.items.fields import as_text
from apps.metrics.table import Array
from apps.releases.contents.tables import read_back
from apps.releases.models import Release
from doubleread.errors import InputError
from doubleread.stats.scoring import Sample
from doubleread.tables import Table
from doubleread.tables.columns import listed

NONE = -1
RANDOM_NUMBERS = 20_000_000  # for all the labels and strata together


class Reference:
    """Every column follows `ids`."""

    def __init__(self, release: Release, question: Choice) -> None:
        self.release, self.question = release, question
        self.places = {key: place for place, key in enumerate(question.names)}
        items = [(row["item_id"], row["group"] or NONE, row["erased"]) for row in read_back(release.folder, "items")]
        ids, groups, erased = zip(*items, strict=True)
        self.ids, self.groups = {item: at for at, item in enumerate(ids)}, np.array(groups)
        strata = {one["name"]: place for place, one in enumerate(release.facts["strata"])}
        self.labels, self.strata = np.full(len(items), NONE), np.zeros(len(items), np.int64)
        self.asked, self.excluded, self.contested, self.single = np.zeros((4, len(items)), bool)
        for row in read_back(release.folder, "labels"):
            at = self.ids[row["item_id"]]
            self.excluded[at] |= row["method"] == "excluded"
            if row["question"] == question.key:
                self.labels[at], self.strata[at] = self.places.get(row["label"], NONE), strata[row["stratum"]]
                self.asked[at], self.single[at] = True, row["method"] == "single"
                self.contested[at] = row["method"] in ("adjudicated", "majority")
        self.excluded |= erased  # no model can be given them
        self.known = (self.labels != NONE) & ~self.excluded

    def sample(self, rows: Array) -> Sample:
        """Where a question is asked only of some items, it speaks for that part of each stratum."""
        strata = self.release.facts["strata"]
        asked = np.bincount(self.strata[self.asked], minlength=len(strata))
        populations = np.array(
            [
                one["population"] * (count / one["size"] if one["size"] else 1)
                for one, count in zip(strata, asked, strict=True)
            ]
        )
        draws = int(np.clip(RANDOM_NUMBERS / (4 * len(strata) * len(self.places)), 1000, 10_000))
        return Sample(self.strata[rows], populations, self.groups[rows], draws)

    @cached_property
    def reads(self) -> dict[str, tuple[Array, Array]]:
        """By reader: the items, and the labels, of their blind reads that count."""
        found: dict[str, list[tuple[int, int]]] = {}
        for row in read_back(self.release.folder, "reads"):
            usable = row["current"] and not row["exposed"] and row["question"] == self.question.key
            if usable and row["label_now"] in self.places and row["item_id"] in self.ids:
                found.setdefault(row["reader"], []).append((self.ids[row["item_id"]], self.places[row["label_now"]]))
        return {reader: (np.array(own)[:, 0], np.array(own)[:, 1]) for reader, own in sorted(found.items())}

    def predictions(self, table: Table) -> Array:
        """Every item that the inputs held needs one, so that a refusal says nothing of which have labels."""
        found, seen, unknown, repeated = np.full(len(self.ids), NONE, "<i2"), set(), [], []
        for line, row in table:
            item, written = as_text(row["item_id"]).strip(), as_text(row["label"])
            item = item if item in self.ids else item.removeprefix("'")  # as our own CSV guards `-a1`
            if item in seen:
                repeated.append(item)
            elif item not in self.ids:
                unknown.append(item)
            elif key := self.question.key_for(written):
                found[self.ids[item]] = self.places[key]
            else:
                raise table.error(line, f"the label {listed([written])} is none of {listed(list(self.places))}")
            seen.add(item)
        missing = [item for item, at in self.ids.items() if found[at] == NONE and not self.excluded[at]]
        faults = {"missing": sorted(missing), "unknown": unknown, "repeated": list(dict.fromkeys(repeated))}
        if named := [f"{len(ids):,} {what} ({listed(ids)})" for what, ids in faults.items() if ids]:
            raise InputError(
                table.name, None, f"it must have each item of the round once, and its ids are: {'; '.join(named)}"
            )
        return found
