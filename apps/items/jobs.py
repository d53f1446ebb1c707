from typing import Any

from pydantic_core import from_json

from apps.core.db import write
from apps.items import media
from apps.items.fields import as_text
from apps.items.models import Item, ItemSet
from apps.items.queries import CONTENT_AS_TEXT, item_set
from doubleread import identifiers

EXAMPLES = 3
REPORT_EVERY = 20_000


def check_identifiers(project_id: int) -> None:
    """For each shown field and kind of identifier, count the items that hold one, and note where the first few are."""
    found = item_set(project_id)
    if found is None:
        return
    names = [field.name for field in found.columns.fields if not field.is_media]
    burned_in = 0
    this_edition = ItemSet.objects.filter(pk=found.pk, edition=found.edition)
    findings: dict[tuple[str, str], dict[str, Any]] = {}
    for start in range(0, found.count, REPORT_EVERY):
        end = min(start + REPORT_EVERY, found.count)
        page = Item.objects.filter(project=project_id, number__gt=start, number__lte=end).order_by("number")
        for number, text in page.values_list("number", CONTENT_AS_TEXT).iterator(200):
            content = from_json(text)
            burned_in += media.has_burned_in_text(content)
            for name in names:
                for kind, span in {kind: span for kind, *span in identifiers.find(as_text(content.get(name)))}.items():
                    finding = findings.setdefault((name, kind), {"field": name, "kind": kind, "items": 0, "at": []})
                    finding["items"] += 1
                    if len(finding["at"]) < EXAMPLES:
                        finding["at"].append([number, *span])
        with write():
            if not this_edition.update(checked=end):
                return  # the items have changed, and another run is waiting
    with write():
        this_edition.update(burned_in=burned_in, identifiers=[findings[key] for key in sorted(findings)])
