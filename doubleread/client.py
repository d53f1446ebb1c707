"""A small client for the API: push items, wait for their job, pull labels. docs/api.md shows it at work."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self, TypedDict, Unpack, cast

import httpx
from pydantic_core import to_json

BUSY, TRIES = (502, 503, 504), 6


class Refused(Exception):
    """The server's answer to a call that it did not carry out, or an import that failed."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(f"{code}: {detail}")
        self.status, self.code, self.detail = status, code, detail


class Import(TypedDict):
    id: int
    state: Literal["new", "running", "done", "failed"]
    progress: float
    result: dict[str, Any] | None
    error: str


class Label(TypedDict):
    """It also has the other columns of the labels export."""

    item_id: str
    round: str
    question: str
    label: Any
    method: str
    votes: dict[str, int]
    guideline_version: int | None


class Filters(TypedDict, total=False):
    round: str
    item_id: str
    question: str
    label: str
    method: str
    limit: int


class Client:
    """One project, as the token's holder. `options` go to `httpx.Client`, such as `verify` for a private CA."""

    def __init__(self, url: str, token: str, project: str, **options: Any) -> None:
        base, headers = f"{url.rstrip('/')}/api/v1/projects/{project}/", {"Authorization": f"Bearer {token}"}
        self._http = httpx.Client(base_url=base, headers=headers, **{"timeout": 300, **options})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Any call under the project. Only a GET is tried again while the server is away, since it changes nothing."""
        for tried in range(TRIES if method == "GET" else 1):
            time.sleep(0.25 * (2**tried - 1))
            try:
                response = self._http.request(method, path, **options)
            except httpx.TransportError:
                if method != "GET" or tried == TRIES - 1:
                    raise
                continue
            if response.status_code not in BUSY:
                break
        is_json = response.headers.get("Content-Type", "").partition(";")[0] == "application/json"
        if not response.is_success:
            error = response.json() if is_json else {}
            raise Refused(
                response.status_code, error.get("code", "http_error"), error.get("detail", response.reason_phrase)
            )
        is_text = response.headers.get("Content-Type", "").startswith("text/")
        return response.json() if is_json else (response.text if is_text else response.content) or None

    def each(self, path: str, **filters: str) -> Iterator[Any]:
        """Every row of a list, page after page."""
        page = self.call("GET", path, params=httpx.URL(path).params.merge(filters))
        yield from page["results"]
        while page["next"]:  # only its query, so that the token goes to no address but the one that was given
            page = self.call("GET", path, params=httpx.URL(page["next"]).params)
            yield from page["results"]

    def push_items(
        self, items: Path | Iterable[Mapping[str, Any]], *, reader: Sequence[str] = (), **columns: Any
    ) -> Import:
        """Start importing a file or rows. The first import names the fields that a `reader` sees."""
        if not isinstance(items, Path):
            with TemporaryDirectory() as folder:
                with (path := Path(folder, "items.jsonl")).open("wb") as rows:
                    rows.writelines(to_json(dict(item)) + b"\n" for item in items)
                return self.push_items(path, reader=reader, **columns)
        with items.open("rb") as file:
            upload = self.call("POST", "imports/", files={"file": file})
        options = {"columns": {"reader": list(reader), **columns}} if reader or columns else {}
        return cast(Import, self.call("POST", f"imports/{upload['id']}/", json=options))

    def wait(self, job: Import, timeout: float = 3600) -> Import:
        """Until it is done. Raises `Refused` if it fails, and `TimeoutError` if it is still running then."""
        deadline = time.monotonic() + timeout
        while job["state"] == "running":
            if time.monotonic() > deadline:
                raise TimeoutError(f"Import {job['id']} is still running.")
            time.sleep(0.2)
            job = self.call("GET", f"imports/{job['id']}/")
        if job["state"] != "done":
            raise Refused(200, "import_failed", job["error"])
        return job

    def labels(self, **filters: Unpack[Filters]) -> Iterator[Label]:
        """The labels of record. For a coordinator."""
        return self._rows("labels/", filters)

    def training(self, **filters: Unpack[Filters]) -> Iterator[Label]:
        """Those that are not sealed, with their items' fields. For an analyst too."""
        return self._rows("training/", filters)

    def _rows(self, path: str, filters: Mapping[str, Any]) -> Iterator[Label]:
        if unknown := filters.keys() - Filters.__annotations__.keys():
            raise TypeError(f"There is no filter {min(unknown)!r}.")
        return self.each(path, **filters)
