"""The seal. Everything on the training side starts from `unsealed_items` or `unsealed_tasks`."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.core.db import batches
from apps.items.models import Item
from apps.tasks.models import Round, Seal, Task


def _unsealed(project_id: int, item: str = "") -> Q:
    seals = Seal.objects.filter(project=project_id)
    return Q(*(~Exists(seals.filter(digest=OuterRef(f"{item}{tie}"))) for tie in ("group", "fingerprint")))


def unsealed_items(project_id: int) -> QuerySet[Item]:
    """Items that share no group and no content with an evaluation item, whenever they were imported."""
    return Item.objects.filter(_unsealed(project_id), project=project_id)


def unsealed_tasks(project_id: int, tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.filter(_unsealed(project_id, "item__"))


def used_digests(project_id: int) -> set[int]:
    """Groups and fingerprints that a round outside the seal holds. An evaluation round cannot draw them."""
    tasks = Task.objects.filter(round__project=project_id).exclude(round__purpose=Round.Purpose.EVALUATION)
    return _digests(tasks)


def seal(round: Round) -> None:
    for batch in batches(_digests(round.tasks.all())):
        Seal.objects.bulk_create(Seal(project_id=round.project_id, round=round, digest=digest) for digest in batch)


def _digests(tasks: QuerySet[Task]) -> set[int]:
    rows: Iterable[tuple[int | None, int]] = tasks.values_list("item__group", "item__fingerprint").iterator()
    return {digest for row in rows for digest in row if digest is not None}
