from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import connection, transaction

from apps.accounts.models import User
from apps.core.db import write
from apps.core.errors import Forbidden, Invalid, Refusal
from apps.guidelines.actions import publish
from apps.items.actions import import_items, open_items
from apps.metrics.jobs import refresh_soon
from apps.projects.actions import create_project
from apps.projects.models import Project
from apps.studies.study_file import MAX_BYTES, Study, read_study
from apps.tasks.models import Round
from apps.tasks.rounds import open_round
from apps.workflow.team import Membership, set_member
from doubleread.errors import InputError
from doubleread.tables.text import read_text

Locate = Callable[[str], tuple[Path, str]]  # a file that a study names: where it is, and what messages call it


def load_study(path: Path, *, simulated: bool = False) -> Project:
    """Create the project in a study file, whole or not at all."""

    def beside(file: str) -> tuple[Path, str]:
        return path.parent / file, str(path.parent / file)

    return _create(read_study(path, str(path)), str(path), beside, actor_id=None, simulated=simulated)


def load_uploaded_study(user: User, uploads: Sequence[UploadedFile]) -> Project:
    """Likewise from a study file sent with the files that it names. The sender becomes a coordinator."""
    if not user.is_admin:
        raise Forbidden("admin_required", "Only an administrator can create a project.")
    with TemporaryDirectory(dir=settings.DATA_DIR) as folder:
        paths = {upload.name or "": Path(folder, str(number)) for number, upload in enumerate(uploads)}
        for number, upload in enumerate(uploads):
            with Path(folder, str(number)).open("wb") as copy:
                copy.writelines(upload.chunks())
        studies = [name for name in paths if name.lower().endswith(".toml")]
        if len(studies) != 1:
            raise Invalid("invalid", "Send one study file (.toml), together with the files that it names.")

        def sent(file: str) -> tuple[Path, str]:
            name = PureWindowsPath(file).name  # only what was sent can be named, never a file of the server's
            if name not in paths:
                raise InputError(studies[0], None, f"it names {name}, which was not sent with it")
            return paths[name], name

        try:
            study = read_study(paths[studies[0]], studies[0])
            own = next((member for member in study.members if member.email == user.email), None)
            study.members.append(Membership(email=user.email, roles=["coordinator", *(own.roles if own else [])]))
            return _create(study, studies[0], sent, actor_id=user.pk)
        except InputError as error:
            raise Invalid("invalid_file", str(error)) from None


def _create(study: Study, name: str, locate: Locate, *, actor_id: int | None, simulated: bool = False) -> Project:
    text = read_text(*locate(study.guideline.file), MAX_BYTES) if study.guideline.file else study.guideline.text
    table = open_items(*locate(study.items.file), study.items, [plan.stratify for plan in study.rounds])
    with write():
        with _at(name, "slug"):
            policy = study.sessions.model_dump()
            project = create_project(
                study.slug, study.name or study.slug, actor_id=actor_id, simulated=simulated, **policy
            )
        publish(project, text, study.guideline.questions, actor_id=actor_id)
        for member in study.members:
            set_member(project, member, actor_id=actor_id)
        import_items(project, table, study.items, actor_id=actor_id)
        _update_planner("items_item")
        _open_rounds(project, study, name, actor_id)
        refresh_soon(project.pk)
    return project


def _open_rounds(project: Project, study: Study, name: str, actor_id: int | None) -> None:
    """Evaluation draws first, from every item: the groups that another round has touched are closed to it.

    If that leaves another round too few, the file's order is used. A round without a size takes what is left.
    """

    def draw(evaluation_first: bool) -> None:
        def turn(number: int) -> tuple[bool, bool]:
            plan = study.rounds[number]
            return not plan.size, (evaluation_first or not plan.size) and plan.purpose != Round.Purpose.EVALUATION

        for number in sorted(range(len(study.rounds)), key=turn):
            with _at(name, f"rounds[{number + 1}]"):
                open_round(project, study.rounds[number], order=number, actor_id=actor_id)
            _update_planner("tasks_task", "tasks_seal")

    try:
        with transaction.atomic():
            draw(evaluation_first=True)
    except InputError:
        draw(evaluation_first=False)


def _update_planner(*tables: str) -> None:
    """PostgreSQL would plan for empty tables until autovacuum comes by.

    Not SQLite: it would learn that every task is in one state, and scan them all to deal.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {', '.join(tables)}")


@contextmanager
def _at(file: str, place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise InputError(file, place, refusal.detail) from None
