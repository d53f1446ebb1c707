"""A finished release: who may open it, its archive, its signatures, and checking it against the live record."""

import json
import zipfile
from collections.abc import Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

from django.conf import settings
from django.db import IntegrityError
from django.utils import timezone
from pydantic import Field, SecretStr

from apps.accounts.tries import is_password
from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import Forbidden, Refusal
from apps.core.shapes import Name, Shape
from apps.jobs.actions import enqueue
from apps.projects.models import Member, Project
from apps.projects.queries import require
from apps.reads import visibility
from apps.releases import chain
from apps.releases.models import Release, Signature
from doubleread import manifests
from doubleread.errors import InputError

MOST_FAULTS = 50
FOR_SIGNERS = ("report.html", manifests.MANIFEST)


class Signing(Shape):
    name: Name = Field(description="Your full name.")
    meaning: Signature.Meaning
    manifest_sha256: Annotated[str, Field(max_length=64, description="Of the release that you have looked at.")]
    password: SecretStr


def look_at(member: Member, release: Release) -> None:
    require(member, "coordinator", "adjudicator")
    visibility.look_at_round(member, release.round, release.at, visibility.Reason.RELEASE)


def require_files(release: Release) -> None:
    if release.state != Release.State.DONE:
        raise Refusal("not_released", "This release has not been made.")
    if release.erased_at:
        raise Refusal(
            "erased", "This release held items that have been erased, so its files were deleted. Its hashes remain."
        )


def take(member: Member | None, release: Release, name: str | None = None) -> None:
    """Before one of its files is sent, or with no name all of them."""
    if member:
        require(member, "coordinator", *["adjudicator"] * (name in FOR_SIGNERS))  # type: ignore[arg-type]
        look_at(member, release)
        if member.reader and release.options["hidden_fields"] and name not in FOR_SIGNERS:
            raise Forbidden("blind", "You read in this project, and this release holds fields that readers do not see.")
    require_files(release)
    if name not in FOR_SIGNERS:
        round = release.round
        with write():
            what: dict[str, Any] = {"table": "release", "round": round.pk, "release": release.number}
            record(
                "export.taken",
                member.user_id if member else None,
                round.project_id,
                **what,
                sealed_rounds=[round.pk] if round.sealed else None,
            )


def signatures(release: Release) -> list[dict[str, Any]]:
    return [
        {
            "name": one.name,
            "account": one.member.user.email,
            "meaning": one.get_meaning_display().lower(),
            "at": one.at.isoformat(),
            "manifest_sha256": one.manifest_sha256,
        }
        for one in release.signatures.select_related("member__user").order_by("pk")
    ]


def archive(release: Release) -> IO[bytes]:
    file = TemporaryFile(dir=settings.MEDIA_ROOT)  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for path in sorted(release.folder.iterdir()):
            packed.write(path, f"{release.name}/{path.name}")
        if signed := signatures(release):
            packed.writestr(f"{release.name}/{manifests.SIGNATURES}", manifests.signatures_file(signed))
    file.seek(0)
    return file


def sign(member: Member, release: Release, signing: Signing) -> None:
    look_at(member, release)
    if not is_password(member.user, signing.password.get_secret_value()):
        with write():
            record(
                "round.signature_refused",
                member.user_id,
                member.project_id,
                round=release.round_id,
                release=release.number,
            )
        raise Forbidden(
            "wrong_password", "That is not your password. If you have none yet, set one on your account page."
        )
    require_files(release)
    if signing.manifest_sha256 != release.sha256 or stored_faults(release):
        raise Refusal("not_that_release", "The release's files do not match that manifest, so it cannot be signed.")
    try:
        with write():
            signature = release.signatures.create(member=member, **signing.model_dump(exclude={"password"}))
            record("round.signed", member.user_id, member.project_id, round=release.round_id, signature=signature.pk)
    except IntegrityError:
        raise Refusal("signed", "You have signed this release with that meaning.") from None


def stored_faults(release: Release) -> list[str]:
    try:
        manifest, faults = manifests.check_folder(release.folder)
    except InputError:
        return [f"{manifests.MANIFEST} is missing or has been changed"]
    return faults + [f"{manifests.MANIFEST} is not the one that was released"] * (manifest.decode() != release.manifest)


def live_faults(project: Project, manifest: bytes, signed: list[dict[str, Any]]) -> Iterator[str]:
    """Of the record, against a release's manifest and signatures."""
    release = Release.objects.filter(round__project=project, manifest=manifest.decode()).first()
    if release is None:
        yield "the project has no release with this manifest"
    elif unknown := [one for one in signed if one not in signatures(release)]:
        yield f"the project has no such signature by {unknown[0].get('name')}"
    yield from islice(chain.faults(project.pk, json.loads(manifest).get("audit_log") or {"link": None}), MOST_FAULTS)


@write()
def check_soon(coordinator: Member, release: Release) -> None:
    require(coordinator, "coordinator")
    if release.state != Release.State.DONE:
        raise Refusal("not_released", "This release has not been made.")
    Release.objects.filter(pk=release.pk).update(checked_at=timezone.now(), faults=None)
    enqueue(check, release.pk)


def check(release_id: int) -> None:
    """A job."""
    release = Release.objects.get(pk=release_id)
    faults = [] if release.erased_at else stored_faults(release)
    faults += live_faults(release.round.project, release.manifest.encode(), [])
    with write():
        Release.objects.filter(pk=release_id).update(checked_at=timezone.now(), faults=faults)
        record("round.release_checked", None, release.round.project_id, round=release.round_id, faults=len(faults))
