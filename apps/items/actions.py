from django.db.models import F, OuterRef, QuerySet, Subquery

from apps.audit.actions import record
from apps.core.bulk import delete_rows, spans
from apps.core.db import locked, write
from apps.core.errors import Refusal
from apps.core.shapes import parse
from apps.items.columns import Columns, Masks
from apps.items.jobs import check_identifiers
from apps.items.models import Item, ItemSet, Revision
from apps.items.queries import item_count
from apps.items.staging import Staged
from apps.jobs.actions import enqueue
from apps.projects.claims import Steps
from apps.projects.models import Member, Project
from apps.projects.queries import require


@write()
def accept_items(project: Project, staged: Staged) -> None:
    """Show what an import has staged. Call it in the import's last step."""
    found, _ = locked(ItemSet.objects.all()).get_or_create(project=project)
    if not found.count:
        found.columns_json = staged.columns.model_dump_json(exclude_defaults=True)
    found.count, found.names, found.revising = found.count + staged.added, staged.names, staged.changed > 0
    found.burned_in += len(staged.burned_in)
    found.save()
    if staged.added:
        check_again(project.pk)


def record_import(project: Project, staged: Staged, *, actor_id: int | None) -> None:
    record("items.imported", actor_id, project.pk, added=staged.added, changed=staged.changed, skipped=staged.skipped)


@write()
def drop_items(project: Project, *, actor_id: int | None) -> None:
    """Hide every item, for `tidy_items` to delete."""
    ItemSet.objects.filter(project=project).update(count=0, burned_in=0, names=[], edition=F("edition") + 1)
    record("items.removed", actor_id, project.pk)


def apply_revisions(revisions: QuerySet[Revision]) -> None:
    revision = Revision.objects.filter(item=OuterRef("pk"))
    changes = {name: Subquery(revision.values(name)) for name in ("group", "fingerprint", "content")}
    Item.objects.filter(pk__in=revisions.values("item")).update(**changes)
    delete_rows(revisions)


def tidy_items(steps: Steps) -> None:
    """Apply the revisions that were accepted, and delete whatever was staged and not accepted."""
    project = steps.project
    revisions = Revision.objects.filter(project=project)
    revising = ItemSet.objects.filter(project=project, revising=True)
    finish = apply_revisions if (accepted := revising.exists()) else delete_rows
    while batch := list(revisions.values_list("pk", flat=True)[:2000]):
        with steps.step():
            finish(Revision.objects.filter(pk__in=batch))
    if accepted:
        with steps.step():
            revising.update(revising=False)
            check_again(project.pk)
    count = item_count(project.pk)
    if Item.objects.filter(project=project, number=count + 1).exists():
        # From the top down, so that what is left after a crash still starts at the count.
        for span in reversed(list(spans(Item.objects.filter(project=project, number__gt=count), "number"))):
            with steps.step():
                delete_rows(Item.objects.filter(project=project, **span))


def check_again(project_id: int) -> None:
    ItemSet.objects.filter(project=project_id).update(edition=F("edition") + 1, checked=0, identifiers=None)
    enqueue(check_identifiers, project_id)


@write()
def set_masks(coordinator: Member, masks: Masks) -> None:
    """Masks apply when an item is shown or exported for training, so they cover later imports and lose nothing."""
    require(coordinator, "coordinator")
    found = locked(ItemSet.objects.filter(project=coordinator.project_id, count__gt=0)).first()
    if found is None:
        raise Refusal("no_items", "Import items first.")
    columns = parse(Columns, found.columns.model_dump() | {"mask": masks})
    found.columns_json = columns.model_dump_json(exclude_defaults=True)
    found.save(update_fields=["columns_json"])
    kinds = sorted({kind for kinds in masks.values() for kind in kinds})
    record("items.masks_set", coordinator.user_id, coordinator.project_id, kinds=kinds)
