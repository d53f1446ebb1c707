"""A table that is sent with a request, and read while it lasts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from pydantic_core import to_json
from rest_framework.request import Request

from apps.core.errors import Invalid
from doubleread.errors import InputError
from doubleread.tables import Table, read_table

MOST_BYTES = 200_000_000


@contextmanager
def sent_table(request: HttpRequest | Request, required: Sequence[str]) -> Iterator[Table]:
    file = request.FILES.get("file")
    if file is None or (file.size or 0) > MOST_BYTES:
        raise Invalid(
            "invalid", f"Send a `file` of up to {MOST_BYTES // 10**6} MB, with the columns {', '.join(required)}."
        )
    with _read(file.chunks(), file.name or "", required) as table:
        yield table


def sent_rows(rows: Iterable[Any], required: Sequence[str]) -> AbstractContextManager[Table]:
    return _read([to_json(rows)], "the rows.json", required)


@contextmanager
def _read(chunks: Iterable[bytes], name: str, required: Sequence[str]) -> Iterator[Table]:
    with TemporaryDirectory(dir=settings.MEDIA_ROOT) as folder:
        with (path := Path(folder, "table")).open("wb") as copy:
            copy.writelines(chunks)
        try:
            yield read_table(path, required=required, name=name)
        except InputError as error:
            raise Invalid("invalid_file", str(error)) from None
