from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from apps.core.prepared import prepared
from apps.items.fields import Field
from apps.items.models import Item, ItemSet

# For a pass over many items: `pydantic_core.from_json` parses it several times faster than the ORM does.
CONTENT_AS_TEXT = Cast("content", TextField())


def item_set(project_id: int) -> ItemSet | None:
    """None until an import has brought items."""
    return ItemSet.objects.filter(project=project_id, count__gt=0).first()


def item_count(project_id: int) -> int:
    return ItemSet.objects.filter(project=project_id).values_list("count", flat=True).first() or 0


def items(project_id: int) -> QuerySet[Item]:
    return Item.objects.filter(project=project_id, number__lte=item_count(project_id))


def items_like(project_id: int, fingerprints: list[int]) -> list[int]:
    """It reads every item, so call it outside a transaction."""
    return list(items(project_id).filter(fingerprint__in=fingerprints).values_list("pk", flat=True))


def unmasked(found: ItemSet | None) -> list[dict[str, Any]]:
    """What the identifier check found and no mask covers."""
    findings = found.identifiers or [] if found else []
    return [one for one in findings if found and one["kind"] not in found.columns.mask.get(one["field"], [])]


@prepared
def _columns(project_id: int) -> QuerySet[ItemSet]:
    return ItemSet.objects.filter(project=project_id).only("columns_json")


def shown_fields(project_id: int, *, adjudicator: bool) -> list[Field]:
    fields = [field for found in _columns(project_id) for field in found.columns.fields]
    return [field for field in fields if adjudicator or field.audience == Field.Audience.READER]


def hidden_fields(project_id: int) -> list[str]:
    """Those that readers do not see, but for the id."""
    found, shown = item_set(project_id), [field.name for field in shown_fields(project_id, adjudicator=False)]
    return [name for name in found.names if name not in (*shown, found.columns.id)] if found else []
